"""With --strict-skips, a test that is skipped fails, unless tests/allowed-skips.txt has it."""
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

ALLOWED = Path(__file__).resolve().parent.parent / "allowed-skips.txt"


def is_allowed(test, reason):
    lines = [line.split("|") for line in ALLOWED.read_text().splitlines()
             if line and not line.startswith("#")]
    return any(fnmatchcase(test, f"*{pattern.strip()}") and reason.startswith(start.strip())
               for pattern, start in lines)


def judge(report):
    if not report.skipped:
        return
    reason = getattr(report, "wasxfail", None)
    if reason is None:
        reason = report.longrepr[2].removeprefix("Skipped: ")
    if not is_allowed(report.nodeid, reason):
        vars(report).pop("wasxfail", None)
        report.outcome = "failed"
        report.longrepr = f"skipped for a reason that is not in {ALLOWED.name}: {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    judge((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    judge((yield).get_result())
