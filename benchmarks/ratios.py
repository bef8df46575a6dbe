"""The table of ratios, for the terminal and for docs/performance.md."""

import re
from pathlib import Path
from typing import NamedTuple

from races import OURS, TIMES

DOCS = Path(__file__).parents[1] / "docs"
TABLE_IN_PAGE = re.compile(r"^\| work \| manifill, ms .*?\n(?!\|)", re.DOTALL | re.MULTILINE)


class Ratio(NamedTuple):
    title: str
    seconds: float
    peer: str
    peer_seconds: float

    @property
    def value(self):
        return self.peer_seconds / self.seconds


def measured_ratios():
    """For each race that we and a peer ran, our best time beside the fastest peer's."""
    ratios = []
    for title, times in TIMES.items():
        if OURS in times and (peers := times.keys() - {OURS}):
            peer = min(peers, key=times.get)
            ratios.append(Ratio(title, times[OURS], peer, times[peer]))
    return ratios


def _milliseconds(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def table(ratios):
    lines = ["| work | manifill, ms | fastest peer | its ms | ratio |", "|---|--:|---|--:|--:|"]
    for ratio in ratios:
        ours, theirs = _milliseconds(ratio.seconds), _milliseconds(ratio.peer_seconds)
        lines.append(f"| {ratio.title} | {ours} | {ratio.peer} | {theirs} | {ratio.value:.1f}x |")
    return "\n".join(lines) + "\n"


def publish(ratios):
    page = DOCS / "performance.md"
    page.write_text(TABLE_IN_PAGE.sub(lambda _: table(ratios), page.read_text("utf-8")), "utf-8")
