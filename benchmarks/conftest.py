"""Options of a benchmark run, and its closing table."""

from ratios import measured_ratios, publish, table

REAL_TABLES = ("bench_real", "bench_under_sampling")  # these lead the table


def pytest_addoption(parser):
    parser.addoption("--survey", action="store_true", help="race on many other inputs instead")
    parser.addoption("--publish", action="store_true", help="rewrite docs/performance.md's table")


def pytest_collection_modifyitems(config, items):
    def is_survey(item):
        race = getattr(item, "callspec", None) and item.callspec.params.get("race")
        return bool(race and race.survey)

    items[:] = [item for item in items if is_survey(item) == config.getoption("--survey")]
    items.sort(key=lambda item: item.path.stem not in REAL_TABLES)


def pytest_terminal_summary(terminalreporter, config):
    ratios = measured_ratios()
    terminalreporter.write(table(ratios))
    if config.getoption("--publish"):
        publish(ratios)
