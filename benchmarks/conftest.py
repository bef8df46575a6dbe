"""Options of a benchmark run, and its closing table."""

from ratios import publish, ratios_of, table


def pytest_addoption(parser):
    parser.addoption("--survey", action="store_true", help="race on many other inputs instead")
    parser.addoption("--publish", action="store_true", help="rewrite docs/performance.md's table")


def pytest_collection_modifyitems(config, items):
    def is_survey(item):
        race = getattr(item, "callspec", None) and item.callspec.params.get("race")
        return bool(race and race.survey)

    items[:] = [item for item in items if is_survey(item) == config.getoption("--survey")]


def pytest_benchmark_group_stats():
    return []  # The table of ratios replaces the plugin's table for each group.


def pytest_terminal_summary(terminalreporter, config):
    ratios = ratios_of(config._benchmarksession.benchmarks)
    terminalreporter.write(table(ratios))
    if config.getoption("--publish"):
        publish(ratios)
