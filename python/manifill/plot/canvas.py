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


def axes_or_new(ax: Any, projection: str | None = None) -> Any:
    return new_figure().add_subplot(projection=projection) if ax is None else ax
