"""Presses Ctrl-C during a call."""

import os
import signal
import threading
import time

import pytest

from manifill import _core

_SLOWDOWN = 20 if "ASAN_OPTIONS" in os.environ else 1


def assert_ctrl_c_stops(call):
    sent = []

    def interrupt():
        sent.append(time.process_time())
        signal.raise_signal(signal.SIGINT)

    timer = threading.Timer(0.4, interrupt)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
    # Processor time ignores a busy machine, but sums over the threads.
    assert time.process_time() - sent[0] < 0.2 * _core.thread_count(None) * _SLOWDOWN
