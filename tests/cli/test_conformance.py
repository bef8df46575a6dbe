import numpy as np
import polars as pl
import pytest

from support.command import fail, succeed


@pytest.fixture
def three_factors(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 30)) + rng.normal(size=(300, 30))
    frame = pl.DataFrame(X).with_columns(y=pl.Series(rng.integers(2, size=300)), town=pl.lit("a"))
    frame.write_csv(tmp_path / "in.csv")
    return tmp_path / "in.csv"


def rows(*arguments):
    lines = succeed("conformance", *arguments, "--target", "y").out.splitlines()
    return {line.split()[0]: line.split()[1:] for line in lines if line}


def test_known_factors_without_target_and_categories(three_factors):
    assert rows(three_factors)["comp"] == ["3", "0.100", "0.176", "yes"]


def test_all_methods_and_a_count_that_hit_the_limit(three_factors):
    table = rows(three_factors, "--method", "ALL", "--max-factors", 2)
    assert {"pl", "fact", "map", "vss", "bic", "abic", "pa", "cd", "mean", "oc", "af"} < set(table)
    assert table["bic"][:3] == ["at", "least", "2"]


def test_unknown_method(three_factors):
    assert "'comp'?" in fail("conformance", three_factors, "--target", "y", "--method", "cmp")
