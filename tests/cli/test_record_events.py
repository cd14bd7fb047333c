"""From the words of `record` to attrs, on machines that sysfs fixtures describe.

The numbers are those of linux/perf_event.h; tests/compare/test_record.py holds them against perf.
"""
import platform

import pytest

from support.sysfs import Sysfs, planned_attrs


def only(lab, *arguments):
    (_, attr), = planned_attrs(lab, *arguments)
    return attr


def codes(lab, *arguments):
    return [(name, int(attr["type"]), int(attr.get("config", "0"), 0))
            for name, attr in planned_attrs(lab, *arguments)]


def flags(attr):
    return {name for name, value in attr.items() if value == "1"}


def test_names_and_codes(lab):
    Sysfs(lab).intel().pmu("amd", 7, format={"event": "config:0-7,32-35"})
    expected = [("cycles", 0, 0), ("cpu-cycles:u", 0, 0), ("branch-misses", 0, 5), ("cs", 1, 3),
                ("task-clock", 1, 1), ("L1-dcache-load-misses", 3, 0x10000),
                ("llc-write", 3, 0x102), ("dTLB-speculative-read-miss", 3, 0x10203),
                ("r1a8", 4, 0x1a8), ("cpu/event=0xa8,umask=1,inv,cmask=2/k", 4, 0x28001a8),
                ("cpu/r1a8/", 4, 0x1a8), ("cpu/mem-loads/", 4, 0x1cd), ("mem-loads:pp", 4, 0x1cd),
                ("cpu/config=77/", 4, 77), ("cpu/needy,umask=2/", 4, 0x210),
                ("amd/event=0x2c1/", 7, 0x2000000c1), ("cycles/period=9/", 0, 0)]
    assert codes(lab, "-e", ",".join(name for name, _, _ in expected)) == expected


def test_a_typed_term_wins_over_the_named_event(lab):
    Sysfs(lab).intel()
    for event in "cpu/mem-loads,ldlat=30/", "cpu/ldlat=30,mem-loads/", "mem-loads/ldlat=30/":
        assert only(lab, "-e", event)["bp_addr"] == "0x1e"


def test_modifiers(lab):
    Sysfs(lab).intel()
    attr = only(lab, "-e", "cycles:uppHD")
    assert attr["precise_ip"] == "2"
    assert {name for name in flags(attr) if name.startswith(("exclude", "pinned"))} == {
        "exclude_kernel", "exclude_hv", "exclude_guest", "pinned"}
    (_, first), (_, second) = planned_attrs(lab, "-e", "{cycles:k,instructions}:u")
    assert "exclude_kernel" not in first and "exclude_user" not in first
    assert "exclude_kernel" in second and "disabled" in first and "disabled" not in second


def test_a_leader_samples_for_its_group(lab):
    Sysfs(lab).intel()
    (_, leader), (_, member) = planned_attrs(lab, "-e", "{cycles,instructions}:S")
    assert "GROUP" in leader["read_format"] and "READ" in leader["sample_type"]
    assert leader["sample_period"] == "4000" and "sample_period" not in member


def test_terms_win_over_options(lab):
    events = planned_attrs(lab, "-F", "99", "-g", "-e", "cs/period=5,name='a,b',call-graph=no/",
                           "-e", "faults/call-graph=dwarf,stack-size=1001/,cpu-clock")
    (name, fixed), (_, copied), (_, plain) = events
    assert name == "a,b" and fixed["sample_period"] == "5" and "freq" not in fixed
    assert "CALLCHAIN" not in fixed["sample_type"] and "CALLCHAIN" in plain["sample_type"]
    assert copied["sample_stack_user"] == "1008" and plain["sample_period"] == "99"
    assert all("IDENTIFIER" in attr["sample_type"] for _, attr in events)


def test_hybrid_cpus_get_an_event_for_each_kind_of_core(lab):
    Sysfs(lab).hybrid()
    tracker = ("dummy:u", 1, 9)
    assert codes(lab) == [("cpu_atom/cycles/P", 0, 10 << 32), ("cpu_core/cycles/P", 0, 4 << 32),
                          tracker]
    assert codes(lab, "-e", "r12,mem-loads") == [
        ("cpu_atom/r12/", 10, 0x12), ("cpu_core/r12/", 4, 0x12), ("cpu_atom/mem-loads/", 10, 0x5d0),
        ("cpu_core/mem-loads/", 4, 0x1cd), tracker]
    assert codes(lab, "-e", "cpu_core/branches/") == [
        ("cpu_core/branches/", 0, 4 << 32 | 4), tracker]
    assert [(name, "disabled" in attr) for name, attr in
            planned_attrs(lab, "-e", "{cycles,instructions}")[:4]] == [
        ("cpu_atom/cycles/", True), ("cpu_atom/instructions/", False),
        ("cpu_core/cycles/", True), ("cpu_core/instructions/", False)]


def test_tracepoints_and_breakpoints(lab):
    Sysfs(lab).tracepoint("sched", "sched_switch", 7).tracepoint("sched", "sched_wakeup", 8)
    assert codes(lab, "-e", "sched:sched_*") == [("sched:sched_switch", 2, 7),
                                                 ("sched:sched_wakeup", 2, 8)]
    attr = only(lab, "-e", "sched:sched_switch:k")
    assert attr["sample_period"] == "1" and "RAW" in attr["sample_type"] and "exclude_user" in attr
    attr = only(lab, "-e", "mem:0x1000/8:w:u")
    assert (attr["bp_addr"], attr["bp_len"], attr["bp_type"]) == ("0x1000", "0x8", "2")


def test_call_graphs_and_branches(lab):
    Sysfs(lab).intel()
    for order in ["--call-graph", "dwarf,64000", "-g"], ["-g", "--call-graph", "dwarf,64000"]:
        assert only(lab, *order)["sample_stack_user"] == "64000"
    assert only(lab, "--call-graph", "fp,20")["sample_max_stack"] == "20"
    assert "USER|CALL_STACK" in only(lab, "--call-graph", "lbr")["branch_sample_type"]
    assert only(lab, "-e", "cycles:u", "-j", "any,u")["branch_sample_type"] == "USER|ANY"
    assert only(lab, "-c", "1000", "-b")["branch_sample_type"] == "ANY"


def test_perfconfig_gives_defaults(lab):
    (lab.home / ".perfconfig").write_text("[call-graph]\nrecord-mode = dwarf\ndump-size = 4096\n"
                                          "[record]\nbuild-id = no-mmap\n")
    plain = only(lab, "-e", "cs")
    assert "CALLCHAIN" not in plain["sample_type"] and "build_id" not in plain
    assert only(lab, "-e", "cs", "-g")["sample_stack_user"] == "4096"
    chosen = only(lab, "-e", "cs", "--call-graph", "fp", "--buildid-mmap")
    assert "sample_stack_user" not in chosen and "build_id" in chosen


@pytest.mark.parametrize("arguments, message", [
    ("-e nonesuch", "no event named 'nonesuch'"),
    ("-e cycles:ux", "not a list of modifiers"),
    ("-e cycles:pppp", "ppp"),
    ("-e {cycles", "expected '}'"),
    ("-e cycles,", "expected an event"),
    ("-e cpu/event=1", "expected '/'"),
    ("-e cpu/event=0x100/", "at most 0xff"),
    ("-e cpu/evnt=1/", "its terms are cmask, edge, event"),
    ("-e cpu/needy/", "needs a value for 'umask'"),
    ("-e cs/percore/", "'percore' is not supported"),
    ("-e iTLB-stores", "no event named"),
    ("-e sched:nonesuch", "no such tracepoint"),
    ("-F 0", "above zero"),
    ("-F 9 -c 9", "together"),
    ("-F 2000000000 --strict-freq", "perf_event_max_sample_rate"),
    ("--call-graph dwarf,70000", "65528"),
    ("-j sideways", "any_call"),
    ("-C 5", "CPU 5 is not online"),
    ("-p 0x", "expected a list"),
    ("-G a,b", "more cgroups"),
    ("-m 3Q", "pages"),
    ("-D 5-2", "ranges"),
    ("--switch-output=5", "signal"),
    ("-o - --switch-output", "need a file"),
    ("--tail-synthesize", "--tail-synthesize is not supported"),
    ("--overwrite --call-graph auto", "--call-graph dwarf work"),
    ("--threads --overwrite", "several threads cannot write"),
    ("--threads --switch-output", "--threads writes a directory"),
    ("--threads=sideways", "expected cpu, core"),
    ("--threads=0-1/0:1/1", "two threads have CPU 1"),
])
def test_mistakes_are_explained(lab, arguments, message):
    Sysfs(lab).intel().tracepoint("sched", "sched_switch", 7)
    done = lab.perfsym("record", "-o", "out", *arguments.split(), "--", "touch", "ran", check=False)
    assert done.returncode and message in done.stderr
    assert not (lab.dir / "out").exists() and not (lab.dir / "ran").exists()


def test_list(lab):
    Sysfs(lab).intel().tracepoint("sched", "sched_switch", 7).pmu(
        "power", 9, cpumask="0", events={"energy": "event=2", "energy.unit": "Joules"})

    def listed(*words):
        return [" ".join(line.split()) for line in lab.perfsym("list", *words).stdout.splitlines()]
    assert {"page-faults OR faults [Software event]", "power/energy/ [Kernel PMU event]",
            "mem-loads OR cpu/mem-loads/ [Kernel PMU event]"} < set(listed())
    assert listed("sched") == listed("tracepoint") == ["sched:sched_switch [Tracepoint event]"]
    assert listed("--details", "power/*") == ["power/energy/ [Kernel PMU event]", "event=2"]
    software, = listed("--raw-dump", "sw")
    assert [code[1:] for code in codes(lab, "-e", software.replace(" ", ","))] == [
        (1, number) for number in range(12)]


def test_the_software_pmu_takes_its_events_names(lab):
    assert only(lab, "-e", "software/faults,period=3/") == only(lab, "-e", "faults/period=3/")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86's registers")
def test_a_vector_register_is_sampled_whole(lab):
    attrs = lab.perfsym("record", "--dry-run", "-vv", "-e", "cs", "-IAX,XMM1", "true").stderr
    assert "sample_regs_intr: 0xc00000001" in attrs
