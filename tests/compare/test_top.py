"""`top --stdio` beside perf 7.2's, on a program whose functions take very unequal shares."""
import re

import pytest

from support import live
from support.peers import newest_perf

SOURCE = """
SPINNER(mostly) SPINNER(seldom)
int main(void) { puts("ready"); fflush(stdout); for (;;) { mostly(8); seldom(2); } }"""
ROW = r"(?m)^ +\d+\.\d\d% .*"
# Figures, and the padding that follows from the longest name that any sample has had.
VARYING = {r"[ \d]{8} irqs": "N irqs", r"[ \d]\d\.\d+%": "N%", r"%[ \d]{14}  ": "% N  ",
           r"drop: \d+/\d+": "drop: N", r"(?m)(?<=[a-z]) +(?=\[\.\]|$)": ""}


def first_update(top, functions):
    """The first with these functions on top, as far as their rows, and without what varies."""
    text = ""
    for line in top.stdout:
        text = line if "PerfTop:" in line else text + line
        if "--\n\n" in text and [row.split()[-1] for row in re.findall(ROW, text)] == functions:
            for pattern, form in VARYING.items():
                text = re.sub(pattern, form, text)
            return text
    pytest.fail(f"it ended with: {text}")


@pytest.mark.parametrize("options", [
    "-p {pid}", "-t {pid} -c 1000000", "-p {pid} -F 500 -n -s comm,sym -z", "-a", "-C 0,1", "-C 0"])
def test_an_update(lab, options):
    """On whole CPUs anything may be on top, so there it is the heading alone."""
    live.need_recording(*options.split())
    live.build(lab, "app", SOURCE)
    with live.Background(lab, "./app") as app:
        assert app.stdout.readline() == "ready\n"
        words = f"top --stdio -e cpu-clock -d 1 -E 5 {options.format(pid=app.pid)}"
        updates = []
        for program in "$PERFSYM", newest_perf():
            with live.Background(lab, f"timeout 30 {program} {words}") as top:
                updates.append(first_update(top, ["mostly", "seldom"] * ("pid" in options)))
    assert updates[0] == updates[1]
