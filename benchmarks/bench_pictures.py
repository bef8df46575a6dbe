"""Plots, drawn to pixels, against a few lines of matplotlib and scikit-learn."""

from functools import partial

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn import svm
from sklearn.decomposition import PCA
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from inputs import imbalanced, matrix
from manifill import SVC, conformance, plot
from races import Race, as_test


def pixels(draw, *arguments):
    figure = Figure()
    draw(figure, *arguments)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def on_axes(function):
    return lambda figure, *arguments: function(*arguments, ax=figure.add_subplot())


def both_have_ink(ours, theirs):
    assert ours.shape == theirs.shape
    assert min(ours.std(), theirs.std()) > 10


def race(title, data, ours, plain):
    peers = {"plain matplotlib": partial(pixels, plain)}
    return Race(f"plot.{title}", data, partial(pixels, ours), peers, both_have_ink, survey=True)


def two_groups(rows, columns):
    return matrix(rows // 10, columns), matrix(rows, columns, seed=1)


def plain_scatter(real, synthetic, ax):
    projection = make_pipeline(StandardScaler(), PCA(2)).fit(real)
    for label, rows in {"synthetic": synthetic, "real": real}.items():
        ax.scatter(*projection.transform(rows).T, s=10, lw=0, label=label)
    ax.set(xlabel="component 1", ylabel="component 2")
    ax.legend(loc="upper right")


def plain_images(figure, *groups):
    for strip, rows in zip(figure.subplots(2, 8), groups, strict=True):
        for ax, row in zip(strip, rows, strict=False):
            ax.imshow(row.reshape(28, 28), cmap="gray_r")
            ax.set(xticks=[], yticks=[])


def plain_spectra(real, synthetic, ax):
    for label, rows in {"real": real, "synthetic": synthetic}.items():
        ax.plot(rows[:10].T, linewidth=0.7, alpha=0.6)[0].set_label(label)
    ax.set_xlabel("channel")
    ax.legend(loc="upper right")


def plain_scree(result, ax):
    ax.plot(result.eigenvalues[:30], "o-", label="data")
    ax.plot(result.curve[:30], "--", label="random data")
    ax.axvspan(0, result.n_factors, alpha=0.25, label="kept")
    ax.set(xlabel="component", ylabel="eigenvalue", title=result.verdict)
    ax.legend(loc="upper right")


def fitted(rows):
    X, y = imbalanced(rows, rows // 5, 2)
    return SVC().fit(X, y), svm.SVC().fit(X, y), X, y


def our_boundary(model, _, X, y, ax):
    plot.decision_boundary(model, X, y, ax)


def plain_boundary(_, model, X, y, ax):
    options = {"grid_resolution": 250, "plot_method": "contour", "levels": [-1, 0, 1]}
    DecisionBoundaryDisplay.from_estimator(model, X, ax=ax, **options)
    ax.scatter(*X.T, c=y, s=14)
    ax.scatter(*model.support_vectors_.T, s=55, facecolors="none", edgecolors="black")


def rows_race(name, rows, columns, ours, plain):
    return race(f"{name}, {rows:,} x {columns}", partial(two_groups, rows, columns), ours, plain)


def our_images(figure, real, synthetic):
    plot.images(real, synthetic, figure=figure)


test_pictures = as_test(
    [
        *(
            rows_race(name, rows, columns, ours, plain)
            for name, columns, ours, plain in [
                ("scatter", 32, on_axes(plot.scatter), on_axes(plain_scatter)),
                ("spectra", 256, on_axes(plot.spectra), on_axes(plain_spectra)),
                ("images", 784, our_images, plain_images),
            ]
            for rows in (200, 50_000)
        ),
        race(
            "scree",
            lambda: (conformance(matrix(1_000, 50), "pa", random_state=0),),
            on_axes(plot.scree),
            on_axes(plain_scree),
        ),
        *(
            race(
                f"decision_boundary, {rows:,} rows",
                partial(fitted, rows),
                on_axes(our_boundary),
                on_axes(plain_boundary),
            )
            for rows in (100, 2_000)
        ),
    ]
)
