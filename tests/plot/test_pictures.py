import io
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from manifill import conformance, conformance_all, plot
from support.factors import factor_data

X = factor_data(100, 16, 2)
REAL, SYNTHETIC = X[:30], X[30:]
NOT_A_FORMULA = r"cost $\broken{ and $ _more"


def axes(projection=None):
    return Figure().add_subplot(projection=projection)


def points(ax):
    return {dots.get_label(): np.asarray(dots.get_offsets()) for dots in ax.collections}


def test_two_columns_are_drawn_as_they_are():
    drawn = points(plot.scatter(REAL[:, :2], SYNTHETIC[:, :2], X[:5, 2:4], ax=axes()))
    assert np.array_equal(drawn["real"], REAL[:, :2])
    assert np.array_equal(drawn["synthetic"], SYNTHETIC[:, :2])
    assert np.array_equal(drawn["others"], X[:5, 2:4])


def test_more_columns_are_projected_on_the_real_rows_components():
    scaler = StandardScaler().fit(REAL)
    expected = PCA(2).fit(scaler.transform(REAL)).transform(scaler.transform(SYNTHETIC))
    drawn = points(plot.scatter(REAL, SYNTHETIC, ax=axes()))["synthetic"]
    assert np.abs(drawn) == pytest.approx(np.abs(expected), abs=1e-4)


def test_scatter_takes_sparse_missing_few_and_many_rows():
    holed = np.where(X > 2, np.nan, X)
    for real in (sparse.csr_array(REAL), holed, REAL[:1]):
        drawn = points(plot.scatter(real, np.tile(SYNTHETIC, (100, 1)), ax=axes("3d")))
        assert len(drawn["real"]) == real.shape[0]
        assert len(drawn["synthetic"]) == 3000
        assert np.isfinite(drawn["real"]).all()


def test_names_stay_plain_text():
    frame = pd.DataFrame({NOT_A_FORMULA: X[:, 0], "kind": "a", "b": X[:, 1]})
    figure = Figure()
    left, middle, right = figure.subfigures(1, 3)
    ax = plot.scatter(frame, frame, title=NOT_A_FORMULA, ax=left.add_subplot())
    plot.spectra(REAL, SYNTHETIC, title=NOT_A_FORMULA, ax=middle.add_subplot())
    plot.images(REAL, SYNTHETIC, count=1, title=NOT_A_FORMULA, figure=right)
    figure.savefig(io.BytesIO(), format="svg")  # A formula this broken would raise.
    assert (ax.get_xlabel(), ax.get_ylabel()) == (NOT_A_FORMULA, "b")


@pytest.mark.parametrize("shape", [None, (2, 6), (2, 2, 3)])
def test_images_share_the_real_rows_scale(shape):
    real = np.arange(2.0 * np.prod(shape or 16)).reshape(2, -1)
    figure = plot.images(real, real[:1] / 2, shape, figure=Figure())
    drawn = np.array([ax.images[0].get_array() for ax in figure.axes])
    assert drawn.shape == (3, *(shape or (4, 4)))
    assert drawn.reshape(3, -1) == pytest.approx(np.vstack([real, real[:1] / 2]) / real.max())


def test_spectra_are_the_rows_over_their_positions():
    ax = plot.spectra(REAL[:2], SYNTHETIC[:1], np.arange(16) * 3, log=True, ax=axes())
    assert np.array_equal([line.get_ydata() for line in ax.lines], X[[0, 1, 30]])
    assert ax.lines[0].get_xdata()[-1] == 45


def test_scree_shows_the_curves_that_decided_the_count():
    for method, result in conformance_all(X, ["comp", "fact", "pa"], random_state=0).items():
        data, bar = (line.get_ydata() for line in plot.scree(result, ax=axes()).lines)
        assert np.argmin(data > bar) == result.n_factors == 2, method
    assert len(plot.scree(conformance(X, "map"), n_shown=5, ax=axes()).lines[0].get_ydata()) == 5


def test_without_axes_a_pyplot_figure_is_made():
    matplotlib.use("agg")
    from matplotlib import pyplot

    assert plot.scatter(REAL[:, :3], SYNTHETIC[:, :3]).name == "3d"
    assert plot.images(REAL, SYNTHETIC) is pyplot.gcf()
    pyplot.close("all")


def test_without_matplotlib_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        plot.spectra(REAL, SYNTHETIC)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.scatter(REAL, SYNTHETIC[:, :3]), "synthetic has 3"),
        (lambda: plot.scatter(REAL, SYNTHETIC, dimensions=4), "dimensions"),
        (lambda: plot.scatter(REAL, SYNTHETIC, dimensions=3, ax=axes()), "projection"),
        (lambda: plot.images(REAL[:, :15], SYNTHETIC[:, :15]), "shape"),
        (lambda: plot.spectra(REAL, SYNTHETIC, [1, 2]), "positions"),
        (lambda: plot.scree(X), "conformance"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_columns_in_another_order_are_refused_but_unnamed_ones_are_not():
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"])
    with pytest.raises(ValueError, match="synthetic has the column 'b' where real has 'a'"):
        plot.scatter(frame, frame[["b", "a"]], ax=axes())
    assert plot.scatter(frame, X[:, :2], ax=axes()).get_xlabel() == "a"


def test_an_empty_group_is_named():
    with pytest.raises(ValueError, match=r"synthetic.*no rows"):
        plot.spectra(REAL, SYNTHETIC[:0], ax=axes())
