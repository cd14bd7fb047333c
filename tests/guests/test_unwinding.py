"""`record --call-graph auto` on another architecture's kernel."""
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent / "support/changing_callers.c"


@pytest.mark.parametrize("options", ["", "-a -z"])
def test_stacks_beyond_the_copy_on_arm64(lab, guest, options):
    lab.run("aarch64-linux-gnu-gcc", "-O2", "-fomit-frame-pointer", "-o", "app", SOURCE)
    guest(lab, "arm64", f"""
        cp app /tmp; cd /tmp
        perfsym record {options} -e cpu-clock -F 199 --call-graph auto -o perf.data ./app 4000 2000
        perfsym script -F ip,sym >/share/ours.txt
        perf script -F ip,sym >/share/perfs.txt
    """)
    for name in "ours.txt", "perfs.txt":
        stacks = [stack for stack in (lab.dir / name).read_text().split("\n\n") if "leaf_" in stack]
        whole = [stack for stack in stacks if " main" in stack]
        # An emulator on a busy host reads most stacks too late to join them.
        assert whole and len(stacks) > 100
        for stack in whole:
            assert stack.count("descend") == 101
            assert len(set(re.findall(r"(?:leaf|caller)_(\w)", stack))) == 1


def test_one_cpu_at_a_low_rate(lab, guest):
    """It copies the stacks of whatever runs there, so it is not for the host."""
    attr = guest(lab, "arm64", """
        cd /tmp
        perfsym record -e cpu-clock --cpu 1 -g --call-graph dwarf -F 11 -- sleep 0.1 >/dev/null
        perfsym evlist -v
    """)
    assert "sample_freq }: 11," in attr and "STACK_USER" in attr
