import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from manifill import SVC, SVCSearch
from manifill.plot.boundary import decision_boundary
from support.svm import overlapping

pytestmark = pytest.mark.filterwarnings("error")


def draw(svc, X, y):
    return decision_boundary(svc, X, y, Figure().add_subplot())


def test_lines_lie_on_the_boundary_and_margins_and_rings_on_the_support_vectors():
    X, y = overlapping(100, 2)
    svc = SVC().fit(X, y)
    ax = draw(svc, X, y)
    lines = [
        drawn for drawn in ax.collections if isinstance(drawn, ContourSet) and not drawn.filled
    ]
    paths = [pair for line in lines for pair in zip(line.levels, line.get_paths(), strict=True)]
    assert {level for level, _ in paths} == {-1, 0, 1}
    for level, path in paths:
        assert_allclose(svc.decision_function(path.vertices), level, atol=0.01)
    assert_array_equal(ax.collections[-1].get_offsets(), svc.support_vectors_)


def test_a_search_with_several_classes_keeps_names_as_text():
    X, y = overlapping(90, 2, classes=3)
    frame, labels = pd.DataFrame(X, columns=["$\\oops$", "b"]), np.array(["$\\x$", "_b", "c"])[y]
    ax = draw(SVCSearch(C=1, cv=2).fit(frame, labels), frame, labels)
    ax.figure.savefig(io.BytesIO())
    assert [text.get_text() for text in ax.get_legend().get_texts()][:3] == ["$\\x$", "_b", "c"]
    assert ax.get_xlabel() == "$\\oops$"


def test_refusals():
    X, y = overlapping(50, 3)
    with pytest.raises(ValueError, match="needs 2 columns"):
        draw(SVC().fit(X, y), X, y)
    with pytest.raises(ValueError, match="y must hold"):
        draw(SVC().fit(X[:, :2], y), X[:, :2], y + 1)
