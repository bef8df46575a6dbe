"""Prints the table of ratios after a benchmark run."""

from collections import defaultdict

from races import OURS


def pytest_addoption(parser):
    parser.addoption("--survey", action="store_true", help="also race on many other inputs")


def pytest_collection_modifyitems(config, items):
    def is_survey(item):
        race = getattr(item, "callspec", None) and item.callspec.params.get("race")
        return bool(race and race.survey)

    if not config.getoption("--survey"):
        items[:] = [item for item in items if not is_survey(item)]


def pytest_benchmark_group_stats():
    return []  # The table of ratios replaces the plugin's table for each group.


def _milliseconds(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def pytest_terminal_summary(terminalreporter):
    times, goals = defaultdict(dict), {}
    for result in terminalreporter.config._benchmarksession.benchmarks:
        if result:
            times[result.group][result.extra_info["runner"]] = result.stats.min
            goals[result.group] = result.extra_info["goal"]
    write = terminalreporter.write_line
    write("| work | manifill, ms | fastest peer | its ms | ratio | goal |")
    write("|---|--:|---|--:|--:|--:|")
    for title, peers in times.items():
        ours = peers.pop(OURS, None)
        if ours and peers:
            peer = min(peers, key=peers.get)
            cells = [title, _milliseconds(ours), peer, _milliseconds(peers[peer])]
            write(f"| {' | '.join(cells)} | {peers[peer] / ours:.1f}x | {goals[title]:g}x |")
