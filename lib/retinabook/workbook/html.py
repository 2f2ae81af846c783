"""Pages from templates. Every value is escaped, so a user's file name is never markup."""

import base64
import io
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TEMPLATES = Environment(
    loader=PackageLoader("retinabook.workbook"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, /, **values: Any) -> str:
    return TEMPLATES.get_template(template).render(**values)


def embedded(figure: "Figure", scans: bool = False) -> dict[str, str]:
    """A figure as the `source` and `title` of an image inside a page."""
    kind, buffer = "jpeg" if scans else "png", io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=110)
    source = f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return {"source": source, "title": figure.get_suptitle()}
