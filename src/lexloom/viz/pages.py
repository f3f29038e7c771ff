"""Renders the templates beside this file. A page is one file that asks the network for nothing."""

import functools
from typing import Any

import jinja2


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lexloom.viz"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def render_page(template: str, **values: Any) -> str:
    """Fill a template that extends `page.html`. Every value is escaped."""
    return _environment().get_template(template).render(**values)
