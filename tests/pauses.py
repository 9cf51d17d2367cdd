"""A plugin that keeps the garbage collector's pauses short.

A full collection stops every thread, the service's too, while it walks all that earlier tests
imported or left in caches. Late in a run that would take several seconds.
"""

import gc

import pytest


def set_survivors_aside():
    gc.collect()
    gc.freeze()


def pytest_collection_finish():
    set_survivors_aside()


@pytest.fixture(scope="module", autouse=True)
def short_pauses():
    yield
    set_survivors_aside()
