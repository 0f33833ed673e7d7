"""Rendering the Jinja templates in `templates/`, which are the files that `qrl init` writes."""

import json

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("qrl.cli"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)


def render(template: str, /, **values: object) -> str:
    """Render a template. A character that UTF-8 cannot encode becomes `?`."""
    return _TEMPLATES.get_template(f"{template}.j2").render(values).encode(errors="replace").decode()
