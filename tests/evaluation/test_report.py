"""The summary, the plot, the page and the progress bar."""

import base64
import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from manifill import SMOTE, compare
from manifill.evaluation.plots import draw_curves
from manifill.evaluation.realism import NewRows
from support.comparing import Broken, blobs, column

MARKUP = '<script>"$\\x$"</script>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def comparison():
    return compare(*blobs(), random_state=0)


def test_the_summary_fits_a_terminal_and_holds_the_means(comparison):
    summary = comparison.summary()
    assert repr(summary) == repr(comparison) == str(summary)
    assert max(map(len, summary.splitlines())) <= 80
    assert summary.isascii()
    row = next(line for line in summary.splitlines() if line.startswith("ADASYN")).split()
    metrics = comparison.scores.columns[3:]
    assert row[1:] == [f"{column(comparison, 'ADASYN', name).mean():.3f}" for name in metrics]
    assert "".join(row) in Page(comparison._repr_html_()).text


def test_the_plot_shows_each_methods_folds(comparison):
    folds, _ = comparison.plot("f1", Figure()).axes
    methods = [label.get_text() for label in folds.get_yticklabels()]
    assert methods == comparison.scores["method"].unique().tolist()
    np.testing.assert_array_equal(
        folds.lines[-2].get_xdata(), column(comparison, methods[-1], "f1")
    )


def test_the_curves_are_scikit_learns_precisions():
    (X, y), rows = blobs(), np.arange(200)
    model = LogisticRegression().fit(X[:100], y[:100])
    found = compare(X, y, [], model, [(rows[:100], rows[100:])], preprocess=False)
    draw_curves(found._results, found._details, 0.2, figure := Figure())
    precision, recall, _ = precision_recall_curve(y[100:], model.decision_function(X[100:]))
    recalls, precisions = figure.axes[0].lines[0].get_data()
    assert precisions == pytest.approx([precision[recall >= at - 1e-9][-1] for at in recalls])


def test_tick_labels_do_not_run_into_each_other():
    close = compare(*blobs((2000, 400), gap=4), [], "logistic", 4, metric="roc_auc", random_state=0)
    figure = close.plot(figure=Figure((9, 4), layout="constrained"))
    figure.draw_without_rendering()
    for axes in figure.axes:
        boxes = [label.get_window_extent().padded(4) for label in axes.get_xticklabels()]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)


class Fresh:
    """Adds true rows of class 1, with one column moved."""

    def __init__(self, shift, reads_tables):
        self.shift = shift
        if reads_tables:
            self.categorical_features = []

    def fit_resample(self, X, y):
        rare = np.asarray(X)[y == 1]
        new = np.random.default_rng(5).normal(rare.mean(axis=0), rare.std(axis=0), (300, 4))
        rows = np.vstack([X, new + self.shift * np.eye(4)[2]])
        rows = pd.DataFrame(rows, columns=X.columns) if hasattr(X, "columns") else rows
        return rows, np.append(y, [1] * 300)


@pytest.mark.parametrize(("reads_tables", "name"), [(True, "c"), (False, "c, standardised")])
def test_a_column_that_gives_new_rows_away_comes_first_and_a_forest_finds_it(reads_tables, name):
    X, y = blobs((600, 300))
    samplers = {"true": Fresh(0, reads_tables), "moved": Fresh(3, reads_tables)}
    fold = compare(pd.DataFrame(X, columns=list("abcd")), y, samplers, cv=2)._plan.fold(0)
    true, moved = (NewRows.of(fold, sampler) for sampler in samplers)
    assert moved.columns()[0].name == name
    assert true.detection() < 0.65 < 0.9 < moved.detection()


def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    X, y = blobs()
    frame = pd.DataFrame(X).add_prefix(MARKUP)
    samplers = {f"sampler {MARKUP}": SMOTE(), "broken": Broken(f"cause {MARKUP}")}
    comparison = compare(frame, np.where(y, f"class {MARKUP}", "other"), samplers, cv=2)
    comparison.write_report(tmp_path / "report.html", title=f"title {MARKUP}")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    for kind in ("sampler", "cause", "class", "title"):
        assert f"{kind} {MARKUP}" in page.text
    assert comparison.summary().splitlines()[0] in page.text
    assert "does not say which method will win" in page.text
    assert "a forest tells new from real rows" in page.text
    assert len(page.addresses) == 4  # scores, curves, one sampler's rows, and eigenvalues
    for address in page.addresses:
        assert base64.b64decode(address.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"


def test_a_table_with_nothing_to_draw_still_gets_a_page(tmp_path):
    y = blobs()[1]
    compare(np.ones((len(y), 1)), y, SMOTE(sampling_strategy={1: 20}), cv=2).write_report(
        tmp_path / "report.html"
    )
    text = Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    assert "is constant" in text
    assert "nothing to draw" in text


def test_a_comparison_from_a_pickle_gets_a_page_without_rows(comparison, tmp_path):
    pickle.loads(pickle.dumps(comparison)).write_report(tmp_path / "report.html")
    text = Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    assert comparison.verdict in text
    assert "The new rows" not in text


def test_a_failed_report_leaves_the_old_file(comparison, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError("disk full")

    path = tmp_path / "report.html"
    path.write_text("old")
    monkeypatch.setattr(Figure, "savefig", fail)
    with pytest.raises(OSError, match="disk full"):
        comparison.write_report(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("progress", [True, False])
def test_the_bar_can_be_turned_off(progress, shares):
    compare(*blobs(), [], cv=2, progress=progress)
    assert ("Comparing" in shares) == progress


def test_a_huge_table_s_report_does_without_conformance(tmp_path):
    X = sparse.random_array((120, 9000), density=0.002, format="csr", rng=0)
    compare(X, np.arange(120) < 20, ["SMOTE"], cv=2).write_report(tmp_path / "page.html")
    assert "slow for 120 rows by 9,000 columns" in (tmp_path / "page.html").read_text("utf-8")
