"""Marks for tests of what only some systems have."""

import os
import sys

import pytest

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
only_on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
not_on_windows = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
