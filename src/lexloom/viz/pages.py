"""Renders the templates beside this file. A page is one file that asks the network for nothing."""

import math
from typing import Any

import jinja2

from lexloom.datasets.summary import counted
from lexloom.viz.style import visible


def _number(value: float) -> str:
    """A count in full, and any other number to about three figures."""
    return f"{value:,.0f}" if isinstance(value, int) or 100 <= abs(value) < 1e9 else f"{value:#.3g}"


def _brief(count: int) -> str:
    size, letter = (1e9, "B") if count >= 999_500_000 else (1e6, "M")
    return f"{count / size:.3g}{letter}" if count >= 1e6 else f"{count:,}"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("lexloom.viz"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
_ENVIRONMENT.filters |= {
    "probability": lambda log: f"probability {math.exp(log):.2g}",
    "brief": _brief,
    "counted": counted,
    "number": _number,
    "percent": "{:.1%}".format,
    "visible": lambda value, limit=60: visible(str(value), limit),
}


def render_page(template: str, **values: Any) -> str:
    """Fill a template that extends `page.html`. Every value is escaped."""
    return _ENVIRONMENT.get_template(template).render(**values)
