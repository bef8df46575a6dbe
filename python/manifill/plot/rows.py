"""Real rows beside synthetic ones."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from manifill._arrays import evenly_spaced
from manifill._blas import one_blas_thread
from manifill._checks import check_integer, dense
from manifill._types import Floats
from manifill.plot.canvas import OTHERS, PLAIN_TEXT, REAL, SYNTHETIC, axes_or_new, new_figure
from manifill.tables import read_table
from manifill.tables.columns import shown_name
from manifill.tables.features import Features

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

_MOST_POINTS, _MOST_CELLS = 3000, 10_000_000  # of each group
_STYLES: dict[str, dict[str, Any]] = {
    "others": {"color": OTHERS, "s": 8, "alpha": 0.5},
    "synthetic": {"color": SYNTHETIC, "s": 10, "alpha": 0.7},
    "real": {"color": REAL, "s": 20, "alpha": 1},
}


def _read(most_rows: int, **groups: Any) -> tuple[dict[str, Floats], list[str]]:
    """The numeric columns of evenly spaced rows of each group, and those columns' names."""
    matrices, names = {}, {}
    for group, X in groups.items():
        try:
            table = read_table(X)
        except ValueError as error:
            raise ValueError(f"Cannot draw {group}: {error}") from None
        names[group] = [table.columns.names[position] for position in table.columns.numeric]
        if not names[group]:
            raise ValueError(f"{group} has no numeric column to draw.")
        width, real_width = len(names[group]), len(names["real"])
        if width != real_width:
            raise ValueError(f"{group} has {width} numeric columns, but real has {real_width}.")
        for name, real_name in zip(names[group], names["real"], strict=True):
            if name != real_name and isinstance(name, str) and isinstance(real_name, str):
                raise ValueError(f"{group} has the column {name!r} where real has {real_name!r}.")
        count = min(most_rows, max(8, _MOST_CELLS // width))
        numbers = table.rows(evenly_spaced(table.n_rows, count)).numbers
        matrices[group] = np.asarray(dense(numbers), float)
    return matrices, list(map(shown_name, names["real"]))


def _project(groups: dict[str, Floats], dimensions: int) -> dict[str, Floats]:
    """Project on the real rows' principal components, so that samplers can be compared."""
    from sklearn.utils.extmath import randomized_svd

    observed = read_table(np.vstack([rows for of, rows in groups.items() if of != "synthetic"]))
    standardised = Features(observed).transform
    with one_blas_thread():  # NumPy's and scipy's threads would take turns spinning.
        found = randomized_svd(standardised(observed), dimensions, random_state=0)[2]
        components = np.pad(found, [(0, dimensions - len(found)), (0, 0)])
        return {group: standardised(rows) @ components.T for group, rows in groups.items()}


def scatter(
    real: Any,
    synthetic: Any,
    others: Any = None,
    *,
    dimensions: int | None = None,
    title: str = "",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw real and synthetic rows as points, up to 3,000 of each.

    With more columns than dimensions, rows are standardised and projected on the principal
    components of `real` and `others`.

    Parameters
    ----------
    real, synthetic : array, data frame or sparse matrix
        Rows of one class. Categorical columns are left out.
    others : array, data frame, sparse matrix or None
        Rows of the other classes, drawn in grey.
    dimensions : {2, 3} or None
        None means as many as `ax` has; without `ax`, 3 for three columns and otherwise 2.
    title : str
    ax : matplotlib Axes or None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from manifill.datasets import make_helix
    >>> ax = Figure().add_subplot(projection="3d")
    >>> scatter(make_helix(20), make_helix(200), ax=ax).get_zlabel()
    'column 2'
    """
    background = {} if others is None else {"others": others}
    groups, names = _read(_MOST_POINTS, real=real, synthetic=synthetic, **background)
    is_3d = len(names) == 3 if ax is None else ax.name == "3d"
    if dimensions is None:
        dimensions = 3 if is_3d else 2
    if check_integer(dimensions, "dimensions", 2) > min(3, len(names)):
        raise ValueError(
            f"dimensions must be 2 or 3 and at most the {len(names)} numeric columns, "
            f"not {dimensions}."
        )
    if ax is not None and is_3d != (dimensions == 3):
        raise ValueError('ax must have projection="3d" if dimensions is 3, and only then.')
    if len(names) > dimensions:
        groups = _project(groups, dimensions)
        names = [f"component {number + 1}" for number in range(dimensions)]

    axes: Axes = axes_or_new(ax, "3d" if dimensions == 3 else None)
    if dimensions == 3:
        axes.computed_zorder = False  # type: ignore[attr-defined]  # Real rows stay in front.
    for group, style in _STYLES.items():
        if group in groups:
            axes.scatter(*groups[group].T, label=group, linewidths=0, **style)
    for axis, name in zip("xyz", names, strict=False):
        getattr(axes, f"set_{axis}label")(name, **PLAIN_TEXT)
    axes.set_title(title, **PLAIN_TEXT)
    axes.legend(loc="upper right", reverse=True)
    return axes


def _image_shape(shape: tuple[int, ...] | None, n_columns: int) -> tuple[int, ...]:
    shape = (math.isqrt(n_columns),) * 2 if shape is None else shape
    is_image = np.shape(shape) == (2,) or (np.shape(shape) == (3,) and shape[2] == 3)
    if not is_image or math.prod(check_integer(side, "shape") for side in shape) != n_columns:
        raise ValueError(
            f"shape must be (height, width) or (height, width, 3) for {n_columns} columns, "
            f"not {shape}."
        )
    return shape


def images(
    real: Any,
    synthetic: Any,
    shape: tuple[int, ...] | None = None,
    *,
    count: int = 8,
    title: str = "",
    figure: "FigureBase | None" = None,
) -> "FigureBase":
    """Draw a strip of real rows as images, above a strip of synthetic ones on the same scale.

    Parameters
    ----------
    real, synthetic : array, data frame or sparse matrix
        One flattened image a row.
    shape : (height, width), (height, width, 3) or None
        None means square and grey.
    count : int
        Images in each strip, taken at even spaces.
    title : str
    figure : matplotlib Figure, SubFigure or None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> len(images(X[:50], X[50:], count=6, figure=Figure()).axes)
    12
    """
    groups, names = _read(check_integer(count, "count"), real=real, synthetic=synthetic)
    shape = _image_shape(shape, len(names))
    count = max(map(len, groups.values()))
    low, high = np.nanmin(groups["real"]), np.nanmax(groups["real"])
    canvas: FigureBase = new_figure(figsize=(count + 0.4, 2.4)) if figure is None else figure
    grid = canvas.add_gridspec(2, count)
    for strip, (group, rows) in enumerate(groups.items()):
        for position, row in enumerate(((rows - low) / (high - low or 1)).clip(0, 1)):
            axes = canvas.add_subplot(grid[strip, position])
            axes.imshow(row.reshape(shape), cmap="gray_r", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[], ylabel="" if position else group)
    canvas.suptitle(title, **PLAIN_TEXT)
    return canvas


def spectra(
    real: Any,
    synthetic: Any,
    positions: Any = None,
    *,
    count: int = 10,
    log: bool = False,
    title: str = "",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw real and synthetic rows as curves over their columns.

    Parameters
    ----------
    real, synthetic : array, data frame or sparse matrix
        One spectrum a row.
    positions : array-like or None
        Each column's place on the horizontal axis, such as its energy. None numbers them.
    count : int
        Curves of each kind, taken at even spaces.
    log : bool
        Use a vertical scale that is logarithmic above 1, as suits counts.
    title : str
    ax : matplotlib Axes or None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from manifill.datasets import make_gamma_spectra
    >>> X, _ = make_gamma_spectra(0, 40)
    >>> len(spectra(X[:20], X[20:], count=3, log=True, ax=Figure().add_subplot()).lines)
    6
    """
    groups, names = _read(check_integer(count, "count"), real=real, synthetic=synthetic)
    places = np.arange(len(names)) if positions is None else np.asarray(positions)
    if places.shape != (len(names),):
        raise ValueError(f"positions must have shape ({len(names)},), not {places.shape}.")
    axes: Axes = axes_or_new(ax)
    for group, rows in groups.items():
        lines = axes.plot(places, rows.T, color=_STYLES[group]["color"], linewidth=0.7, alpha=0.6)
        lines[0].set_label(group)
    if log:
        axes.set_yscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xlabel("channel" if positions is None else "")
    axes.set_title(title, **PLAIN_TEXT)
    axes.legend(loc="upper right")
    return axes
