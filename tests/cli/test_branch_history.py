"""What `report` and `diff` make of the ways that branch stacks describe."""
import re

import pytest

from support.perfdata import Event
from support.profiles import CHAINS, Profile, build_program

ANY_WITH_TYPES = 8 | 1 << 16
KINDS = {"jump": 1, "call": 4, "return": 6}


@pytest.fixture(scope="module")
def program(module_lab):
    return build_program(module_lab)


def branching(program):
    return Profile(program, Event(fields=CHAINS + " branch_stack", branch_type=ANY_WITH_TYPES))


def add(profile, stack, *branches):
    """Each branch is "KIND FROM TO CYCLES", oldest first, with a ! if it was mispredicted."""
    entries = []
    for branch in reversed(branches):
        kind, source, target, cycles = branch.split()
        flags = (1 if "!" in kind else 2) | int(cycles) << 4 | KINDS[kind.strip("!")] << 20
        entries.append((profile.address(source), profile.address(target), flags))
    return profile.add(stack, branches=entries)


def paths(lab, profile, options):
    rows = profile.rows(lab, f"-s dso -g folded,0,count {options}")[1:]
    return [re.sub(r" app\.c:\d+", "", row) for row in rows]


def test_a_wait_does_not_shift_the_ends_of_its_branches(lab, program):
    fields, switch, out_and_preempted = CHAINS + " branch_stack", 14, 3 << 13
    switches = Event("context-switches", fields, config=3, period=1, branch_type=ANY_WITH_TYPES)
    profile = Profile(program, Event("cpu-clock", fields, "sample_id_all context_switch",
                                     branch_type=ANY_WITH_TYPES), switches)
    start = 2 * 10**9
    profile.recording.kernel_record(switch, b"", 0, 10, 10, start)
    profile.add("main load", event=switches, time=start + 1,
                branches=[(profile.address("parse"), profile.address("load"), 2 | 7 << 4)])
    profile.recording.kernel_record(switch, b"", out_and_preempted, 10, 10, start + 2)
    profile.recording.kernel_record(switch, b"", 0, 10, 10, start + 10**7)
    assert profile.rows(lab, "--clock off-cpu -b -s sym_from,sym_to") == [
        "100.00% [.] parse [.] load"]
    [path] = paths(lab, profile, "--clock off-cpu --branch-history")
    assert path.endswith(";load;load;parse (cycles:7);main (calltrace)")


def test_notes_are_averages_over_the_samples_of_a_node(lab, program):
    profile = branching(program)
    for jump in "jump load+4 load+9 2", "jump! load+4 load+9 4", "jump load+4 load+9 9":
        add(profile, "main parse+12 load+11", "call parse+7 load+0 30", jump)
    way = ["load", "load (COND_FWD predicted:66.7%)", "load (cycles:5)", "load (CALL)",
           "parse (cycles:30)", "main (calltrace)"]
    assert paths(lab, profile, "--branch-history") == ["3 " + ";".join(way)]
    assert paths(lab, profile, "--branch-history -G") == ["3 " + ";".join(reversed(way))]
    assert paths(lab, profile, "-g branch") == ["3 load;load;load;load;parse;main"]
    assert "Children" not in profile.report(lab, "--branch-history")


def test_a_loop_is_shown_once_with_its_turns(lab, program):
    profile = branching(program)
    turn = ["call walk+4 hash+0 2", "return hash+9 walk+9 3", "jump walk+11 walk+2 5"]
    for turns in 2, 4:
        add(profile, "walk+3", "call main+4 walk+0 1", *turn * turns)
    assert paths(lab, profile, "--branch-history") == [
        "2 walk;walk (COND_BWD);walk (cycles:5 iter:3 avg_cycles:10);walk (RET);hash (cycles:3);"
        "hash (CALL);walk (cycles:2);walk (CALL);main (cycles:1)"]


def test_an_unnamed_end_can_be_hidden(lab, program):
    profile = add(branching(program), "load", "return hash+9 0x999 7", "call 0x99e load+0 3")
    assert paths(lab, profile, "--branch-history -U") == [
        "1 load;load (CALL CROSS_2M);hash (cycles:7)"]


def test_cycles_of_blocks_are_compared(lab, program):
    for name, cycles in {"old": (4, 6), "new": (20, 30)}.items():
        profile = branching(program)
        for taken in cycles:
            add(profile, "load", "call main+4 load+0 99", "jump load+4 load+9 3",
                f"jump load+14 load+2 {taken}")
        profile.recording.write(lab.dir / name)
    rows = lab.perfsym("diff", "--compute", "cycles", "old", "new").stdout.split("#\n")[-1]
    assert rows.split() == ("100.00% [app.c:11 -> app.c:12] 20 app [.] load "
                            "100.00% [app.c:10 -> app.c:11] 0 app [.] load").split()
    Profile(program).add("load").recording.write(lab.dir / "old")
    assert "record -b" in lab.perfsym("diff", "--compute", "cycles", "old", "new",
                                      check=False).stderr
