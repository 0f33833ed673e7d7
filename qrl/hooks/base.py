"""The base class of every plugin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import (
    SerializerFunctionWrapHandler,
    model_serializer,
)

from qrl.core.errors import missing_extra
from qrl.core.options import Options
from qrl.io.hashing import digest, file_digest


class Plugin(Options):
    """A part that a recipe chooses by `name`. Its Pydantic fields are its options, and it is immutable."""

    kind: ClassVar[str]
    name: ClassVar[str]
    reference: ClassVar[str | None] = None
    """`FILE.py:NAME`, if a recipe named it that way."""
    requires: ClassVar[Mapping[str, str]] = {}
    """Maps each optional module that it needs to the extra that installs that module."""
    changeable_on_resume: ClassVar[tuple[str, ...]] = ()
    """The options that do not affect results, and so may change when a run resumes."""

    def fingerprint(self) -> str:
        """A hash of the options that affect results, with the content of each file in place of its path."""
        files = {key: Path(file_digest(path) if path.is_file() else "") for key, path in self.paths().items()}
        options = self.with_paths(files).model_dump(
            mode="json", exclude=set(self.changeable_on_resume), exclude_defaults=True
        )
        return digest([options | {"type": self.name}])

    def require_installed(self) -> None:
        for module, extra in self.requires.items():
            if find_spec(module) is None:
                raise missing_extra(extra, f"the {self.kind} '{self.name}'")

    @model_serializer(mode="wrap")
    def _with_type(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"type": self.reference or self.name, **dump(self)}


def by_name[Kind: Plugin](plugins: Sequence[Kind]) -> dict[str, Kind]:
    """Name each plugin of a list for logs and folders. A name that repeats gains its position, as in `ndcg_1`."""
    named: dict[str, Kind] = {}
    for index, plugin in enumerate(plugins):
        named[f"{plugin.name}_{index}" if plugin.name in named else plugin.name] = plugin
    return named


@dataclass(frozen=True)
class Sharing:
    """A job whose plugins can share work, such as an index that several of them need."""

    built: dict[object, Any] = field(default_factory=dict, kw_only=True)

    def shared[Built](self, build: Callable[[Self], Built]) -> Built:
        """The result of `build(self)`, computed once for all the plugins that pass the same function."""
        if build not in self.built:
            self.built[build] = build(self)
        result: Built = self.built[build]
        return result
