"""The scree plot."""

from typing import TYPE_CHECKING

import numpy as np

from manifill._checks import check_integer
from manifill.dimension import Conformance
from manifill.plot.canvas import OTHERS, REAL, SYNTHETIC, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The methods whose curve is a bar for the eigenvalues to clear.
_BARS = {
    "comp": "noise, 95% quantile",
    "fact": "noise, 95% quantile",
    "pa": "noise, mean",
    "mean": "mean eigenvalue",
    "oc": "predicted from the next",
}


def scree(result: Conformance, *, n_shown: int | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw the eigenvalues, the count of factors, and any bar that the method set for them.

    Parameters
    ----------
    result : Conformance
        What `manifill.conformance` returned.
    n_shown : int or None
        How many eigenvalues to show. None means 30, or twice the count if that is more.
    ax : matplotlib Axes or None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from manifill import conformance, datasets
    >>> result = conformance(datasets.make_gamma_spectra(random_state=0)[0], "mean")
    >>> scree(result, ax=Figure().add_subplot()).get_xlabel()
    'component'
    """
    if not isinstance(result, Conformance):
        raise TypeError(f"result must come from conformance(X), not be a {type(result).__name__}.")
    count = result.n_factors or 0
    n_shown = max(30, 2 * count) if n_shown is None else check_integer(n_shown, "n_shown")
    values = result.details.get("one_factor_eigenvalues", result.eigenvalues)[:n_shown]
    axes: Axes = axes_or_new(ax)
    axes.plot(np.arange(len(values)) + 1, values, "o-", color=REAL, markersize=4, label="data")
    if result.method in _BARS:
        bar = result.curve[:n_shown]
        axes.plot(np.arange(len(bar)) + 1, bar, "--", color=SYNTHETIC, label=_BARS[result.method])
    if count:
        label = f"{'at least ' if result.hit_max_factors else ''}{count} kept"
        axes.axvspan(0.5, min(count, n_shown) + 0.5, color=OTHERS, alpha=0.25, lw=0, label=label)
    if values[0] > 20:  # Otherwise the first would flatten those that decide the count.
        axes.set_yscale("symlog", linthresh=1)
        axes.locator_params(axis="y", subs=(1, 2, 5))
        axes.yaxis.set_major_formatter("{x:g}")
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="component", ylabel="eigenvalue", xlim=(0.5, len(values) + 0.5))
    axes.set_title(f"{result.method}: score {result.score:.3f}, {result.verdict}")
    axes.legend(loc="upper right")
    return axes
