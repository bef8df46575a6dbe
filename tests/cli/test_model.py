import pickle
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io

from manifill import AutoClassifier
from manifill.auto import classifier, members
from manifill.cli import delimited, model_file
from support.command import fail, succeed
from support.fraud import payments, quick_members  # noqa: F401

pytestmark = pytest.mark.usefixtures("quick_members")
GERMAN = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S", "index": False}
SCORES = ["prediction", "probability_fraud", "probability_ok"]


def labelled(n_rows, seed=0):
    X, y = payments(n_rows, seed)
    return X.assign(label=y)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    labelled(600).to_csv(folder / "old.csv", **GERMAN)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(members, "_FEWEST_ROUNDS", 8)
        patch.setattr(members, "_TREES", 4)
        succeed("fit", folder / "old.csv", folder / "m", "--target", "label", "--decide", "f1")
    return folder / "m"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_file_gives_what_python_gives_with_columns_in_any_order(model):
    new = payments(40, seed=1)[0].assign(note="x")
    new[new.columns[::-1]].to_csv("new.csv", **GERMAN)
    succeed("predict", model, "new.csv", "out.csv")
    before, after = (Path(name).read_text().splitlines() for name in ("new.csv", "out.csv"))
    assert [line.rsplit(";", 3)[0] for line in after] == before
    out = pd.read_csv("out.csv", sep=";", decimal=",")
    own = AutoClassifier("f1", random_state=0).fit(*payments(600))
    new = new.drop(columns="note")
    np.testing.assert_allclose(out[SCORES[1:]], own.predict_proba(new))
    assert out["prediction"].tolist() == own.predict(new).tolist()


def test_a_row_that_could_be_read_two_ways_is_read_as_at_fitting(model):
    """Alone, this day and this amount would be refused as unclear."""
    row = payments(1)[0].assign(time=pd.Timestamp("2025-02-03 01:00"), amount=1.234, items=2.5)
    row.to_csv("new.csv", **GERMAN)
    row.to_parquet("new.parquet")
    row.to_csv("english.csv", index=False)
    succeed("predict", model, "new.csv", "a.parquet")
    succeed("predict", model, "new.parquet", "b.parquet")
    options = "--decimal", "point", "--date-format", "%Y-%m-%d %H:%M:%S"
    succeed("predict", model, "english.csv", "c.parquet", *options)
    for name in "bc":
        pd.testing.assert_frame_equal(
            *(pd.read_parquet(f"{at}.parquet") for at in ("a", name)), check_dtype=False
        )


def test_a_long_file_is_scored_in_pieces(model, monkeypatch):
    payments(900, seed=1)[0].to_csv("new.csv", **GERMAN)
    succeed("predict", model, "new.csv", "whole.parquet")
    sizes, predict = [], AutoClassifier.predict_proba
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 20_000)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_A_COLUMN", 1)
    monkeypatch.setattr(
        AutoClassifier, "predict_proba", lambda self, X: sizes.append(len(X)) or predict(self, X)
    )
    succeed("predict", model, "new.csv", "pieces.parquet")
    assert max(sizes) < 450
    pd.testing.assert_frame_equal(*map(pd.read_parquet, ["whole.parquet", "pieces.parquet"]))


def test_a_file_without_rows_gives_a_header(model):
    payments(1)[0][:0].to_csv("new.csv", **GERMAN)
    succeed("predict", model, "new.csv", "out.csv")
    assert Path("out.csv").read_text().strip().split(";")[-3:] == SCORES


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda X: X.drop(columns=["time", "age"]), "lacks 'time', 'age'"),
        (lambda X: X.assign(prediction=1), "already has 'prediction'"),
        (lambda X: X.assign(items=["1"] * 8 + ["lots"]), "'items', data row 9, holds 'lots'"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_and_leaves_nothing(model, change, words):
    change(payments(9)[0]).to_csv("new.csv", **GERMAN)
    message = fail("predict", model, "new.csv", "out.csv")
    assert words in message
    assert "--ignore" not in message
    assert [path.name for path in Path().iterdir()] == ["new.csv"]


class Marker:
    """Opening it as a pickle, or as a trusted type, would make a file."""

    def __getstate__(self):
        return {"name": "opened"}

    def __setstate__(self, state):
        Path(state["name"]).touch()


def test_only_a_whole_model_of_a_known_format_is_opened(model):
    first, archive = model.read_bytes().split(b"\n", 1)
    assert first == b"manifill model 1"
    cases = {
        "is not a model": pickle.dumps(Marker()),
        "holds more than a model": first + b"\n" + skops.io.dumps({"model": Marker()}),
        "is damaged": first + b"\n" + archive[: len(archive) // 2],
        "Upgrade manifill": b"manifill model 2\n" + archive,
    }
    for words, content in cases.items():
        Path("m").write_bytes(content)
        assert words in fail("predict", "m", "new.csv", "out.csv")
    assert not Path("opened").exists()


def test_a_failed_fit_leaves_the_old_model(monkeypatch):
    def half_saved(path, _):
        path.write_text("half")
        raise OSError("The disk is full.")

    labelled(200).to_csv("old.csv", index=False)
    Path("m").write_text("old")
    monkeypatch.setattr(model_file, "save", half_saved)
    assert "disk is full" in fail("fit", "old.csv", "m", "--target", "label")
    assert Path("m").read_text() == "old"
    assert len(list(Path().iterdir())) == 2


@pytest.mark.parametrize("more", [(), ("--ignore", "time")])
def test_time_and_groups_shape_the_folds(monkeypatch, more):
    rows = labelled(500).sample(frac=1, random_state=0).assign(card=np.arange(500) % 400)
    rows.to_csv("old.csv", **GERMAN)
    problems, fit = [], classifier.Fitted.fit
    monkeypatch.setattr(
        classifier.Fitted, "fit", lambda *given: problems.append(given[0]) or fit(*given)
    )
    succeed("fit", "old.csv", "m", "--target", "label", "--time", "time", "--group", "card", *more)
    assert len(problems[0].splits) == 3
    for train, test in problems[0].splits:
        assert rows["time"].iloc[train].max() < rows["time"].iloc[test].min()
        assert not {*rows["card"].iloc[train]} & {*rows["card"].iloc[test]}
    assert "card" not in model_file.load(Path("m")).reading.features


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--decide", "recall=80"), "--decide's recall"),
        (("--time", "shop"), "--time needs dates or numbers"),
        (("--time", "age"), "'age' is empty in data row"),
        (("--report", "page.pdf"), "end 'page.pdf' in .html"),
    ],
)
def test_bad_options_are_refused(options, words):
    labelled(100).to_csv("old.csv", index=False)
    assert words in fail("fit", "old.csv", "m", "--target", "label", *options)


def test_typed_columns_and_labels_survive_the_model_file_and_the_report_keeps_text_as_text():
    rows = labelled(200).assign(
        day=lambda X: X["time"].dt.date,
        clock=lambda X: X["time"].dt.floor("h").dt.time,
        zoned=lambda X: X["time"].dt.tz_localize("Asia/Tokyo"),
        kind=lambda X: (X["items"] % 3).astype("category"),
        abroad=lambda X: (X["items"] > 4).astype("boolean").mask(X["age"].isna()),
        label=lambda X: X["label"].replace("fraud", "<b>$x_$"),
    )
    rows.to_parquet("old.parquet")
    succeed("fit", "old.parquet", "m", "--target", "label", "--report", "page.html")
    succeed("predict", "m", "old.parquet", "out.parquet")
    out, page = pd.read_parquet("out.parquet"), Path("page.html").read_text()
    pd.testing.assert_frame_equal(out.iloc[:, :-3], pd.read_parquet("old.parquet"))
    assert set(out["prediction"]) == {"<b>$x_$", "ok"}
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_the_guide_runs_in_the_shell():
    """Its first example makes the files. Its Python part runs with the other pages'."""
    guide = (Path(__file__).parents[2] / "docs" / "fraud-guide.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)[0], {})
    script = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).replace("\\\n", "")
    for line in script.splitlines():
        succeed(*shlex.split(line)[1:])
    scored = pd.read_csv("scored.csv")
    assert 0.01 < scored["prediction"].mean() < 0.035
    assert Path("fraud.html").exists()


@pytest.mark.parametrize("sign", ["%", " %"])
def test_bare_numbers_are_not_taken_for_the_percentages_of_fitting(sign):
    rows = labelled(200).assign(rate=[f"{at % 40}.5{sign}" for at in range(200)])
    rows.to_csv("old.csv", index=False)
    rows.assign(rate=0.125).to_csv("new.csv", index=False)
    succeed("fit", "old.csv", "m", "--target", "label")
    error = fail("predict", "m", "new.csv", "out.csv")
    assert "'rate'" in error
    assert "--categorical" not in error


def test_the_model_s_file_needs_none_of_the_large_libraries_that_happen_to_be_installed():
    code = "import sys, manifill.cli.model_file; assert not {'torch', 'pytest'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)
