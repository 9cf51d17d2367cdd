"""A plugin that fails a test which leaves its thread under another scheduling policy.

Every later thread and server would inherit the policy. At real-time priority they starve the
other tests, and a program that spins while it waits for its own threads never ends.
"""

import os

import pytest

if hasattr(os, "sched_getscheduler"):
    POLICY, PRIORITY = os.sched_getscheduler(0), os.sched_getparam(0)

    @pytest.fixture(autouse=True)
    def same_scheduling():
        yield
        if os.sched_getscheduler(0) != POLICY:
            os.sched_setscheduler(0, POLICY, PRIORITY)
            pytest.fail("A library changed this thread's scheduling. Call it in its own thread.")
