"""Holding what was read from text in less room than its text took."""

import math
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from manifill.cli.file import Column, chained, is_number
from manifill.cli.spelling import only

_INTEGERS = pa.int8(), pa.int16(), pa.int32(), pa.int64()
_CODES = pa.dictionary(pa.int32(), pa.string())
_HEADROOM = 16  # new values may lie beyond the old, and would be clipped to their type


def narrowed(values: Column, least_bits: int = 16) -> Column:
    """Whole numbers in a narrow type, words as codes, and NaN for a gap among floats."""
    if values.type == pa.float64():
        return values.fill_null(math.nan) if values.null_count else values
    if values.type == pa.string():
        coded = pc.dictionary_encode(values).combine_chunks()
        is_repetitive = 2 * len(coded.dictionary) < len(coded)
        return pa.chunked_array([_with_narrow_codes(coded)]) if is_repetitive else values
    if values.type != pa.int64():
        return values
    ends = [abs(end or 0) for end in pc.min_max(values).as_py().values()]
    return values.cast(_type_for(_HEADROOM * max(ends), least_bits), safe=False)


def joined(pieces: list[Column]) -> Column:
    """One column. Numbers and codes go into one chunk, which the samplers read without a copy."""
    kinds = {piece.type for piece in pieces}
    if all(map(pa.types.is_integer, kinds)):
        kind = max(kinds, key=lambda kind: kind.bit_width)
    elif pa.types.is_dictionary(pieces[0].type):
        whole = chained([at.cast(_CODES) for at in pieces]).combine_chunks()
        return pa.chunked_array([_with_narrow_codes(whole)])
    else:
        kind = pieces[0].type
    column = chained([at.cast(kind) for at in pieces])
    return pa.chunked_array([column.combine_chunks()]) if is_number(kind) else column


def widened(table: pa.Table, names: Collection[str]) -> pa.Table:
    """Undo `narrowed` for these columns."""
    pairs = zip(table.column_names, table.columns, strict=True)
    return pa.table({name: _wide(column) if name in names else column for name, column in pairs})


def _wide(values: Column) -> Column:
    if values.type == pa.float64():
        has_gaps = np.isnan(values.to_numpy()).any()  # Arrow is slow to ask, for many columns.
        return only(values, pc.invert(pc.is_nan(values))) if has_gaps else values
    if pa.types.is_dictionary(values.type):
        return values.cast(pa.string())
    return values.cast(pa.int64()) if pa.types.is_integer(values.type) else values


def _with_narrow_codes(words: Column) -> Column:
    return words.cast(pa.dictionary(_type_for(len(words.dictionary), 8), pa.string()))


def _type_for(greatest: int, least_bits: int) -> pa.DataType:
    fitting = (at for at in _INTEGERS if least_bits <= at.bit_width > greatest.bit_length())
    return next(fitting, pa.int64())
