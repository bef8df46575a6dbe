"""The summary, the plot, the page and the progress bar."""

import base64
import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

from manifill import SMOTE, compare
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
    assert "conform" in page.text
    assert len(page.addresses) == 3  # the scores, the eigenvalues, and one sampler's rows
    for address in page.addresses:
        assert base64.b64decode(address.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"


def test_a_table_with_nothing_to_draw_still_gets_a_page(tmp_path):
    y = blobs()[1]
    compare(np.ones((len(y), 1)), y, [], cv=2).write_report(tmp_path / "report.html")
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


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"), [("1", True, True), ("1", False, False), ("0", True, False)]
)
def test_the_bar_shows_only_on_a_terminal(terminal, progress, shown, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    monkeypatch.setenv("TERM", "xterm")
    compare(*blobs(), [], cv=2, progress=progress)
    printed = capsys.readouterr()
    assert ("Comparing" in printed.err, printed.out) == (shown, "")


def test_a_log_is_told_of_a_long_wait(monkeypatch, capsys):
    monkeypatch.setattr("manifill.evaluation.running._SECONDS_WORTH_A_NOTICE", 0)
    compare(*blobs(), [], cv=3, n_jobs=1)
    assert capsys.readouterr().err.count("Comparing will take about") == 1


def test_a_huge_table_s_report_does_without_conformance(tmp_path):
    X = sparse.random_array((120, 9000), density=0.002, format="csr", rng=0)
    compare(X, np.arange(120) < 20, ["SMOTE"], cv=2).write_report(tmp_path / "page.html")
    assert "slow for 120 rows by 9,000 columns" in (tmp_path / "page.html").read_text("utf-8")
