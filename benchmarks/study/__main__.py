"""Repeats the 2016 study of Bellinger, Drummond and Japkowicz, and fills in docs/evaluation.md.

    python benchmarks/study DATA_FOLDER SCORES_FOLDER

Raw scores are kept in SCORES_FOLDER, a file for each data set. Only missing ones are computed.
"""

import argparse
import re
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for protocol.py

from analysis import tables
from trials import run_missing

DOCS = Path(__file__).parents[2] / "docs"


def fill_in(page, contents):
    """Replace what stands between each <!-- name --> and the next <!-- end -->."""
    text = page.read_text(encoding="utf-8")
    slot = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    text = slot.sub(
        lambda found: f"<!-- {found[1]} -->\n\n{contents[found[1]]}\n\n<!-- end -->", text
    )
    page.write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds uci/ and highdim/, each with an index.csv")
    parser.add_argument("scores", type=Path, help="where to keep the raw scores")
    parser.add_argument("--only", nargs="+", metavar="SET", help="score these sets, and stop")
    arguments = parser.parse_args()
    run_missing(arguments.data, arguments.scores, arguments.only)
    if not arguments.only:
        fill_in(DOCS / "evaluation.md", tables(arguments.scores))


main()
