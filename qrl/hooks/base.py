"""The kinds of plugin. A plugin is a subclass with a `name`; its Pydantic fields are its options."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, ClassVar

from pydantic import (
    SerializerFunctionWrapHandler,
    model_serializer,
)

from qrl.core.errors import missing_extra
from qrl.core.options import Options


class Plugin(Options):
    kind: ClassVar[str]
    name: ClassVar[str]
    reference: ClassVar[str | None] = None
    """`FILE.py:NAME`, if a recipe named it so."""
    requires: ClassVar[Mapping[str, str]] = {}
    """Each optional module that it needs, to the extra that installs it."""
    changeable_on_resume: ClassVar[tuple[str, ...]] = ()
    """The options that may change when a run resumes."""

    def require_installed(self) -> None:
        for module, extra in self.requires.items():
            if find_spec(module) is None:
                raise missing_extra(extra, f"the {self.kind} '{self.name}'")

    @model_serializer(mode="wrap")
    def _with_type(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"type": self.reference or self.name, **dump(self)}
