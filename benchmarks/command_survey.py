"""Time the command beside the library's call on a pandas frame, on real tables in ../shared.

    python benchmarks/command_survey.py [PATTERN] [--cpu]

PATTERN picks among titles such as "fars.csv resample NearMiss". Both sides run in this process,
so the difference is reading and writing; bench_cli.py times the start-up.
"""

import argparse
import io
import re
import tempfile
import time
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache, partial

import pandas as pd

import manifill
from inputs import REAL_FOLDER
from manifill.cli.commands import app
from manifill.cli.samplers import make_sampler
from manifill.samplers.names import NAMES

TABLES = (
    *("multiclass/shuttle", "multiclass/kr_vs_k", "multiclass/fars"),
    *("imbalanced/amazon_employee", "imbalanced/vehicle_claim_fraud"),
    *("wide/gene_golub", "wide/arrhythmia", "multiclass/yeast"),
)
SAMPLINGS = [
    *([name] for name in NAMES[NAMES.index("SMOTEENN") :]),
    *(["SMOTE"], ["SMOTE", "snap=false"], ["SMOTE", "metric=cosine"]),
    ["TomekLinks", "metric=cosine"],
]
MOST_CELLS_IN_A_SHEET = 150_000


def jobs(X, y, name, suffix):
    """By title, the command's words and the library's call."""
    source, out = [name + suffix, "--target=class"], "out" + suffix
    for sampler, *settings in SAMPLINGS:
        options = [f"--sampler={sampler}", "--seed=0", *(f"--set={at}" for at in settings)]
        call = partial(make_sampler(sampler, 0, settings).fit_resample, X, y)
        yield " ".join(["resample", sampler, *settings]), ["resample", *source, out, *options], call
    model = manifill.AutoClassifier(random_state=0)
    yield "fit", ["fit", *source, "model"], partial(model.fit, X, y)
    yield "predict", ["predict", "model", source[0], out], partial(model.predict_proba, X)
    words = ["compare", *source, "--folds=2", "--report=report.html"]
    yield "compare", words, lambda: manifill.compare(X, y, cv=2).write_report("report.html")


def seconds(job, clock):
    start = clock()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        try:
            job()
        except (ValueError, TypeError):  # such as cosine on categories
            return float("nan")
    return clock() - start


def survey(table, pattern, clock):
    rows, name = pd.read_csv(REAL_FOLDER / f"{table}.csv.gz"), table.partition("/")[2]
    writers = {".csv": rows.to_csv, ".parquet": rows.to_parquet}
    writers |= {".xlsx": rows.to_excel} if rows.size <= MOST_CELLS_IN_A_SHEET else {}
    save, calls = cache(lambda suffix: writers[suffix](name + suffix, index=False)), {}
    for suffix in writers:
        for job, words, call in jobs(rows.drop(columns="class"), rows["class"], name, suffix):
            if re.search(pattern, title := f"{name}{suffix} {job}"):
                save(suffix)
                command = seconds(partial(app, words, standalone_mode=False), clock)
                calls[job] = calls.get(job) or seconds(call, clock)
                print(f"| {title} | {command:.2f} | {calls[job]:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| job | command, s | library, s |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for table in TABLES:
            survey(table, options.pattern, time.process_time if options.cpu else time.perf_counter)
