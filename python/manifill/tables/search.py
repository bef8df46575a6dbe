"""Exact searches among rows that `neighbors.search` cannot take as they are."""

from typing import Any

import numpy as np

from manifill import _core
from manifill._types import Floats, Indices
from manifill.neighbors import search
from manifill.tables.levels import Codes, encode
from manifill.tables.table import Rows

# Smaller searches are done before a shortlist could be drawn up.
_FEWEST_CELLS_TO_SHORTLIST = 1 << 24
_MOST_INDICATOR_COLUMNS = 64
_SPARE_CANDIDATES = 2
_ROUNDING_MARGIN = 1e-6  # indicator values are rounded to float32


def search_mixed(
    rows: Rows, k: int, queries: Rows | None, mismatch: float, n_jobs: int | None
) -> tuple[Floats, Indices]:
    """Search dense rows that have codes or gaps."""
    asked = rows if queries is None else queries
    shortlisted, floors = np.empty((len(asked), 0), np.int64), np.zeros(len(asked))
    row_codes, query_codes, n_unseen = rows.codes, asked.codes, rows.codes.shape[1]
    if rows.numbers.size * len(asked) >= _FEWEST_CELLS_TO_SHORTLIST:
        codes = rows.codes if queries is None else np.concatenate([rows.codes, queries.codes])
        unseen, indicators = _indicators(codes, mismatch, rows.numbers.dtype)
        shortlisted, floors = _shortlist(rows, k + _SPARE_CANDIDATES, queries, indicators, n_jobs)
        order, n_unseen = np.argsort(~unseen, kind="stable"), int(unseen.sum())
        row_codes, query_codes = row_codes[:, order], query_codes[:, order]
    return _core.nearest_mixed(
        rows.numbers,
        row_codes,
        asked.numbers,
        query_codes,
        mismatch,
        queries is None,
        k,
        shortlisted,
        floors,
        n_unseen,
        n_jobs,
    )


def search_sparse(
    rows: Rows, k: int, queries: Rows | None, mismatch: float, n_jobs: int | None
) -> tuple[Floats, Indices]:
    """Search canonical CSR rows, with or without codes."""
    matrices = [rows.numbers] if queries is None else [rows.numbers, queries.numbers]
    columns, width = [matrix.indices for matrix in matrices], rows.numbers.shape[1]
    if width > sum(map(len, columns)):  # the search's index has an entry for every column
        used, renumbered = np.unique(np.concatenate(columns), return_inverse=True)
        columns, width = np.split(renumbered, [len(columns[0])]), len(used)
    parts: list[Any] = [
        (matrix.data, at, matrix.indptr, width)
        for matrix, at in zip(matrices, columns, strict=False)
    ]
    asked, query_codes = (None, rows.codes) if queries is None else (parts[1], queries.codes)
    return _core.nearest_sparse(parts[0], rows.codes, asked, query_codes, mismatch, k, n_jobs)


def _indicators(codes: Codes, mismatch: float, dtype: np.dtype[Any]) -> tuple[Any, Floats]:
    """Which columns have too many levels, and the others as points `mismatch` apart."""
    coded = [encode(column) for column in codes.T]
    sizes = np.array([len(levels) for _, levels in coded], int)
    widths = np.where(sizes > 2, sizes, 1)
    by_width = np.argsort(widths, kind="stable")
    unseen = np.empty(len(coded), bool)
    unseen[by_width] = widths[by_width].cumsum() > _MOST_INDICATOR_COLUMNS
    points, first = np.zeros((len(codes), widths[~unseen].sum()), dtype), 0
    for column in np.flatnonzero(~unseen):
        if widths[column] == 1:
            points[:, first] = coded[column][0] * mismatch
        else:
            points[np.arange(len(codes)), first + coded[column][0]] = mismatch / np.sqrt(2)
        first += widths[column]
    return unseen, points


def _shortlist(
    rows: Rows, length: int, queries: Rows | None, indicators: Floats, n_jobs: int | None
) -> tuple[Indices, Floats]:
    """For queries without gaps: the nearest rows without gaps, and how near any other can be."""
    complete, points = _complete_points(rows.numbers, indicators[: len(rows)], n_jobs)
    asking, asked = complete, None
    if queries is not None:
        asking, asked = _complete_points(queries.numbers, indicators[len(rows) :], n_jobs)
    n_queries = len(rows if queries is None else queries)
    shortlisted, floors = np.full((n_queries, length), -1), np.zeros(n_queries)
    if length < len(complete) and len(asking):
        distances, found = search(points, length, asked, n_jobs)
        shortlisted[asking], floors[asking] = complete[found], distances[:, -1]
    return shortlisted, floors * (1 - _ROUNDING_MARGIN)


def _complete_points(
    numbers: Floats, indicators: Floats, n_jobs: int | None
) -> tuple[Indices, Floats]:
    points = np.hstack([numbers, indicators]) if indicators.size else numbers
    if not _core.scan_blocks([numbers], n_jobs)[0]:
        return np.arange(len(points)), points
    complete = np.flatnonzero(~np.isnan(numbers).any(axis=1))
    return complete, points[complete]
