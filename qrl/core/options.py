"""The base of every recipe section: strict keys, checked paths, and errors that name the key."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError

from qrl.core.errors import suggest

# A URL with a user name, or `user:password@host` without a scheme. A password may itself hold a slash.
_CREDENTIALS = re.compile(r"\s*(\w+://([^\s/?#]+|[^\s/?#:]*:(?!\d+/)\S*)|[\w.-]+:(?!//)\S+)@[\w\[][^\s@]*\s*")


class Override(str):
    """Text from the command line. As a path it starts at the current folder, not at the recipe's."""


def invalid(message: str, key: str | None = None) -> PydanticCustomError:
    """An error for a validator to raise. `key` extends the path of the section being validated."""
    return PydanticCustomError("qrl", "{message}", {"message": message, "key": key})


def refuse_credentials(node: object, key: str = "") -> None:
    """Refuse a URL with a password anywhere in a recipe, since a run stores its recipe. The message omits the URL."""
    if isinstance(node, str) and _CREDENTIALS.fullmatch(node):
        raise invalid("a URL must not hold a user name or password; give those in environment variables", key)
    if isinstance(node, dict | list):
        for name, inner in node.items() if isinstance(node, dict) else enumerate(node):
            refuse_credentials(inner, f"{key}.{name}".lstrip("."))


def explain(error: ValidationError) -> str:
    """One line per problem, each beginning with the dotted path of its key."""
    lines = []
    for problem in error.errors():
        context = problem.get("ctx", {})
        path = [str(part) for part in (*problem["loc"], context.get("key")) if part not in (None, "[key]")]
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "literal_error":
            choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            message = f"'{problem['input']}' is not valid; {suggest(str(problem['input']), choices)}"
        elif problem["type"] == "missing":
            message = "this key is required"
        elif problem["type"] == "model_type":
            message = f"expected a mapping of keys, got {problem['input']!r}"
        elif problem["type"] not in ("qrl", "value_error"):
            message += f", got {problem['input']!r}"
        lines.append(f"{'.'.join(path)}: {message}" if path else message)
    return "\n".join(lines)


class Options(BaseModel):
    """Immutable settings that reject unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, serialize_by_alias=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in keys:
                raise invalid(f"unknown key; {suggest(str(key), keys)}", str(key))
        return data

    def paths(self) -> dict[str, Path]:
        """The options that name a file or a folder, by key."""
        fields = type(self).model_fields
        found: dict[str, Path] = {}
        for name, value in self:
            key = (fields[name].alias or name) if name in fields else name
            listed = {f"{key}.{n}": part for n, part in enumerate(value)} if isinstance(value, list) else {key: value}
            found |= {key: path for key, path in listed.items() if isinstance(path, Path)}
        return found

    def with_paths(self, moved: Mapping[str, Path]) -> Self:
        """A copy in which the options that `paths` calls by the keys of `moved` name those files."""
        fields = type(self).model_fields
        update: dict[str, object] = {}
        for name, value in self:
            key = (fields[name].alias or name) if name in fields else name
            if isinstance(value, list):
                update[name] = [moved.get(f"{key}.{index}", old) for index, old in enumerate(value)]
            elif key in moved:
                update[name] = moved[key]
        return self.model_copy(update=update) if moved else self


def _locate(value: str | Path, info: ValidationInfo) -> Path:
    base = None if isinstance(value, Override) else (info.context or {}).get("base")
    return Path(base or "", Path(value).expanduser()).resolve()


def existing(value: Any, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path):
        raise invalid(f"expected a path, got {value!r}")
    path = _locate(value, info)
    if not path.exists() and (isinstance(value, Override) or (info.context or {}).get("check_paths", True)):
        missing = next(part for part in (path, *path.parents) if part.parent.exists())
        siblings = [entry.name for entry in missing.parent.iterdir()] if missing.parent.is_dir() else []
        raise invalid(
            f"{path} does not exist. In {missing.parent}, {suggest(missing.name, siblings) or 'none is like it'}"
        )
    return path


def _model(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str) and (value.startswith((".", "/", "~")) or _locate(value, info).is_dir()):
        return str(existing(value, info))
    return value


InputPath = Annotated[Path, BeforeValidator(existing)]
"""A file or folder that must exist."""

ModelName = Annotated[str, BeforeValidator(_model)]
"""A Hugging Face name, or a model folder."""
