"""Finding plugins: one pluggy hook per kind, and the `qrl` entry-point group."""

from collections.abc import Iterable
from importlib.metadata import entry_points

import pluggy

from qrl.errors import UserError
from qrl.plugin import Backend, Dataset, Generator, Observer, Plugin, Reward, Sampler, Trainer, WarmStart

hookspec = pluggy.HookspecMarker("qrl")
hookimpl = pluggy.HookimplMarker("qrl")

KINDS: tuple[type[Plugin], ...] = (Dataset, Generator, Backend, Reward, WarmStart, Trainer, Sampler, Observer)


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
    def qrl_rewards(self) -> Iterable[type[Reward]]:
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
    def qrl_observers(self) -> Iterable[type[Observer]]:
        return ()


class Registry:
    """The installed plugins, and those of `extra` modules, by kind and name."""

    def __init__(self, *extra: object) -> None:
        manager = pluggy.PluginManager("qrl")
        manager.add_hookspecs(Hooks)
        self.broken: dict[str, str] = {}
        """Entry points that could not be imported, with the cause. They stop only the recipes that need them."""
        for entry in entry_points(group="qrl"):
            try:
                manager.register(entry.load(), entry.value)
            except Exception as error:
                self.broken[entry.value] = f"{type(error).__name__}: {error}"
        for module in extra:
            manager.register(module)
        try:
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise UserError(str(error)) from error

        self.plugins: dict[str, dict[str, type[Plugin]]] = {base.kind: {} for base in KINDS}
        for kind, named in self.plugins.items():
            for offered in getattr(manager.hook, f"qrl_{kind}s")():
                for plugin in offered:
                    if (twin := named.setdefault(plugin.name, plugin)) is not plugin:
                        raise UserError(
                            f"{twin.__module__} and {plugin.__module__} both register the {kind} '{plugin.name}'"
                        )
