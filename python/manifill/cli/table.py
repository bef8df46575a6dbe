"""A file as features and a target, and the way back to the file's own spelling."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from manifill import _names
from manifill._types import Indices
from manifill.cli import console, spelling
from manifill.cli.reading import Grid, frame_of, read_grid
from manifill.cli.source import Source

_ROW_LABELS = re.compile(r"|Unnamed: 0|__index_level_\d+__|__null_dask_index__")
_CLASSES_ALWAYS_BELIEVED = 20
_TOTAL = re.compile(r"(grand )?(total|sum)s?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    grid: Grid
    X: pl.DataFrame
    y: pl.Series
    decimal: str | None

    def rows(
        self, X: pl.DataFrame, y: pl.Series, origins: Indices, n_kept: int, *, as_text: bool
    ) -> pl.DataFrame:
        """A sampler's result in the file's columns; its first `n_kept` rows are input rows.

        With `as_text`, what was read from text goes back to the spelling that it had.
        """
        cells, made = self.grid.cells, X.hstack([y.alias(self.y.name)]).slice(n_kept)
        read = {column.name: column for column in (*self.X.get_columns(), self.y)}
        kept, new = [], []
        for column in cells.get_columns():
            values = read.get(column.name)
            if values is None:
                new.append(column.gather(origins[n_kept:]))
            elif values.dtype == pl.String or (as_text and values.dtype != column.dtype):
                new.append(self._respell(made.get_column(column.name), values, column))
            else:
                column = values
                new.append(made.get_column(column.name))
            kept.append(column)
        old = frame_of(kept)
        return pl.concat([old if n_kept == len(old) else old[origins[:n_kept]], frame_of(new)])

    def _respell(self, made: pl.Series, values: pl.Series, cells: pl.Series) -> pl.Series:
        if values.dtype.is_numeric() and made.name != self.y.name:
            text = made.cast(pl.String)
            return text.str.replace(".", ",", literal=True) if self.decimal == "," else text
        # Words, dates and truth values are never new: each takes its first spelling in the file.
        first = values.is_first_distinct() & values.is_not_null()
        return made.replace_strict(
            values.filter(first), cells.filter(first), default=None, return_dtype=cells.dtype
        )


def read_table(source: Source) -> Table:
    with console.step(f"Reading {source.path}"):
        table = _interpret(read_grid(source), source)
    describe(table, len(table.y))
    return table


def column_roles(
    source: Source, columns: list[str], usable: list[str]
) -> tuple[str, list[str], set[str]]:
    """The target, the features among the `usable` columns, and the columns declared categorical."""
    target = _names.find(source.target, columns, "column")
    categorical = {_names.find(name, columns, "column") for name in source.categorical}
    ignored = {_names.find(name, columns, "column") for name in source.ignore} | {target}
    features = [name for name in usable if name not in ignored]
    if not features:
        raise ValueError(f"{source.path} has no column of features beside {target!r}.")
    return target, features, categorical


def _interpret(grid: Grid, source: Source) -> Table:
    by_name = {column.name: column for column in grid.cells.get_columns()}
    usable = [name for name, of in by_name.items() if of.count() and can_be_feature(name, of.dtype)]
    target, names, categorical = column_roles(source, list(by_name), usable)
    _check_no_total(grid.cells)
    untyped, features = set(grid.untyped), [by_name[name] for name in names]
    y = by_name[target]
    if target in untyped:
        y = read_labels(y, categorical)
    check_labels(y)
    _warn_of_alike_labels(y)
    spelt = untyped - categorical
    texts = [column for column in features if column.name in spelt]
    decimal = source.decimal or grid.decimal or spelling.decimal_mark(texts, grid.separator)
    speller = spelling.Speller(decimal, grid.separator, source.date_format)

    def read(column: pl.Series) -> pl.Series:
        if column.name in categorical:
            return spelling.as_words(column)
        return speller.read(column) if column.name in spelt else column

    X = frame_of(map(read, features))
    if source.decimal is None:
        floats = {name for name, dtype in X.schema.items() if dtype.is_float()}
        spelling.check_not_codes([column for column in texts if column.name in floats])
    return Table(grid, X, y, speller.decimal)


def read_labels(cells: pl.Series, categorical: set[str]) -> pl.Series:
    return spelling.as_words(cells) if cells.name in categorical else spelling.as_labels(cells)


def can_be_feature(name: str, dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or dtype == pl.Binary or _ROW_LABELS.fullmatch(name))


def _check_no_total(cells: pl.DataFrame) -> None:
    first = cells.to_series()
    last = first[-1]
    if isinstance(last, str) and _TOTAL.fullmatch(last.strip()) and (first == last).sum() == 1:
        raise ValueError(f"The last row starts with {last!r}, so it is not data. Remove it.")


def check_labels(
    y: pl.Series, first_row: int = 1, believed: int = _CLASSES_ALWAYS_BELIEVED
) -> None:
    missing = (y.fill_nan(None) if y.dtype.is_float() else y).is_null()
    if missing.any():
        row = first_row + missing.arg_true()[0]
        raise ValueError(
            f"The target {y.name!r} is empty in data row {row:,} (rows "
            f"like it: {missing.sum():,}). Give each row a class, or remove it."
        )
    if y.n_unique() > max(len(y) // 2, believed):
        raise ValueError(
            f"The target {y.name!r} has {y.n_unique():,} different values in {len(y):,} rows. "
            "It must hold classes, not measurements or identifiers."
        )


def _warn_of_alike_labels(y: pl.Series) -> None:
    if y.dtype == pl.String:
        labels = y.unique().sort()
        plain = labels.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
        if alike := labels.filter(plain.is_duplicated()).to_list():
            console.tell(f"Warning: these count as different classes: {_names.listing(alike)}.")


def describe(table: Table, n_rows: int) -> None:
    """Say how the columns were understood, so that no reading is silent."""
    schema = table.X.schema
    dates = [name for name, dtype in schema.items() if dtype.is_temporal()]
    numeric = {name for name, dtype in schema.items() if dtype.is_numeric()}
    words = [name for name in schema if name not in numeric and name not in dates]
    unused = [name for name in table.grid.cells.columns if name not in schema]
    unused.remove(table.y.name)
    console.show(f"Read {n_rows:,} rows and {len(schema):,} feature{'s' * (len(schema) > 1)}.")
    groups: dict[str, Sequence[str]] = {"Categories": words, "Dates": dates, "Not used": unused}
    for title, columns in groups.items():
        if columns:
            console.show(f"{title}: {_names.listing(columns)}.")
