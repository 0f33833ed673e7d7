"""Rendering a page as one file that holds its own styles and script, and may load nothing else."""

import base64
import hashlib
import re
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

_STATIC = files("qrl.web") / "static"
_IMPORT = re.compile(r'^(?:import \{[^}]*\} from|@import) "\./([\w.]+)";\n', re.MULTILINE)


def _with_code(text: str) -> Markup:
    """Escape a sentence, and set the names that it has between backticks as code."""
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(text))))


_TEMPLATES = Environment(
    loader=PackageLoader("qrl.web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters["with_code"] = _with_code
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def render_page(name: str, /, **values: object) -> str:
    """Render `NAME.html.j2` with `NAME.css` and `NAME.js`. A character that UTF-8 cannot encode becomes `?`."""
    script = _inlined(f"{name}.js", set())
    page = _TEMPLATES.get_template(f"{name}.html.j2").render(
        values,
        styles=Markup(_inlined(f"{name}.css", set())),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return f"{page}\n".encode(errors="replace").decode()


def _inlined(file: str, done: set[str]) -> str:
    """A file's text, with each file that it imports in place of the first import. The modules then share one scope."""
    if file in done:
        return ""
    done.add(file)
    return _IMPORT.sub(lambda match: _inlined(match[1], done), (_STATIC / file).read_text(encoding="utf-8"))
