"""`stat` beside perf 7.2, on a mocked PMU whose counts are the same for both."""
import os
import re

import pytest

from support.live import Background, need_root
from support.mock_pmu import mock_pmu_fixture
from support.peers import newest_perf

machine = mock_pmu_fixture()
STYLES = ["", "-x,", "-j"]
FIGURE = r"\d{6}|\d\.\d"


def without_times(text):
    """Also without CPUs_utilized, which perf divides by a time of zero. The widths stay."""
    text = re.sub(r"(?m)^# started on .*", "# started", text)
    text = re.sub(r"\d\.\d{9}", "0.000000000", text)
    text = re.sub(r"(elapsed)  \( \+- *[\d.]+% \)", r"\1", text)
    text = re.sub(r"(?m)\([-+]0\.0+\) #+$", "(0) #", text)
    return re.sub(r'( +|,|")(nan|[\d.]*)(,|", "metric-unit" : "| )CPUs  CPUs_utilized *',
                  " CPUs_utilized", text)


def compare(machine, options, command="true"):
    machine.set(counts=1).topology()
    words = [*options.split(), "-o", "out", "--", *command.split()]
    machine.perfsym("stat", *words)
    ours = (machine.lab.dir / "out").read_text()
    # With -I, perf prints nothing if the command ends before it has begun to wait.
    for _ in range(20):
        machine.lab.run(newest_perf(), "stat", *words, env=machine.env)
        if re.search(FIGURE, theirs := (machine.lab.dir / "out").read_text()):
            break
    assert re.search(FIGURE, ours) and without_times(ours) == without_times(theirs)


@pytest.fixture(autouse=True)
def root(lab):
    need_root(lab)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("options", [
    "", "-d", "-dd", "-ddd", "-a", "-a -A", "-C 1", "-a --per-core", "-I 60000", "-r 3",
    "-e cycles,instructions:u,task-clock,cache-misses,bus-cycles,cs",
    "-e cache-misses --no-scale", "-e {cycles,instructions},{branches,cs}",
    "-e {cycles,cycles,cycles,cycles,cycles}:W", "-e cs,cache-misses,bus-cycles -r 2",
    "-e power/energy-pkg/,imc/cas/,cas", "-A -e cas", "-e cs,faults -a -G /,",
    "-e cs,faults -a --for-each-cgroup /", "-e cpu/event=0x12,umask=3,name=mine/,r1a8",
    "--metric-only -M page_faults_per_second", "--metric-only -M cs_per_second -a -A -I 60000",
])
def test_layouts(machine, options, style):
    compare(machine.plain().uncore(), f"{options} {style}")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("interval", ["", "-I 60000"])
@pytest.mark.parametrize("place", ["-A", "--per-core", "--per-cluster", "--per-cache",
                                   "--per-cache=L1", "--per-die", "--per-socket", "--per-node"])
def test_places(machine, place, interval, style):
    compare(machine.plain().uncore(), f"-a -e cs,cycles,cas {place} {interval} {style}")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("options", ["-p", "-t", "--per-thread -p", "-I 60000 --per-thread -p"])
def test_tasks(lab, machine, options, style):
    with Background(lab, "sleep 60") as sleeper:
        while "sleep" not in os.readlink(f"/proc/{sleeper.pid}/exe"):
            pass
        compare(machine.plain(), f"-e cs,cycles {options} {sleeper.pid} {style}")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("options", ["", "--summary", "--summary --no-csv-summary"])
def test_intervals(machine, options, style):
    compare(machine.plain(), f"-e cs,cache-misses -I 10 --interval-count 27 {options} {style}",
            "sleep 1.5")


@pytest.mark.parametrize("options", ["-r 3 --table -e cs", "--null"])
def test_times(machine, options):
    compare(machine.plain(), options)


@pytest.mark.parametrize("options", [
    "", "-e cycles:u,instructions --hybrid-merge", "-a -A -e cycles,cs", "-C0 -e cycles,cs",
    "-a --per-core -e cycles,cs", "--cputype atom -e cycles,cs", "-e L1-dcache-load-misses"])
def test_hybrid_cpus(machine, options):
    compare(machine.hybrid(events={}).set(lacks="10:3:0x10000"), options)


@pytest.mark.parametrize("options, view", [
    ("-e cycles,cache-misses,task-clock", "stat report"), ("-a -A -e cs,cycles", "stat report"),
    ("-a -e cs,cycles", "stat report --per-core"), ("-a -e cs,cache-misses -I 10", "script")])
def test_recorded_counts(lab, machine, options, view):
    """perf's come through a pipe, as it cannot read the files that it writes."""
    machine.plain().set(counts=1).topology().write("devices/system/cpu/present", "0-1")
    words = ["stat", "record", *options.split(), "-o"]
    machine.perfsym(*words, "ours", "sleep", "0.1")
    (lab.dir / "theirs").write_bytes(
        lab.run(newest_perf(), *words, "-", "sleep", "0.1", env=machine.env, text=False).stdout)
    for path in ["ours"] + ["theirs"] * ("--per-core" not in view):
        ours = lab.perfsym(*view.split(), "-i", path)
        theirs = lab.run(newest_perf(), *view.split(), "-i", path, env=machine.env)
        assert re.search(r"\d{6}", ours.stdout + ours.stderr)
        assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)


def test_perf_reads_our_counts_of_tracepoints(lab):
    need_root(lab, "unshare -m true")
    lab.sh("unshare -m $PERFSYM stat record -o perf.data -e sched:sched_process_exec true")
    theirs = lab.run(newest_perf(), "stat", "report").stderr
    assert re.search(r" 1 +sched:sched_process_exec", theirs)
