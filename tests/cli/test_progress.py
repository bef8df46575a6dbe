import numpy as np
import polars as pl
import pytest

from manifill.cli import model
from support.command import succeed

WRITERS = {
    "in.csv": pl.DataFrame.write_csv,
    "in.csv.gz": lambda rows, path: rows.write_csv(path, compression="gzip"),
    "in.jsonl": pl.DataFrame.write_ndjson,
    "in.parquet": pl.DataFrame.write_parquet,
    "in.feather": pl.DataFrame.write_ipc,
}
X = np.random.default_rng(0).random((6000, 2))
ROWS = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "class": X[:, 0] < 0.3})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    ROWS[:40].write_csv(folder / "few.csv")
    succeed("fit", folder / "few.csv", folder / "model", "--target=class")
    return folder / "model"


@pytest.mark.parametrize("name", WRITERS)
def test_scoring_any_format_tells_how_far_it_has_come(shares, saved, name, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "_ROWS_AT_ONCE", 2500)
    WRITERS[name](ROWS, tmp_path / name)
    succeed("predict", saved, tmp_path / name, tmp_path / "out.csv")
    told = shares[f"{'Scoring' if name.endswith(('parquet', 'feather')) else 'Reading'} {name}"]
    assert 0 < told[0] < 1
    assert told[-1] == pytest.approx(1)
    assert pl.read_csv(tmp_path / "out.csv")["a"].equals(ROWS["a"])


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_resampling_tells_of_reading_and_writing(shares, tmp_path, out):
    ROWS[:3000].write_csv(tmp_path / "in.csv")
    succeed("resample", tmp_path / "in.csv", tmp_path / out, "--target=class", "--sampler=smote")
    for told in shares["Reading in.csv"], shares[f"Writing {out}"]:
        assert 0 < told[0] < 1
        assert told[-1] == pytest.approx(1)
