"""A plugin that keeps CI from passing by skipping.

When `CI` is set, a skip is a failure, unless its reason is the GPU or the shared folder is absent
as a whole.
"""

import os

import pytest

from tests.shared import FOLDER


def pytest_report_header():
    return f"shared data: {FOLDER}{'' if FOLDER.is_dir() else ' (absent)'}"


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _judged((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _judged((yield))


def _judged(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        *_, reason = report.longrepr
        lacks_data = "DPRIME_TEST_DATA" in reason and not FOLDER.is_dir()
        if "GPU" not in reason and not lacks_data:
            report.outcome, report.longrepr = "failed", f"CI may not skip this. {reason}"
    return report
