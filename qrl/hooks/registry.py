"""Finding plugins: one pluggy hook per kind, and the `qrl` entry-point group."""

from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from types import SimpleNamespace

import pluggy

from qrl.core.errors import suggest
from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin
from qrl.hooks.baseline import Baseline
from qrl.hooks.dataset import Dataset
from qrl.hooks.generator import Generator
from qrl.hooks.language import Language
from qrl.hooks.local import as_plugin
from qrl.hooks.output import Exporter, Observer
from qrl.hooks.policy import Policy
from qrl.hooks.reward import Reward
from qrl.hooks.suggester import Suggester
from qrl.hooks.training import Sampler, Trainer, WarmStart

hookspec = pluggy.HookspecMarker("qrl")
hookimpl = pluggy.HookimplMarker("qrl")

KINDS: Mapping[str, type[Plugin]] = {
    "qrl_datasets": Dataset,
    "qrl_languages": Language,
    "qrl_generators": Generator,
    "qrl_backends": Backend,
    "qrl_suggesters": Suggester,
    "qrl_policies": Policy,
    "qrl_rewards": Reward,
    "qrl_baselines": Baseline,
    "qrl_warm_starts": WarmStart,
    "qrl_trainers": Trainer,
    "qrl_samplers": Sampler,
    "qrl_exporters": Exporter,
    "qrl_observers": Observer,
}
"""Each hook, and the base class of the plugins that it returns."""


def _hook_specifications() -> SimpleNamespace:
    """Every hook takes no arguments, and is called once before a recipe is read."""
    return SimpleNamespace(**{name: hookspec(lambda: ()) for name in KINDS})


class Registry:
    """The installed plugins, and those of `extra` modules, by kind and name."""

    def __init__(self, *extra: object) -> None:
        self.broken: dict[str, str] = {}
        """Entry points that failed, with the cause. They stop only the recipes that need them."""
        self.plugins: dict[str, dict[str, type[Plugin]]] = {base.kind: {} for base in KINDS.values()}
        self.clashes: dict[tuple[str, str], str] = {}
        """Each kind and name that two plugins claim, with the message for a recipe that chooses it."""
        for entry in entry_points(group="qrl"):
            try:
                self._add(entry.load())
            except (Exception, SystemExit) as error:
                self.broken[entry.value] = f"{type(error).__name__}: {error}"
        for module in extra:
            self._add(module)

    def hint(self, kind: str, name: str, others: Iterable[str] = ()) -> str:
        """What to tell a user whose `name` is no plugin of this kind, and none of the `others` that would do."""
        broken = "".join(f"\n  {entry} failed to load: {cause}" for entry, cause in self.broken.items())
        return suggest(name, {*self.plugins[kind], *others}) + broken

    def _add(self, module: object) -> None:
        """Each module has a manager of its own, so that a fault in it costs no other module its plugins."""
        manager = pluggy.PluginManager("qrl")
        manager.add_hookspecs(_hook_specifications())  # type: ignore[arg-type]
        manager.register(module)
        manager.check_pending()
        offered = [
            as_plugin(plugin, base)
            for hook, base in KINDS.items()
            for listed in getattr(manager.hook, hook)()
            for plugin in listed
        ]
        for plugin in offered:
            if (twin := self.plugins[plugin.kind].setdefault(plugin.name, plugin)) is not plugin:
                self.clashes[plugin.kind, plugin.name] = (
                    f"{twin.__module__} and {plugin.__module__} both register the {plugin.kind} '{plugin.name}'"
                )
