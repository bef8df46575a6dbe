"""What the pictures share: new figures, colours and plain text."""

from typing import Any

from manifill._checks import import_extra

# Okabe and Ito's colours, which colour-blind readers can tell apart.
REAL, SYNTHETIC, OTHERS = "#0072B2", "#E69F00", "#B0B0B0"
COLOURS = (REAL, SYNTHETIC, "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#F0E442")
# Keyword arguments for users' text, in which "$" or "_" must not start a formula.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_figure(**options: Any) -> Any:
    pyplot = import_extra("matplotlib.pyplot", "plot", "manifill.plot")
    return pyplot.figure(layout="constrained", **options)


def legend_beside(
    axes: Any, handles: list[Any], labels: list[str], title: str | None = None
) -> None:
    """Its labels are plain text."""
    placing = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    for text in axes.legend(handles, labels, title=title, **placing).get_texts():
        text.set(**PLAIN_TEXT)


def axes_or_new(ax: Any, projection: str | None = None) -> Any:
    return new_figure().add_subplot(projection=projection) if ax is None else ax
