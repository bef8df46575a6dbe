"""The commands and their options. Each imports its work when run, so that --help is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import manifill
from manifill.cli import console
from manifill.cli.source import Source
from manifill.samplers.names import NAMES

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


def _option(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **more)


_SAMPLERS = f"{', '.join(NAMES)}. Case and the ending 'Sampler' do not matter."
In = Annotated[
    Path,
    typer.Argument(metavar="IN", help="CSV or TSV (also .gz), xlsx, or a Parquet file or folder."),
]
Target = Annotated[str, typer.Option("--target", metavar="COLUMN", help="The column of classes.")]
Seed = Annotated[int | None, _option("N", "Makes the result repeatable.", min=0, max=2**32 - 1)]
Categorical = Annotated[
    list[str] | None, _option("COLUMN", "A column whose numbers are codes. Repeatable.")
]
Ignore = Annotated[
    list[str] | None, _option("COLUMN", "A column that is no feature, such as an id. Repeatable.")
]
Encoding = Annotated[str, _option("NAME", "A text file's encoding, such as cp1252.")]
DecimalMark = Annotated[
    Decimal | None, typer.Option(help="The decimal mark, where the file leaves it open.")
]
DateFormat = Annotated[
    str | None, _option("FORMAT", "How dates are written, such as %d/%m/%Y, where that is open.")
]
Sheet = Annotated[str | None, _option("NAME", "The workbook's sheet, where several would fit.")]


def _source(
    path: Path,
    target: str,
    categorical: list[str] | None,
    ignore: list[str] | None,
    encoding: str,
    decimal: Decimal | None,
    date_format: str | None,
    sheet: str | None,
) -> Source:
    mark = {None: None, Decimal.POINT: ".", Decimal.COMMA: ","}[decimal]
    return Source(path, target, categorical or (), ignore or (), encoding, mark, date_format, sheet)


def _show_version(asked: bool) -> None:
    if asked:
        console.show(f"manifill {manifill.__version__}")
        raise typer.Exit


@app.callback()
def _manifill(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Grow the rare class of an imbalanced data set."""


@app.command()
def demo(seed: Seed = 0) -> None:
    """See what balancing does for a rare handwritten digit."""
    from manifill.cli.demo import demo

    demo(seed)


@app.command()
def resample(
    path: In,
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT",
            help=".csv or .tsv (also .gz), .parquet, .xlsx, or a new folder for Parquet.",
        ),
    ],
    target: Target,
    sampler: Annotated[str, _option("NAME", f"One of {_SAMPLERS}")] = "auto",
    seed: Seed = None,
    strategy: Annotated[
        str | None,
        _option("RATIO|NAME", "The share of the largest class to reach, such as 0.5, or minority."),
    ] = None,
    rows: Annotated[
        list[str] | None, _option("CLASS=N", "The size that a class should reach. Repeatable.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A sampler's parameter. Repeatable."),
    ] = None,
    mark: Annotated[str | None, _option("COLUMN", "Add a column that is true in new rows.")] = None,
    scheduler: Annotated[
        str | None, _option("ADDRESS", "Run on this Dask cluster, which must see IN and OUT.")
    ] = None,
    memory_limit: Annotated[
        str | None, _option("SIZE", "The memory to plan for, such as 4GB, if IN is Parquet.")
    ] = None,
    categorical: Categorical = None,
    ignore: Ignore = None,
    encoding: Encoding = "utf-8",
    decimal: DecimalMark = None,
    date_format: DateFormat = None,
    sheet: Sheet = None,
) -> None:
    """Write a file's rows, and new rows that balance its classes."""
    from manifill.cli.request import Request
    from manifill.cli.resample import resample

    source = _source(path, target, categorical, ignore, encoding, decimal, date_format, sheet)
    request = Request(
        sampler, seed, settings or (), strategy, rows or (), mark, scheduler, memory_limit
    )
    resample(source, out, request)


@app.command()
def conformance(
    path: In,
    target: Target,
    method: Annotated[
        list[str] | None,
        _option("NAME", "How to count factors, such as comp or pl; or all. Repeatable."),
    ] = None,
    max_factors: Annotated[
        int | None, _option("N", "The most that map, vss, bic, abic and cd try.")
    ] = None,
    seed: Seed = 0,
    categorical: Categorical = None,
    ignore: Ignore = None,
    encoding: Encoding = "utf-8",
    decimal: DecimalMark = None,
    date_format: DateFormat = None,
    sheet: Sheet = None,
) -> None:
    """Test whether the rows lie near a low-dimensional manifold."""
    from manifill.cli.conformance import conformance

    source = _source(path, target, categorical, ignore, encoding, decimal, date_format, sheet)
    conformance(source, method or (), max_factors, seed)


@app.command()
def compare(
    path: In,
    target: Target,
    report: Annotated[
        Path | None, _option("FILE.html", "Also write a self-contained page with pictures.")
    ] = None,
    sampler: Annotated[list[str] | None, _option("NAME", f"Repeatable. Any of {_SAMPLERS}")] = None,
    estimator: Annotated[str, _option("rbf|linear", "The kernel of the SVM that judges.")] = "rbf",
    metric: Annotated[
        str, _option("NAME", "What decides, such as roc_auc, average_precision or f1.")
    ] = "balanced_accuracy",
    folds: Annotated[int | None, _option("N", "One round of N folds.", min=2)] = None,
    group: Annotated[
        str | None, _option("COLUMN", "Rows that share its value stay in the same fold.")
    ] = None,
    max_minority: Annotated[
        int | None, _option("N", "Train on at most N rows of the rare class.", min=1)
    ] = None,
    seed: Seed = 0,
    categorical: Categorical = None,
    ignore: Ignore = None,
    encoding: Encoding = "utf-8",
    decimal: DecimalMark = None,
    date_format: DateFormat = None,
    sheet: Sheet = None,
) -> None:
    """Measure whether oversampling helps, and with which sampler."""
    from manifill.cli.compare import compare

    source = _source(path, target, categorical, ignore, encoding, decimal, date_format, sheet)
    compare(
        source,
        sampler or (),
        group,
        report,
        estimator=estimator,
        metric=metric,
        cv=folds,
        max_minority=max_minority,
        random_state=seed,
    )
