import subprocess
import sys

import pytest

import manifill
from support.command import customers_text, fail, save, succeed


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "manifill", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_no_heavy_library():
    loaded = loaded_by("resample", "--help")
    assert "click" in loaded
    assert not loaded & {"numpy", "polars", "pyarrow", "sklearn"}


@pytest.mark.parametrize("command", ["resample in.csv out.csv", "compare in.csv --folds 2"])
def test_a_command_loads_only_what_it_uses(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in.csv", customers_text())
    loaded = loaded_by(*command.split(), "--target", "class")
    assert "sklearn.utils" in loaded
    assert not loaded & {"polars", "pandas.core", "scipy.stats.distributions"}


def test_scikit_learn_still_reaches_the_libraries_that_it_was_spared():
    code = """
from manifill.cli.startup import sparing_imports
with sparing_imports():
    import sklearn.base
import pandas, scipy.stats
from sklearn.linear_model import LogisticRegression
from sklearn.impute import SimpleImputer
X = SimpleImputer(strategy="most_frequent").fit_transform(pandas.DataFrame([0, 0, None, 9]))
print(LogisticRegression().fit(X, [0, 0, 0, 1]).predict_proba(X).argmax(1), pandas.__spec__.name)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "[0 0 0 1] pandas\n"


def test_unforeseen_failure_is_a_message_unless_a_traceback_is_asked_for(monkeypatch):
    monkeypatch.setattr("manifill.cli.demo.demo", lambda seed: 1 / 0)
    assert "ZeroDivisionError" in fail("demo")
    monkeypatch.setenv("MANIFILL_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        fail("demo")


def test_version():
    assert succeed("--version").out == f"manifill {manifill.__version__}\n"


def test_demo_shows_that_balancing_finds_more_of_the_rare_digit():
    lines = succeed("demo").out.splitlines()
    before, after = (
        float(next(line for line in lines if line.startswith(name)).split()[-2])
        for name in ("as it is", "SMOTE")
    )
    assert after > before + 0.03
