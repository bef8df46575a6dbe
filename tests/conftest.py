import signal
import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from manifill import _core, _progress

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
# A shell starts background jobs with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """The wheels are tested without torch, which would be most of the download."""
    try:
        return (yield)
    except (ImportError, AssertionError) as error:  # The second holds a command's message.
        if "needs torch" in str(error) and not find_spec("torch"):
            pytest.skip("needs torch")
        raise


@pytest.fixture(params=_core.supported_instruction_sets())
def instruction_set(request):
    """Run the test once for each instruction set that this processor has."""
    before = _core.active_instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(before)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and R's answers, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture
def shares(monkeypatch):
    """By title, the shares of work done that a notebook's bar could have shown."""
    told, reach = defaultdict(list), _progress._Work.reach

    def record(work, share, seconds):
        if all(outermost.is_shown for outermost in _progress._display().under_way[:1]):
            told[work.description].append(share)
        reach(work, share, seconds)

    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setattr(_progress._Work, "reach", record)
    return told
