"""One self-contained HTML page: a summary, and pictures."""

import base64
import io
from pathlib import Path
from typing import Any

import manifill
from manifill._checks import import_extra

_DOTS_PER_INCH = 130


def page_figure(width: float, height: float) -> Any:
    """A figure that pyplot knows nothing of, so that no window or notebook shows it."""
    module = import_extra("matplotlib.figure", "plot", "The report")
    return module.Figure((width, height), layout="constrained")


def address_of(figure: Any) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"


def write_page(path: Path, template: str, title: str, summary: Any, **values: Any) -> None:
    """`template` is a path within the package, and extends plot/page.html."""
    jinja2 = import_extra("jinja2", "plot", "The report")
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("manifill", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    values |= {"title": title, "summary": summary._repr_html_(), "version": manifill.__version__}
    path.write_text(pages.get_template(template).render(values), "utf-8", errors="replace")
