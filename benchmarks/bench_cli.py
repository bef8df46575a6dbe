"""`manifill resample` against a pandas and imbalanced-learn script, each in a new process."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from inputs import imbalanced
from races import Race, as_test

FOLDER = tempfile.TemporaryDirectory()
SCRIPT = """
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


def saved(shape, suffix):
    X, y = imbalanced(*shape)
    frame = pl.DataFrame(X.round(6)).with_columns(pl.Series("class", y))
    path = Path(FOLDER.name, f"in{suffix}")
    if suffix == ".parquet":
        frame.write_parquet(path)
    else:
        frame.write_csv(path, compression="gzip" if suffix.endswith(".gz") else "uncompressed")
    return (path,)


def run(name, arguments, path):
    out = path.with_name(f"{name}-{path.name}")
    subprocess.run([sys.executable, *arguments, path, out], check=True, capture_output=True)
    return out


def same_counts(*paths):
    ours, theirs = (
        (pl.read_parquet if path.suffix == ".parquet" else pl.read_csv)(path, columns=["class"])
        for path in paths
    )
    assert ours.sort("class").equals(theirs.sort("class"))


def race(shape, suffix, survey=True):
    command = ["-m", "manifill", "resample", "--target", "class", "--sampler", "smote"]
    return Race(
        "manifill resample, {:,} / {:,} / {}, ".format(*shape) + f"{suffix}, with start-up",
        partial(saved, shape, suffix),
        partial(run, "ours", command),
        {"pandas + imbalanced-learn": partial(run, "peer", ["-c", SCRIPT])},
        same_counts,
        survey=survey,
    )


test_resample = as_test(
    [
        race((50_000, 5_000, 32), ".csv", survey=False),
        race((1_000, 100, 20), ".csv"),
        race((3_000, 300, 784), ".csv.gz"),
        race((200_000, 20_000, 32), ".parquet"),
    ]
)
