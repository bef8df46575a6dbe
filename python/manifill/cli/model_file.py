"""The file that `manifill fit` writes and `manifill predict` reads.

Its first line names the format and its version. The rest is a skops archive: JSON and arrays, from
which only the types listed here, and those that skops itself vouches for, are rebuilt. Unlike a
pickle, it cannot name code to run.
"""

import json
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from manifill.auto import AutoClassifier
from manifill.cli.startup import as_if_absent
from manifill.cli.survey import Reading

# skops imports every module of scikit-learn, and some of those load these: seconds in all.
with as_if_absent("torch", "dask", "cupy", "pytest"):
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

VERSION = 1

_FIRST_LINE = re.compile(rb"manifill model (\d{1,9})\n")
_TRUSTED = [
    "manifill.auto.classifier.AutoClassifier",
    "manifill.svm.classifier.SVC",
    "sklearn.tree._tree.Tree",
    "datetime.date",  # These may be labels.
    "datetime.datetime",
    "datetime.time",
    "datetime.timedelta",
    "decimal.Decimal",
]


@dataclass
class Saved:
    model: AutoClassifier
    reading: Reading  # of each column
    has_header: bool


def save(path: Path, saved: Saved) -> None:
    reading = json.dumps(saved.reading.as_data())  # skops would take seconds over a wide table's
    content = {"model": saved.model, "reading": reading, "header": saved.has_header}
    archive = skops.io.dumps(content, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    path.write_bytes(b"manifill model %d\n" % VERSION + archive)


def load(path: Path) -> Saved:
    with path.open("rb") as file:
        if not (first := _FIRST_LINE.fullmatch(file.readline(32))):
            raise ValueError(f"{path} is not a model that `manifill fit` wrote.")
        if int(first[1]) > VERSION:
            raise ValueError(
                f"{path} is a model of format {int(first[1])}, but this version of manifill reads "
                f"formats up to {VERSION}. Upgrade manifill."
            )
        archive = file.read()
    try:
        content = skops.io.loads(archive, trusted=_TRUSTED)
        reading = Reading.from_data(json.loads(content["reading"]))
        return Saved(content["model"], reading, content["header"])
    except UntrustedTypesFoundException as error:
        raise ValueError(f"{path} was not opened, as it holds more than a model. {error}") from None
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise ValueError(f"{path} is damaged: {error}. Copy it again, or fit again.") from None
