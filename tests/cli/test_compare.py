import numpy as np
import polars as pl
import pytest

import manifill
from support.command import fail, succeed, succeed_unheard
from support.inputs import imbalanced


@pytest.fixture
def table(tmp_path):
    X, y = imbalanced()
    frame = pl.DataFrame(X + y[:, None], list("abcd"), orient="row").with_columns(
        town=pl.Series(["01", "02"] * 125),
        patient=pl.Series(np.arange(250) // 5).cast(pl.String),
        y=pl.Series(np.where(y, "<b>ill", "well")),
    )
    frame.write_csv(tmp_path / "in.csv")
    return tmp_path / "in.csv"


def test_prints_the_librarys_summary_and_writes_the_report(table):
    report = table.with_name("report.html")
    options = ["--sampler", "pca", "--folds", 3, "--group", "Patient", "--metric", "f1"]
    said = succeed("compare", table, "--target", "y", "--report", report, *options).out
    frame = pl.read_csv(table, schema_overrides={"town": pl.String, "patient": pl.String})
    X, y, groups = frame.drop("patient", "y"), frame["y"], frame["patient"].to_arrow()
    expected = manifill.compare(X, y, ["pca"], cv=3, groups=groups, metric="f1", random_state=0)
    assert str(expected.summary()) in said
    page = report.read_text("utf-8")
    assert "in.csv" in page
    assert "<b>ill" not in page
    assert set(table.parent.iterdir()) == {table, report}


def test_a_named_classifier_a_limit_and_a_time_order(table):
    frame = pl.read_csv(table, schema_overrides={"town": pl.String}).drop("patient")
    days = np.random.default_rng(0).permutation(250) + np.datetime64("2024-01-01")
    frame = frame.with_columns(day=days)
    frame.write_csv(table)
    options = "--estimator", "logistic", "--metric", "alerts=20%", "--time", "Day", "--folds", 1
    said = succeed("compare", table, "--target", "y", "--sampler", "NearMiss", *options).out
    settings = {"metric": {"alerts": 0.2}, "times": days, "random_state": 0}
    expected = manifill.compare(frame.drop("y"), frame["y"], "NearMiss", "logistic", 1, **settings)
    assert str(expected.summary()) in said
    assert "--time needs dates" in fail("compare", table, "--target", "y", "--time", "town")


@pytest.mark.parametrize(("name", "cause"), [("in.csv", "in .html"), ("no/r.html", "Cannot write")])
def test_bad_report_is_refused_before_reading(table, name, cause):
    assert cause in fail("compare", table, "--target", "absent", "--report", table.parent / name)


def test_the_report_is_written_though_the_reader_of_the_summary_has_gone(table):
    report = table.with_name("report.html")
    options = "--report", report, "--sampler", "smote", "--folds", 2
    succeed_unheard("compare", table, "--target", "y", *options)
    assert "Mean scores" in report.read_text("utf-8")
