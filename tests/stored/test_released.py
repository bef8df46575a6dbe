"""Pickles that a released version wrote open whole, and answer as they did then."""

import json
import pickle
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from packaging.version import Version

from support.stored import answers

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
FILES = sorted(Path(__file__).parent.glob("format*/*.pickle"))
# The changelog says that these draw other rows, from the same fit.
IMPROVED = (
    "PCASampler",
    "LocalManifoldSampler",
    "AutoSampler",
)


def assert_same(found, expected, where):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        for key in expected:
            assert_same(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for at, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, f"{where}[{at}]")
    elif isinstance(expected, float):  # BLAS rounds differently on other processors
        assert found == pytest.approx(expected, rel=1e-5, abs=1e-6), where
    else:
        assert found == expected, where


def opened_with_answers(path):
    recorded, written = json.loads((path.parent / "answers.json").read_text()), path.read_bytes()
    for library in ("pandas", "polars", "pyarrow"):
        is_older = Version(version(library)).major < Version(recorded["versions"][library]).major
        if is_older and library.encode() in written:
            pytest.skip(f"{library} does not read the pickles of its later versions")
    return pickle.loads(written), recorded


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_pickle_answers_as_it_did(path):
    opened, recorded = opened_with_answers(path)
    for stored in (opened, pickle.loads(pickle.dumps(opened))):
        found, expected = answers(path.stem, stored), dict(recorded[path.stem])
        if path.stem.startswith(IMPROVED):
            assert np.shape(found["X"]["values"]) == np.shape(expected["X"]["values"])
            expected["X"] = expected["X"] | {"values": found["X"]["values"]}
            for moment in {"mean", "covariance"} & expected.keys():
                np.testing.assert_allclose(found.pop(moment), expected.pop(moment), atol=0.06)
        assert_same(found, expected, path.stem)


@pytest.mark.parametrize("name", ["compare-array", "compare-frame"])
def test_a_released_comparison_writes_its_whole_report(name, tmp_path):
    comparison = opened_with_answers(Path(__file__).parent / f"format1/{name}.pickle")[0]
    comparison.write_report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "those made by SMOTE" in page
    assert "<th>factors</th>" in page
    with pytest.raises(ValueError, match="lacks its rows"):
        comparison.fit_best()
