"""`record` on hardware and under settings that the machine at hand lacks, by the kernel's rules."""
import errno
import re

import pytest

from support.live import leaves, need_root, spinner
from support.mock_pmu import mock_pmu_fixture
from support.sysfs import X86_FORMAT, Sysfs, parse_attrs, planned_attrs

machine = mock_pmu_fixture()
L1D_MISSES = "3:0x10000"


def record(machine, *options, command=("true",), **more):
    return machine.perfsym("record", "-N", "-o", "perf.data", *options, "--", *command, **more)


def as_typed(text):
    """For a user who may not measure the kernel, each event's name gains a `u`."""
    return re.sub(r"(?<=/)u\b|:u\b", "", text)


def recorded(lab):
    """The events of the file but the one that tracks, with their attrs."""
    attrs = parse_attrs(lab.perfsym("evlist", "-v").stdout)
    return {as_typed(name): fields for name, fields in attrs if not name.startswith("dummy")}


def samplers(attrs):
    return [name for name, fields in dict(attrs).items() if "sample_period" in fields]


@pytest.mark.parametrize("refusal", [errno.ENOENT, errno.EINVAL, errno.EOPNOTSUPP])
@pytest.mark.parametrize("lacking, kept", [(10, "cpu_core"), (4, "cpu_atom")])
def test_an_event_that_one_kind_of_core_lacks(lab, machine, refusal, lacking, kept):
    machine.hybrid().set(lacks=f"{lacking}:{L1D_MISSES}", errno=refusal)
    for target in [], ["--per-thread"]:
        done = record(machine, "-e", "L1-dcache-load-misses", *target)
        assert list(recorded(lab)) == [f"{kept}/L1-dcache-load-misses/"]
        assert re.search(rf"(?<!{kept})/L1-dcache-load-misses/ is left out", as_typed(done.stderr))


def test_the_other_cores_are_still_sampled(lab, machine):
    spinner(lab, "app")
    machine.hybrid().set(lacks=f"10:{L1D_MISSES}")
    record(machine, "-e", "L1-dcache-load-misses", command=("taskset", "-c", "0", "./app", "30"))
    assert leaves(lab)["ran"] > 20


def test_a_group_outlives_a_leader_that_its_cores_lack(lab, machine):
    machine.hybrid().set(lacks=f"10:{L1D_MISSES}")
    record(machine, "-e", "{L1-dcache-load-misses,cycles,branches}:S")
    assert samplers(recorded(lab)) == ["cpu_atom/cycles/", "cpu_core/L1-dcache-load-misses/"]
    groups = as_typed(lab.perfsym("evlist", "-g").stdout)
    assert "{cpu_atom/cycles/,cpu_atom/branches/}" in groups


def test_an_event_that_no_core_has(machine):
    machine.hybrid().set(lacks=f"10:{L1D_MISSES} 4:{L1D_MISSES}")
    done = record(machine, "-e", "L1-dcache-load-misses", check=False)
    assert done.returncode and "does not have it" in done.stderr and "left out" not in done.stderr


@pytest.mark.parametrize("cpus", ["", "2-3"])
def test_a_pmu_with_no_cpu_online_gets_no_event(lab, machine, cpus):
    machine.hybrid().set(cores="4 4").pmu("cpu_core", 4, cpus="0-1").pmu("cpu_atom", 10, cpus=cpus)
    record(machine, "-e", "cycles,mem-loads,r1a8")
    assert list(recorded(lab)) == ["cpu_core/cycles/", "cpu_core/mem-loads/", "cpu_core/r1a8/"]
    done = record(machine, "-e", "cpu_atom/cycles/", check=False)
    assert done.returncode and "no CPU of cpu_atom is online" in done.stderr


@pytest.mark.parametrize("events, order, sampler", [
    ("{slots,cycles,topdown-retiring}:S", "slots cycles topdown-retiring", "cycles"),
    ("{cycles,slots,topdown-retiring}:S", "slots cycles topdown-retiring", "cycles"),
    ("{slots,topdown-retiring,cycles}:S", "slots topdown-retiring cycles", "cycles"),
    ("{cycles,topdown-be-bound}:S", "slots cycles topdown-be-bound", "cycles"),
    ("{r400,branches,r8000}:S", "r400 branches r8000", "branches"),
    ("{slots,cycles}:S", "slots cycles", "slots"),
    ("{mem-loads-aux,mem-loads}:S", "mem-loads-aux mem-loads", "mem-loads"),
])
def test_leaders_that_cannot_sample(lab, machine, events, order, sampler):
    record(machine.top_down(), "-d", "-e", events)
    assert list(recorded(lab)) == order.split() and samplers(recorded(lab)) == [sampler]


def test_a_tracer_leads_and_the_next_member_samples(lab):
    Sysfs(lab).intel().pmu("intel_pt", 8, format={"pt": "config:0"})
    attrs = planned_attrs(lab, "-e", "{intel_pt//,cycles,instructions}:S")
    assert "cycles" in samplers(attrs) and "instructions" not in samplers(attrs)


@pytest.mark.parametrize("options, message", [
    ("-e {slots,topdown-retiring}", "read them with :S"), ("-d -e mem-loads", "mem-loads-aux")])
def test_what_the_drivers_refuse_is_explained(machine, options, message):
    done = record(machine.top_down(), *options.split(), check=False)
    assert done.returncode and message in done.stderr


@pytest.mark.parametrize("events, lacks, wanted", [
    ("cycles,cpu-clock", "", [True, False]), ("{cycles,cs}:S", "", [True, False]),
    ("cycles:u", "4:0:0", [False]), ("cache-misses:u", "4:0:0x9", [True])])
def test_only_a_cores_events_sample_the_vector_length(lab, machine, events, lacks, wanted):
    machine.pmu("armv8_pmuv3_0", 4, cpus="0-1").set(arm64=1, lacks=lacks)
    record(machine, "--call-graph", "dwarf", "-e", events)
    masks = [int(fields["sample_regs_user"], 16) for fields in recorded(lab).values()]
    assert [bool(mask >> 46 & 1) for mask in masks] == wanted


@pytest.mark.parametrize("options", [[], ["-g"], ["--call-graph", "dwarf"]])
def test_the_function_tracer_reads_no_user_memory(lab, options):
    Sysfs(lab).tracepoint("ftrace", "function", 1).tracepoint("ftrace", "print", 5)
    attrs = dict(planned_attrs(lab, "-e", "ftrace:*", *options))
    assert "exclude_callchain_user" in attrs["ftrace:function"]
    assert "STACK_USER" not in attrs["ftrace:function"]["sample_type"]
    assert ("STACK_USER" in attrs["ftrace:print"]["sample_type"]) == ("dwarf" in options)


@pytest.mark.parametrize("options, level", [([], 2), (["-a"], 0), (["-e", "cs:k"], 1)])
def test_debians_level_3_wants_cap_sys_admin(lab, machine, options, level):
    (lab.dir / "paranoid").write_text("3\n")
    machine.env["MOCK_PARANOID"] = str(lab.dir / "paranoid")
    said = record(machine, *options, check=False).stderr
    assert "CAP_SYS_ADMIN" in said and "CAP_PERFMON" not in said and f"paranoid={level}" in said


def test_a_cpu_that_leaves_as_it_is_opened(lab, machine):
    need_root(lab)
    done = record(machine.intel().set(leaves=1), "-a", "--synth=no")
    assert list(recorded(lab)) == ["cycles:P"] and "CPU 1 went offline" in done.stderr


@pytest.mark.parametrize("target, before, after, message", [
    (["-a"], "0-1", "0", "CPU 1 went offline"), (["-a"], "0", "0-1", "CPU 1 came online"),
    ([], "0", "0-1", "CPU 1 came online"), ([], "0-1", "0", None), (["-C0"], "0", "0-1", None)])
def test_cpus_that_come_and_go(lab, machine, target, before, after, message):
    need_root(lab)
    machine.write("devices/system/cpu/online", before)
    done = record(machine, "-e", "cs", "--synth=no", *target,
                  command=("sh", "-c", f"echo {after} >sys/devices/system/cpu/online"))
    assert re.findall(r"CPU 1 \w+ \w+line", done.stderr) == [message] * bool(message)


def test_vendors_names(lab, machine):
    """The codes are those of Intel's manual for Skylake."""
    machine.intel()
    lab.env["LIBPFM_FORCE_PMU"] = "skl"
    attrs = planned_attrs(lab, "-e", "mem_load_retired.l3_miss:upp",
                          "-e", "cpu/br_misp_retired.conditional/",
                          "--pfm-events", "UOPS_ISSUED:ANY:c=2:i")
    assert [(name, fields["type"], fields["config"]) for name, fields in attrs] == [
        ("mem_load_retired.l3_miss:upp", "4", "0x20d1"),
        ("cpu/br_misp_retired.conditional/", "4", "0x1c5"),
        ("UOPS_ISSUED:ANY:c=2:i", "4", "0x280010e")]
    assert attrs[0][1]["precise_ip"] == "2" and "exclude_kernel" in attrs[0][1]
    done = record(machine, "-e", "mem_load_retired.l9_miss", check=False)
    assert "no event named 'mem_load_retired.l9_miss'" in done.stderr


def test_a_vendors_name_goes_to_the_cores_that_have_it(lab, machine):
    machine.hybrid().pmu("cpu_core", 4, format=X86_FORMAT)
    lab.env["LIBPFM_FORCE_PMU"] = "skl"
    record(machine, "-e", "mem_load_retired.l3_miss")
    assert list(recorded(lab)) == ["cpu_core/mem_load_retired.l3_miss/"]
