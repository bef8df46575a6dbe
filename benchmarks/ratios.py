"""The table and chart of ratios, for the terminal and for docs/performance.md."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from races import OURS

DOCS = Path(__file__).parents[1] / "docs"
TABLE_IN_PAGE = re.compile(r"^\| work \| manifill, ms .*?\n(?!\|)", re.DOTALL | re.MULTILINE)


class Ratio(NamedTuple):
    title: str
    seconds: float
    limit: float
    peer: str
    peer_seconds: float
    goal: float

    @property
    def value(self):
        return self.peer_seconds / self.seconds


def ratios_of(results):
    """For each race that we and a peer ran, our best time beside the fastest peer's."""
    times, facts = defaultdict(dict), defaultdict(dict)
    for result in filter(None, results):
        times[result.group][result.extra_info["runner"]] = result.stats.min
        facts[result.group] |= result.extra_info
    ratios = []
    for title, peers in times.items():
        ours = peers.pop(OURS, None)
        if ours and peers:
            peer = min(peers, key=peers.get)
            limit, goal = facts[title]["limit"], facts[title]["goal"]
            ratios.append(Ratio(title, ours, limit, peer, peers[peer], goal))
    return ratios


def _milliseconds(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def table(ratios):
    lines = [
        "| work | manifill, ms | limit, ms | fastest peer | its ms | ratio | goal |",
        "|---|--:|--:|---|--:|--:|--:|",
    ]
    for ratio in ratios:
        ours, theirs = _milliseconds(ratio.seconds), _milliseconds(ratio.peer_seconds)
        goal = f"{ratio.goal:g}x" + " (missed)" * (ratio.value < ratio.goal)
        limit = _milliseconds(ratio.limit) if ratio.limit > ratio.seconds / 100 else ""
        cells = [ratio.title, ours, limit, ratio.peer, theirs, f"{ratio.value:.1f}x", goal]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def publish(ratios):
    page = DOCS / "performance.md"
    page.write_text(TABLE_IN_PAGE.sub(lambda _: table(ratios), page.read_text("utf-8")), "utf-8")
    _chart(ratios).savefig(DOCS / "images/ratios.png", dpi=90)


def _chart(ratios):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 1 + 0.19 * len(ratios)), layout="constrained")
    ax = figure.subplots()
    places = range(len(ratios))
    ax.barh(places, [ratio.value - 1 for ratio in ratios], left=1, label="measured")
    ax.plot([ratio.goal for ratio in ratios], places, "k|", markersize=10, label="goal")
    ax.set_yticks(places, [ratio.title for ratio in ratios], fontsize=8)
    ax.set(xscale="log", xlabel="times as fast as the fastest peer", ylim=(len(ratios), -1))
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100, 200]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.grid(axis="x", alpha=0.3)
    ax.legend(loc="upper right")
    return figure
