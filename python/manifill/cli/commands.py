"""The commands and their options. Each imports its work when run, so that --help is quick."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any, TypeAlias

import click

import manifill
from manifill.cli.request import Request
from manifill.cli.source import Source, rereadable
from manifill.cli.startup import prepare_arrow
from manifill.samplers.names import NAMES

_Command: TypeAlias = Callable[..., None]
_Decorator: TypeAlias = Callable[[_Command], _Command]

_PATH = click.Path(path_type=Path)
_SAMPLERS = f"{', '.join(NAMES)}. Case and the ending 'Sampler' do not matter."
_DECIMAL_MARKS = {"point": ".", "comma": ","}
_IN = (
    "IN is delimited text, JSON Lines, ARFF or LIBSVM (also .gz, .bz2, .xz, .zst or .zip), a "
    "workbook, Feather, a Parquet file or folder, or - for standard input."
)
_OUT = "OUT is .csv or .tsv (also .gz), .parquet, .xlsx, or a new folder for Parquet."


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)  # as shells do; click would report a failure


def _option(usage: str, text: str, *name: str, **more: Any) -> _Decorator:
    flag, metavar = usage.split()
    return click.option(flag, *name, metavar=metavar, help=text, show_default=True, **more)


def _repeatable(usage: str, text: str, *name: str) -> _Decorator:
    return _option(usage, f"{text} Repeatable.", *name, multiple=True)


def _seed(default: int | None) -> _Decorator:
    kind = click.IntRange(0, 2**32 - 1)
    return _option("--seed N", "Makes the result repeatable.", type=kind, default=default)


_FILE_OPTIONS: tuple[_Decorator, ...] = (
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    _option("--encoding NAME", "A text file's encoding, such as cp1252.", default="utf-8"),
    _option(
        "--decimal point|comma",
        "The decimal mark, where the file leaves it open.",
        type=click.Choice(list(_DECIMAL_MARKS)),
        callback=lambda _context, _parameter, word: _DECIMAL_MARKS.get(word),
    ),
    _option("--date-format FORMAT", "How dates are written, such as %d/%m/%Y, where that is open."),
    _option("--sheet NAME", "The workbook's sheet, where several would fit."),
)
_SOURCE_PARAMETERS: tuple[_Decorator, ...] = (
    click.argument("path", metavar="IN", type=_PATH),
    _option("--target COLUMN", "The column of classes.", required=True),
    _repeatable("--categorical COLUMN", "A column whose numbers are codes."),
    _repeatable("--ignore COLUMN", "A column that is no feature, such as an id."),
    _repeatable("--feature COLUMN", "A column that is a feature, though it numbers the rows."),
    *_FILE_OPTIONS,
)


def _with_source(command: _Command) -> _Command:
    """Add IN and the options for reading it, which `command` gets as one Source."""

    @wraps(command)
    def run(**options: Any) -> None:
        path, *others = (options.pop(field.name) for field in fields(Source))
        prepare_arrow()
        with rereadable(path) as path:
            command(Source(path, *others), **options)

    for parameter in reversed(_SOURCE_PARAMETERS):
        parameter(run)
    return run


def _with_file_options(command: _Command) -> _Command:
    for option in reversed(_FILE_OPTIONS):
        option(command)
    return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(manifill.__version__, message="manifill %(version)s")
def app() -> None:
    """Grow the rare class of an imbalanced data set."""


@app.command()
@_seed(0)
def demo(seed: int) -> None:
    """See what balancing does for a rare handwritten digit."""
    from manifill.cli.demo import demo

    demo(seed)


@app.command(epilog=f"{_IN} {_OUT}")
@_with_source
@click.argument("out", type=_PATH)
@_option("--sampler NAME", f"One of {_SAMPLERS}", default="auto")
@_seed(None)
@_option(
    "--strategy RATIO|NAME", "The share of the largest class to reach, such as 0.5, or minority."
)
@_repeatable("--rows CLASS=N", "The size that a class should reach.", "counts")
@_repeatable("--set NAME=VALUE", "A sampler's parameter.", "settings")
@_option("--mark COLUMN", "Add a column that is true in new rows.")
@_option("--scheduler ADDRESS", "Run on this Dask cluster, which must see IN and OUT.")
@_option("--memory-limit SIZE", "The memory to plan for, such as 4GB.")
def resample(source: Source, out: Path, **options: Any) -> None:
    """Write a file's rows, and new rows that balance its classes."""
    from manifill.cli.resample import resample

    resample(source, out, Request(**options))


@app.command(epilog=_IN)
@_with_source
@_repeatable("--method NAME", "How to count factors, such as comp or pl; or all.", "asked")
@_option("--max-factors N", "The most that map, vss, bic, abic and cd try.", type=int)
@_seed(0)
def conformance(source: Source, **options: Any) -> None:
    """Test whether the rows lie near a low-dimensional manifold."""
    from manifill.cli.conformance import conformance

    conformance(source, **options)


@app.command(epilog=_IN)
@_with_source
@_option("--report FILE.html", "Also write a self-contained page with pictures.", type=_PATH)
@_repeatable("--sampler NAME", f"Any of {_SAMPLERS}", "sampler_names")
@_option(
    "--estimator NAME",
    "The classifier that judges: an SVM (rbf or linear), boosting, forest or logistic.",
    type=click.Choice(["rbf", "linear", "boosting", "forest", "logistic"]),
    default="rbf",
)
@_option(
    "--metric NAME",
    "What decides: a metric such as average_precision or f1, or recall=0.8, precision=0.5, "
    "alerts=0.01 or miss=50,false_alarm=1.",
    default="balanced_accuracy",
)
@_option("--folds N", "One round of N folds.", "cv", type=click.IntRange(1))
@_option("--group COLUMN", "Rows that share its value stay in the same fold.")
@_option("--time COLUMN", "Test on rows that are later than those trained on.")
@_option("--max-minority N", "Train on at most N rows of the rare class.", type=click.IntRange(1))
@_seed(0)
def compare(source: Source, seed: int, **options: Any) -> None:
    """Measure whether oversampling helps, and with which sampler."""
    from manifill.cli.compare import compare

    compare(source, random_state=seed, **options)


@app.command(epilog=_IN)
@_with_source
@click.argument("out", metavar="MODEL", type=_PATH)
@_option(
    "--decide RULE",
    "What the threshold is for: a metric such as f1, or recall=0.8, precision=0.5, alerts=0.01 "
    "or miss=50,false_alarm=1.",
    default="balanced_accuracy",
)
@_option("--group COLUMN", "Rows that share its value are held out together.")
@_option("--time COLUMN", "Hold out rows that are later than those trained on.")
@_option("--report FILE.html", "Also write a self-contained page with pictures.", type=_PATH)
@_seed(0)
def fit(source: Source, **options: Any) -> None:
    """Fit a model for the rare class, say how good it is, and save it."""
    from manifill.cli.model import fit

    fit(source, **options)


@app.command(epilog=f"{_IN} OUT is .csv or .tsv (also .gz), .parquet or .xlsx.")
@click.argument("model", type=_PATH)
@click.argument("path", metavar="IN", type=_PATH)
@click.argument("out", type=_PATH)
@_with_file_options
def predict(model: Path, path: Path, out: Path, **options: Any) -> None:
    """Write a file's rows with a model's predictions and probabilities."""
    prepare_arrow()
    from manifill.cli.model import predict

    with rereadable(path) as path:
        predict(model, path, out, **options)
