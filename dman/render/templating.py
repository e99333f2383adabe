"""The Jinja environment. Each template is compiled on first use and then cached."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension
from markupsafe import Markup

from dman.render.notes import IMPLICIT_NOTE
from dman.render.style import replace_unprintable


class _StripIndentation(Extension):
    """Removes line breaks and indentation from template sources, so neither reaches the output."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"\n\s*", "", source)


def _sanitize_value(value: object) -> object:
    return (
        replace_unprintable(value)
        if isinstance(value, str) and not isinstance(value, Markup)
        else value
    )


_ENVIRONMENT = Environment(
    loader=PackageLoader("dman.render"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    finalize=_sanitize_value,
    extensions=[_StripIndentation],
)
_ENVIRONMENT.globals["IMPLICIT_NOTE"] = IMPLICIT_NOTE


def render_template(name: str, /, **variables: Any) -> str:
    """Render a template.

    Args:
        name: Stem of a file in `templates/`.
        **variables: Template variables. Strings are escaped unless they are `Markup`.

    Returns:
        HTML as a plain `str`, because `Markup` would escape any string concatenated with it.
    """
    return _ENVIRONMENT.get_template(f"{name}.html").render(variables)


def get_macros() -> Any:
    """Return an object whose attributes are the macros of `macros.html`. Each returns `Markup`."""
    return _ENVIRONMENT.get_template("macros.html").module
