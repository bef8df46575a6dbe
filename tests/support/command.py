"""Running the command in this process, and a small file of customers to run it on."""

import csv
import io
import os
from contextlib import redirect_stderr, redirect_stdout
from datetime import date
from typing import NamedTuple

import pytest

from manifill.cli import main
from manifill.cli.source import Source
from manifill.cli.table import read_table

HEADER = ["id", "postcode", "city", "joined", "income", "visits", "member", "class"]
CUSTOMERS = [
    [9007199254740993, "01234", "Köln", date(2024, 1, 5), 1234.5, 3, True, "EU"],
    [2, "10115", "New York", date(2024, 2, 17), 2200.25, 4, False, "EU"],
    [3, "20095", "NA", date(2023, 12, 1), 15000.75, 1200, True, "EU"],
    [4, "01234", "Paris", date(2024, 3, 3), -980.5, 0, False, "EU"],
    [5, "80331", "Köln", date(2024, 4, 25), 3100.125, 7, False, "EU"],
    [6, "10115", "Rome, IT", date(2024, 5, 6), 0.5, 2, True, "EU"],
    [7, "10115", "Paris", date(2024, 5, 9), 17.5, 2, True, "EU"],
    [8, "00501", "NA", date(2024, 6, 30), 4100.5, 9, True, "NA"],
    [9, "80331", "Köln", date(2024, 7, 8), 5200.75, 11, False, "NA"],
    [10, "01234", "New York", date(2024, 8, 19), 6100.25, 5, True, "NA"],
]


def customers_text(separator=",", quoting=csv.QUOTE_MINIMAL, **spellings):
    """The customers as CSV; a keyword names a column and gives the function that spells it."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerow(HEADER)
    for row in CUSTOMERS:
        writer.writerow(spellings.get(name, str)(v) for name, v in zip(HEADER, row, strict=True))
    return text.getvalue()


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def values(path, target="class", **options):
    """Each row's features and label, as the command reads them."""
    table = read_table(Source(path, target, **options))
    columns = (column.to_pylist() for column in (*table.X.columns, table.y))
    return list(map(list, zip(*columns, strict=True)))


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return Outcome(stop.code, out.getvalue(), err.getvalue())
    raise AssertionError("main did not exit")


def succeed(*arguments):
    outcome = run(*arguments)
    assert outcome.code == 0, outcome.err
    return outcome


def succeed_unheard(*arguments):
    """Both streams are a pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    with (
        open(writer, "w") as pipe,
        redirect_stdout(pipe),
        redirect_stderr(pipe),
        pytest.raises(SystemExit) as stop,
    ):
        main([str(argument) for argument in arguments])
    assert stop.value.code == 0


def fail(*arguments):
    """The message of a command that must fail."""
    outcome = run(*arguments)
    assert outcome.code == 1
    assert [line[:7] for line in outcome.err.splitlines()].count("Error: ") == 1
    return outcome.err
