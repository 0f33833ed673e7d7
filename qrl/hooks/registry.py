"""Finding plugins: one pluggy hook per kind, and the `qrl` entry-point group."""

from collections.abc import Callable, Iterable
from importlib.metadata import entry_points

import pluggy

from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin
from qrl.hooks.dataset import Dataset
from qrl.hooks.generator import Generator
from qrl.hooks.local import as_plugin
from qrl.hooks.output import Exporter, Observer
from qrl.hooks.reward import Reward
from qrl.hooks.training import Sampler, Trainer, WarmStart

hookspec = pluggy.HookspecMarker("qrl")
hookimpl = pluggy.HookimplMarker("qrl")

KINDS: tuple[type[Plugin], ...] = (Dataset, Generator, Backend, Reward, WarmStart, Trainer, Sampler, Exporter, Observer)


class Hooks:
    """Each hook returns plugin classes. It is called once, before a recipe is read."""

    @hookspec
    def qrl_datasets(self) -> Iterable[type[Dataset]]:
        return ()

    @hookspec
    def qrl_generators(self) -> Iterable[type[Generator]]:
        return ()

    @hookspec
    def qrl_backends(self) -> Iterable[type[Backend]]:
        return ()

    @hookspec
    def qrl_rewards(self) -> Iterable[type[Reward] | Callable[..., object]]:
        """A function of one sample is a reward too."""
        return ()

    @hookspec
    def qrl_warm_starts(self) -> Iterable[type[WarmStart]]:
        return ()

    @hookspec
    def qrl_trainers(self) -> Iterable[type[Trainer]]:
        return ()

    @hookspec
    def qrl_samplers(self) -> Iterable[type[Sampler]]:
        return ()

    @hookspec
    def qrl_exporters(self) -> Iterable[type[Exporter]]:
        return ()

    @hookspec
    def qrl_observers(self) -> Iterable[type[Observer]]:
        return ()


class Registry:
    """The installed plugins, and those of `extra` modules, by kind and name."""

    def __init__(self, *extra: object) -> None:
        self.broken: dict[str, str] = {}
        """Entry points that failed, with the cause. They stop only the recipes that need them."""
        self.plugins: dict[str, dict[str, type[Plugin]]] = {base.kind: {} for base in KINDS}
        self.clashes: dict[tuple[str, str], str] = {}
        """Each kind and name that two plugins claim, with the message for a recipe that chooses it."""
        for entry in entry_points(group="qrl"):
            try:
                self._add(entry.load())
            except (Exception, SystemExit) as error:
                self.broken[entry.value] = f"{type(error).__name__}: {error}"
        for module in extra:
            self._add(module)

    def _add(self, module: object) -> None:
        """Each module has a manager of its own, so that a fault in it costs no other module its plugins."""
        manager = pluggy.PluginManager("qrl")
        manager.add_hookspecs(Hooks)
        manager.register(module)
        manager.check_pending()
        offered = [
            as_plugin(each, base)
            for base in KINDS
            for listed in getattr(manager.hook, f"qrl_{base.kind}s")()
            for each in listed
        ]
        for plugin in offered:
            if (twin := self.plugins[plugin.kind].setdefault(plugin.name, plugin)) is not plugin:
                self.clashes[plugin.kind, plugin.name] = (
                    f"{twin.__module__} and {plugin.__module__} both register the {plugin.kind} '{plugin.name}'"
                )
