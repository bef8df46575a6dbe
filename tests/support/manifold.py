"""For the manifold samplers' tests: cpp/infra/random.hpp's numbers, plain units, and forking."""

import multiprocessing
import sys
import warnings

import numpy as np

from manifill import _core
from manifill.samplers.machinery.units import StandardUnits


def scramble(bits):
    """`derive` scrambles its key plus one step of the golden ratio."""
    return _core.derive((bits - 0x9E3779B97F4A7C15) % 2**64, 0)


def row_uniforms(row_key, count):
    return [_core.derive(row_key, counter) / 2**64 for counter in range(count)]


def cell_uniforms(row_key, count):
    bits = np.arange(count, dtype=np.uint32) * np.uint32(0x9E3779B9) + np.uint32(row_key % 2**32)
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B) ^ np.uint32(row_key >> 32)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return ((bits ^ bits >> 16).view(np.int32) + 0.5) / 2**32 + 0.5


def plain_units(width, low=-np.inf, high=np.inf, approach=1.0):
    ones = np.ones(width)
    return StandardUnits(0 * ones, ones, low * ones, high * ones, ones, approach * ones)


def rows_of(model, draw, dtype=np.float64):
    out = np.empty((len(draw.seeds), len(model.units.scale)), dtype)
    model.draw(draw, out)
    return out


def holds_in_forked_child(check):
    """False also if the child hangs."""
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not check()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside threads
        child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0
