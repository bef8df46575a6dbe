"""Imports and commands against scripts that do the same work, each in a new process."""

import compileall
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from inputs import imbalanced
from races import Race, as_test

# As pip has for the peers. Under PYTHONDONTWRITEBYTECODE each run would compile a source tree anew.
compileall.compile_dir(Path(find_spec("manifill").origin).parent, quiet=1)

FOLDER = tempfile.TemporaryDirectory()
RESAMPLE = """
import sys
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.preprocessing import StandardScaler

source, out = sys.argv[1:]
is_parquet = source.endswith(".parquet")
X = pd.read_parquet(source) if is_parquet else pd.read_csv(source, engine="pyarrow")
y = X.pop("class")
scaler = StandardScaler()
scaled, y = SMOTE(random_state=0).fit_resample(scaler.fit_transform(X), y)
rows = pd.DataFrame(scaler.inverse_transform(scaled), columns=X.columns).assign(**{"class": y})
if is_parquet:
    rows.to_parquet(out, index=False)
else:
    zipping = {"method": "gzip", "compresslevel": 3} if out.endswith(".gz") else None
    rows.to_csv(out, index=False, compression=zipping)
"""
COMPARE = """
import sys
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

X = pd.read_csv(sys.argv[1])
y = X.pop("class")
steps = make_pipeline(StandardScaler(), SMOTE(), SVC(gamma="auto"))
folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3)
metrics = ["roc_auc", "average_precision", "balanced_accuracy", "f1", "recall"]
print("SMOTE", cross_validate(steps, X, y, cv=folds, scoring=metrics)["test_roc_auc"].mean())
"""
CONFORMANCE = """
x <- read.csv(commandArgs(TRUE)); x$class <- NULL
cat("\\ncomp", psych::fa.parallel(x, fa="pc", plot=FALSE)$ncomp)
"""


def saved(shape, suffix):
    X, y = imbalanced(*shape)
    frame = pl.DataFrame(X.round(6)).with_columns(pl.Series("class", y))
    path = Path(FOLDER.name, f"in{suffix}")
    if suffix == ".parquet":
        frame.write_parquet(path)
    else:
        frame.write_csv(path, compression="gzip" if suffix.endswith(".gz") else "uncompressed")
    return (path,)


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


python = partial(output_of, sys.executable)
manifill = partial(python, "-m", "manifill")


def resampled(name, program, path):
    out = path.with_name(f"{name}-{path.name}")
    program(path, out)
    return out


def same_counts(*paths):
    ours, theirs = (
        (pl.read_parquet if path.suffix == ".parquet" else pl.read_csv)(path, columns=["class"])
        for path in paths
    )
    assert ours.sort("class").equals(theirs.sort("class"))


def title(command, shape, suffix):
    return "manifill {}, {:,} / {:,} / {}, {}, with start-up".format(command, *shape, suffix)


def resample_race(shape, suffix, survey=True):
    ours = partial(manifill, "resample", "--target", "class", "--sampler", "smote")
    return Race(
        title("resample", shape, suffix),
        partial(saved, shape, suffix),
        partial(resampled, "ours", ours),
        {"pandas + imbalanced-learn": partial(resampled, "peer", partial(python, "-c", RESAMPLE))},
        same_counts,
        survey=survey,
    )


def figures_race(command, options, shape, peers, row, slack):
    """Each side prints a line that starts with `row`, whose first figures must agree."""

    def check(*texts):
        figures = (float(re.search(rf"^{row} +([\d.]+)", text, re.M)[1]) for text in texts)
        np.testing.assert_allclose(*figures, atol=slack)

    ours = partial(manifill, command, "--target", "class", *options)
    data = partial(saved, shape, ".csv")
    return Race(title(command, shape, ".csv"), data, ours, peers, check, survey=True)


def r_conformance(path):
    return output_of(shutil.which("Rscript") or pytest.skip("needs R"), "-e", CONFORMANCE, path)


def import_race(ours, name, theirs):
    peers = {name: partial(python, "-c", theirs)}
    runner = partial(python, "-c", ours)
    return Race(f"{ours}, in a new process", tuple, runner, peers, np.testing.assert_equal)


IMBLEARN = "imbalanced-learn", "from imblearn.over_sampling import SMOTE"
TINY = 1_000, 100, 20

test_command = as_test(
    [
        import_race("from manifill import SMOTE", *IMBLEARN),
        resample_race(TINY, ".csv"),
        resample_race((50_000, 5_000, 32), ".csv", survey=False),
        resample_race((200, 20, 5_000), ".csv"),
        resample_race((3_000, 300, 784), ".csv.gz"),
        resample_race(TINY, ".parquet"),
        resample_race((200_000, 20_000, 32), ".parquet"),
        figures_race(
            "compare",
            ["--sampler", "smote", "--metric", "roc_auc"],
            TINY,
            {"pandas + imbalanced-learn": partial(python, "-c", COMPARE)},
            "SMOTE",
            slack=0.02,
        ),
        figures_race("conformance", ["--method", "comp"], TINY, {"R": r_conformance}, "comp", 1),
    ]
)
