"""What the tests of traces share."""
import os
import shutil

import pytest

from .programs import X86_64, Machine


def machine_fixture(arch):
    @pytest.fixture(scope="module")
    def build(tmp_path_factory):
        if not shutil.which(arch.tools + "as"):
            pytest.skip(f"{arch.tools}as is not installed")
        if arch is X86_64 and not os.path.exists("/usr/include/intel-pt.h"):
            pytest.skip("perfsym is built without libipt")
        return Machine(arch, tmp_path_factory.mktemp(arch.name))
    return build


def files_of(machine):
    """The options that say where the machine's programs are."""
    options = ["--symfs", machine.folder]
    for option, name in (("-k", "vmlinux"), ("--guestvmlinux", "guest-vmlinux")):
        options += [option, machine.folder / name] * (name in machine.images)
    return options


def script(lab, recording, letters, fields="ip,sym", *more):
    return lab.script(recording, *files_of(recording.machine), f"--itrace={letters}",
                      "-F", fields, *more)


def inner_branches(lab, recording, *more):
    lines = script(lab, recording, "b", "ip,addr", *more)
    return [line for line in lines if "0" not in line.split()]


def gaps(lab, recording):
    return [line.split(" ip ")[1] for line in script(lab, recording, "e", "ip")]


def modes(lab, recording, letters):
    """How many samples `report` counts under each of its marks, such as [k]."""
    recording.write(lab.dir / "perf.data")
    text = lab.perfsym("report", *files_of(recording.machine), f"--itrace={letters}", "--stdio",
                       "-q", "-n", "--sort", "sym").stdout
    counts = {}
    for _, count, mark, *_ in map(str.split, filter(str.strip, text.splitlines())):
        counts[mark] = counts.get(mark, 0) + int(count)
    return counts


def true_modes(steps):
    marks = {"user": "[.]", "kernel": "[k]", "guest_kernel": "[g]", "guest_user": "[u]",
             "hypervisor": "[H]"}
    counts = {}
    for step in steps:
        counts[marks[step.mode]] = counts.get(marks[step.mode], 0) + 1
    return counts
