"""Opening a file in whichever format it has."""

import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from manifill.cli import console, header, parquet, sheets
from manifill.cli.delimited import Dialect, open_delimited, open_text
from manifill.cli.file import File, Loader, in_order
from manifill.cli.memory import memory_bytes
from manifill.cli.source import Source
from manifill.cli.startup import sparing_imports

_NOT_READ = {
    ".dta": "Stata",
    **dict.fromkeys([".sav", ".zsav", ".por"], "SPSS"),
    **dict.fromkeys([".sas7bdat", ".xpt"], "SAS"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "R"),
}
_ARFF_ATTRIBUTE = r"""(?im)^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\{|string)?"""
_JSON_BLOCK_BYTES = 1 << 22


def open_file(source: Source) -> File:
    with console.step(source.reading):
        return _open(source)


def _open(source: Source) -> File:
    source.path.stat()  # One message for a missing file, whichever library would open it.
    suffix = source.path.suffix.lower()
    if suffix in _NOT_READ:
        raise ValueError(f"{_NOT_READ[suffix]} files are not read. Export one as CSV or Parquet.")
    if parquet.is_parquet(source.path):
        return parquet.open_parquet(source.path)
    if suffix in sheets.SUFFIXES:
        return sheets.open_sheet(source)
    try:
        if suffix in (".feather", ".arrow", ".ipc"):
            with source.path.open("rb") as stream:
                return File.of(pa.ipc.open_file(stream).read_all())
        return _open_text(source)
    except pa.ArrowException as error:
        raise ValueError(f"Cannot read {source.path}: {error}") from error


def _open_text(source: Source) -> File:
    with open_text(source) as text:
        lines = list(islice(text, 2 * header.ROWS_SEARCHED))
        start = next((line for line in lines if not re.match(r"\ufeff?\s*(%|#|$)", line)), "%")
        if re.match(r'\ufeff?\s*\{\s*"', start):
            return _open_json_lines(source)
        for pattern, read in (
            (r"(?i:@relation)\s", _read_arff),
            (r"[-+]?[\d.]+\s+(qid:\d+\s+)?\d+:[-+.\deE]+\s+(\d+:|#|$)", _read_libsvm),
        ):
            if re.match(pattern, start.lstrip("\ufeff ")):
                return read("".join([*lines, text.read()]).removeprefix("\ufeff"), source)
    return open_delimited(source, lines)


def _read_arff(text: str, source: Source) -> File:
    """Also KEEL's dialect. SciPy's reader fails on that, on strings and on all but ASCII."""
    top, *rest = re.split(r"(?im)^\s*@data\b", text, maxsplit=1)
    body = re.sub(r"(?m)^[ \t]*%.*", "", "".join(rest))
    attributes = {"".join(name): kind for *name, kind in re.findall(_ARFF_ATTRIBUTE, top)}
    if not attributes or body.lstrip().startswith("{"):
        raise ValueError(f"Cannot read {source.path}: it has sparse rows, or no @attribute.")
    quote = "'" if re.search(r"(?m)(^|,) *'", body) else '"'
    dialect = Dialect(",", len(attributes), dict(enumerate(attributes)), True, quote, "\\")
    cells = dialect.split(f"{body}\n".encode())
    gaps = pa.array(["?", "<null>"])
    cells = pa.table([pc.if_else(pc.is_in(at, gaps), None, at) for at in cells], list(attributes))
    words = {name for name, kind in attributes.items() if kind}
    return File.of(cells, cells.column_names, categorical=words, decimal=".")


def _open_json_lines(source: Source) -> File:
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    def parse(block: bytes, schema: pa.Schema | None) -> pa.Table:
        options = ReadOptions(use_threads=False, block_size=len(block) + 1)
        return read_json(pa.BufferReader(block), options, ParseOptions(explicit_schema=schema))

    def loaders(schema: pa.Schema | None) -> Iterator[Loader]:
        with open_text(source) as text:
            while block := (text.read(_JSON_BLOCK_BYTES) + text.readline()).lstrip("\ufeff\r\n "):
                yield partial(parse, block.encode(), schema)

    schema, dates = pa.schema([]), set()
    for cells in in_order(loaders(None)):
        # Arrow turns text into timestamps, and its spelling would be lost.
        dates |= {field.name for field in cells.schema if pa.types.is_timestamp(field.type)}
        fields = [at.with_type(pa.string()) if at.name in dates else at for at in cells.schema]
        schema = pa.unify_schemas([schema, pa.schema(fields)], promote_options="permissive")
    return File(schema, partial(loaders, schema), dates)


def _read_libsvm(text: str, source: Source) -> File:
    """The format has no names: features go by their numbers, and the labels by --target."""
    with sparing_imports():
        from sklearn.datasets import load_svmlight_file
    X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    if 8 * X.shape[0] * X.shape[1] > memory_bytes(None) / 2:
        raise ValueError(f"{source.path} is too wide for a table. Resample it in Python, sparse.")
    columns = {str(at): values for at, values in enumerate(X.toarray("F").T) if at or values.any()}
    labels = y.astype(np.int64) if (y % 1 == 0).all() else y
    return File.of(pa.table([labels, *columns.values()], [source.target, *columns]))
