"""Rendering the Jinja templates in `templates/`: the report, and the files that `qrl init` writes."""

import json

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("qrl.cli"),
    autoescape=lambda name: ".html" in (name or ""),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)


def render(template: str, /, **values: object) -> str:
    """Render a template, escaping values if it is HTML. A character that UTF-8 cannot encode becomes `?`."""
    return _TEMPLATES.get_template(f"{template}.j2").render(values).encode(errors="replace").decode()
