import subprocess
import sys

import manifill
from support.command import succeed


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "manifill", "resample", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "pyarrow", "sklearn"}


def test_version():
    assert succeed("--version").out == f"manifill {manifill.__version__}\n"


def test_demo_shows_that_balancing_finds_more_of_the_rare_digit():
    lines = succeed("demo").out.splitlines()
    before, after = (
        float(next(line for line in lines if line.startswith(name)).split()[-2])
        for name in ("as it is", "SMOTE")
    )
    assert after > before + 0.03
