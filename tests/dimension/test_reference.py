"""The counts and curves of R's psych, nFactors and igraph packages on real data."""

import json

import numpy as np
import pandas as pd
import pytest

from manifill.dimension import METHODS, conformance_all

SMALL = ["diabetes", "breast", "heart", "vehicle", "segment"]
LARGE = ["ionosphere", "waveform", "sonar", "optdigits", "ozone", "musk2"]


@pytest.fixture(scope="module", params=SMALL + LARGE)
def case(request, shared):
    reference = json.loads((shared / "reference/factor_counts.json").read_text())
    X = pd.read_csv(shared / f"data/uci/{request.param}.csv.gz").drop(columns="class").to_numpy()
    ours = conformance_all(X, set(METHODS) - {"cd"}, random_state=0)
    return request.param, X, ours, reference["datasets"][request.param]


def assert_close(ours, theirs, **tolerance):
    np.testing.assert_allclose(ours, np.array(theirs, dtype=float), **tolerance)


def test_counts(case):
    _, _, ours, reference = case
    assert (ours["pl"].n_rows, ours["pl"].n_columns) == (reference["n"], reference["p"])
    counts = {name.lower(): count for name, count in reference["counts"].items()}
    counts["mean"] = counts.pop("lambda_gt_mean")
    del counts["vss2"]
    assert {name: ours[name].n_factors for name in counts} == counts
    for name in ("Comp", "Fact", "PA"):
        seen = reference["stochastic_counts"][name]
        assert seen["min"] - 1 <= ours[name.lower()].n_factors <= seen["max"] + 1


def test_scree_curves(case):
    _, _, ours, reference = case
    assert_close(ours["pl"].eigenvalues, reference["eigenvalues"], atol=1e-9)
    assert_close(ours["oc"].curve, reference["oc_predicted"], atol=1e-9)
    assert_close(ours["af"].curve, reference["acceleration"], atol=1e-9)
    observed = ours["fact"].details["one_factor_eigenvalues"]
    assert_close(observed, reference["one_factor_eigenvalues"], atol=5e-5)


def test_random_thresholds(case):
    _, _, ours, reference = case
    scatter = 1 / np.sqrt(reference["n"])
    thresholds = reference["seed1_thresholds"]
    assert_close(ours["pa"].curve, thresholds["PA"], atol=0.4 * scatter)
    assert_close(ours["comp"].curve, thresholds["Comp"], atol=2 * scatter)
    # The first is ruled by the odd draw in which one column takes the whole factor.
    assert_close(ours["fact"].curve[1:], thresholds["Fact"][1:], atol=2 * scatter)


def assert_same_fits(name, ours, reference):
    assert_close(ours["map"].curve, reference["map"], atol=1e-8)
    tolerance = {"diabetes": 0.05, "breast": 0.05, "segment": 2e-3}.get(name, 5e-5)
    assert_close(ours["vss"].curve, reference["vss1"], atol=tolerance)
    assert_close(ours["vss"].details["complexity_2"], reference["vss2"], atol=tolerance)
    assert ours["bic"].details["degrees_of_freedom"].tolist() == reference["dof"]
    comparable = np.array(reference["dof"]) > 0
    if name == "segment":
        comparable[2:4] = False  # R's values there are rounding noise.
    for method, key in (("bic", "bic"), ("abic", "sabic")):
        theirs = np.array(reference[key], dtype=float)
        assert np.array_equal(np.isnan(ours[method].curve), np.array(reference["dof"]) <= 0)
        errors = np.abs(ours[method].curve - theirs)[comparable]
        shares = errors / np.array(reference["chisq"])[comparable]
        assert shares.max() < (5e-3 if name in SMALL else 5e-5)


def test_fit_curves(case):
    name, _, ours, reference = case
    assert_same_fits(name, ours, reference["vss"]["default"])


def test_counts_with_more_factors(case):
    name, X, _, reference = case
    extended = reference["vss"].get("extended", reference["vss"]["default"])
    ours = conformance_all(X, ["map", "vss", "bic", "abic"], extended["max_factors"])
    if name == "vehicle":
        del ours["vss"]  # From 12 factors on its 18 columns, the fit is not identified.
    for method, result in ours.items():
        assert result.n_factors == extended["counts"][method.upper()]
