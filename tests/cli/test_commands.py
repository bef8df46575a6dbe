import io
import queue
import subprocess
import sys

import pytest

import manifill
from manifill.cli import console
from support.command import fail, succeed


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "manifill", "resample", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "pyarrow", "sklearn"}


def test_unforeseen_failure_is_a_message_unless_a_traceback_is_asked_for(monkeypatch):
    monkeypatch.setattr("manifill.cli.demo.demo", lambda seed: 1 / 0)
    assert "ZeroDivisionError" in fail("demo")
    monkeypatch.setenv("MANIFILL_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        fail("demo")


def test_long_step_is_named_in_a_log(monkeypatch):
    told = queue.Queue()
    monkeypatch.setattr(console, "tell", told.put)
    monkeypatch.setattr(console, "_SECONDS_BEFORE_LOGGING", 0)
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with console.step("Reading"):
        assert told.get(timeout=60) == "Reading..."


def test_version():
    assert succeed("--version").out == f"manifill {manifill.__version__}\n"


def test_demo_shows_that_balancing_finds_more_of_the_rare_digit():
    lines = succeed("demo").out.splitlines()
    before, after = (
        float(next(line for line in lines if line.startswith(name)).split()[-2])
        for name in ("as it is", "SMOTE")
    )
    assert after > before + 0.03
