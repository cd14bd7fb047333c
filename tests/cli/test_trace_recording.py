"""Recording of hardware traces, against a made-up /sys and a stand-in for the hardware."""
import os
import platform
import struct
from pathlib import Path

import pytest

import support.traces
from support.live import need_recording
from support.sysfs import Sysfs, planned_attrs
from support.traces import bts, etm, pt, spe
from support.traces.fixtures import machine_fixture
from support.traces.programs import ARM64, X86_64, branches, instructions, moved

x86, arm64 = machine_fixture(X86_64), machine_fixture(ARM64)
MADE_UP_TYPE = 4242
APP_ADDRESS = 0x20000000
READERS = {"perfsym": "$PERFSYM", "perf": os.environ.get("PEER_PERF", "perf")}

WORKLOAD = f"""
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int count, char **words) {{
    mmap((void *){APP_ADDRESS}, 0x2000, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
         open(words[1], O_RDONLY), 0);
    creat("ready", 0600);
    for (int tries = 0; access("done", F_OK) && tries < 4000; tries++)
        usleep(10000);
    if (count > 2)
        kill(getppid(), SIGUSR2);
}}
"""


def bits(word, **fields):
    return {name: f"{word}:{place}" for name, place in fields.items()}


@pytest.fixture(autouse=True)
def sysfs(lab):
    fake = Sysfs(lab, Path("/sys/devices/system/cpu/online").read_text().strip())
    fake.pmu("intel_pt", MADE_UP_TYPE, max_nonturbo_ratio=24,
             caps={"mtc": 1, "mtc_periods": "249", "psb_cyc": 1, "psb_periods": "3f"},
             format=bits("config", pt=0, cyc=1, mtc=9, tsc=10, noretcomp=11, branch=13,
                         mtc_period="14-17", psb_period="24-27"))
    fake.pmu("intel_bts", MADE_UP_TYPE)
    fake.pmu("arm_spe_0", MADE_UP_TYPE, caps={"min_interval": 1024},
             format=bits("config", ts_enable=0, pa_enable=1, load_filter=33))
    unit = {"trcidr/trcidr0": "0x28000ea1", "trcidr/trcidr1": "0x4100f423", "ts_source": -1,
            "trcidr/trcidr2": "0x20001088", "trcidr/trcidr8": "0x0", "mgmt/trcauthstatus": "0xcc"}
    return fake.pmu("cs_etm", MADE_UP_TYPE, cpu0=unit, sinks={"tmc_etr0": "0xa6509eae"},
                    format=bits("config", contextid=14, contextid1=14, contextid2=15, timestamp=28,
                                retstack=29) | bits("config2", sinkid="0-31"))


@pytest.fixture(scope="module")
def tools(module_lab):
    (module_lab.dir / "workload.c").write_text(WORKLOAD)
    module_lab.run("cc", "-o", "workload", "workload.c")
    module_lab.run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", "hardware.so",
                   Path(support.traces.__file__).with_name("hardware.c"))
    return module_lab.dir


def record(lab, tools, machine, trace, *options, signals=False):
    need_recording()
    (lab.dir / "trace").write_bytes(trace)
    lab.perfsym("record", "-N", "-m", ",4K", "-o", "perf.data", *options, "--",
                tools / "workload", machine.folder / "app", *["signal"] * signals,
                env={"LD_PRELOAD": str(tools / "hardware.so"),
                     "ASAN_OPTIONS": lab.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"})
    # The file says which machine it was recorded on, and that is not the one that we pretend.
    data = (lab.dir / "perf.data").read_bytes()
    here, there = (struct.pack("I64s", 64, name.encode())
                   for name in (platform.machine(), machine.arch.name))
    (lab.dir / "perf.data").write_bytes(data.replace(here, there))


def decoded(lab, reader, letters, fields):
    if reader == "perf":
        lab.need(READERS[reader])
    text = lab.sh(f"{READERS[reader]} script -i perf.data --itrace={letters} -F {fields}").stdout
    return [" ".join(line.split()) for line in text.splitlines()]


def app_steps(machine, start="_start"):
    return moved(machine.run(start), APP_ADDRESS - machine.arch.user_base)


def user_etm(steps):
    """Tracing stops at each system call, and starts again after it."""
    encoder = etm.Encoder()
    for before, step in zip([None, *steps], steps):
        if step.mode == "user" and (not before or before.mode != "user"):
            encoder.begin(step)
        if step.mode == "user":
            encoder.follow([step])
    return etm.frames(etm.trace_id(0), encoder.bytes())


@pytest.mark.parametrize("event, config, period", [
    ("intel_pt//", 0x300e601, 1), ("intel_pt/tsc=0,cyc,mtc_period=9/", 0x3026203, 1),
    ("intel_pt/config=0x400/", 0x400, 1), ("cs_etm//", 0x10004000, 1),
    ("cs_etm/timestamp=0/", 0x4000, 1), ("arm_spe//", 1, 1024),
    ("arm_spe_0/load_filter,period=5000/", 0x200000001, 5000)])
def test_attrs(lab, event, config, period):
    (_, traced), (_, tracker), *_ = planned_attrs(lab, "-g", "-e", event)
    assert (int(traced["config"], 0), int(traced["sample_period"])) == (config, period)
    assert "CALLCHAIN" not in traced["sample_type"] and "freq" not in traced
    assert "mmap" in tracker and "mmap" not in traced
    assert ("context_switch" in tracker) == (not event.startswith("cs_etm"))


def test_sink_and_per_thread(lab):
    (_, traced), _ = planned_attrs(lab, "-e", "cs_etm/@tmc_etr0/u", "--per-thread")
    assert int(traced.get("config", "0"), 0) == 0 and traced["bp_len"] == "0xa6509eae"


@pytest.mark.parametrize("options, message", [
    ("-e intel_bts//", "needs --per-thread"), ("-e cs_etm/@nowhere/", "no sink 'nowhere'"),
    ("-e intel_pt//,cs_etm//", "holds one trace"), ("-e cpu-clock -S", "an event that traces"),
    ("-e arm_spe// -F 100", "no frequency"), ("-e arm_spe// -S", "only intel_pt and cs_etm")])
def test_refusals(lab, options, message):
    done = lab.perfsym("record", "--dry-run", *options.split(), "true", check=False)
    assert done.returncode and message in done.stderr


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("kind", ["pt", "bts", "etm", "spe"])
def test_trace_passes_through_a_small_area(lab, tools, x86, arm64, kind, reader):
    machine = x86 if kind in ("pt", "bts") else arm64
    steps = app_steps(machine)
    user = [step for step in steps if step.mode == "user"]
    plain = [step for step in user if step.to_mode == "user"]
    event, trace, wanted = {
        "pt": lambda: ("intel_pt/tsc=0/u", pt.encode(steps, user_only=True), instructions(user)),
        "bts": lambda: ("intel_bts//u", bts.encode(plain), branches(plain)),
        "etm": lambda: ("cs_etm//u", user_etm(steps), instructions(user)),
        "spe": lambda: ("arm_spe//u", spe.encode(user, time=1 << 55),
                        instructions(spe.sampled(user))),
    }[kind]()
    copies = 10000 // len(trace)
    lab.env["GRAIN"] = str(len(trace))
    record(lab, tools, machine, trace * copies, "-e", event, "--per-thread")
    lines = decoded(lab, reader, *(("b", "ip,addr") if kind == "bts" else ("i1i", "ip,sym")))
    expected = wanted * copies
    if (kind, reader) == ("bts", "perf"):  # it drops the last branch of each part
        part = 4096 // len(trace) * len(wanted)
        expected = [line for number, line in enumerate(expected[:-1], 1) if number % part]
    assert lines == expected


@pytest.mark.parametrize("options, signals", [(["-Se"], False), (["-S"], True), (["-Se"], True)])
def test_snapshot_of_an_area_that_wrapped(lab, tools, x86, options, signals):
    steps = app_steps(x86, "dispatch")
    trace = pt.encode(steps)
    lab.env["HEAD_WRAPS"] = "1"
    stream = b"".join(pt.encode(steps, time=run) for run in range(150))
    record(lab, tools, x86, stream, "-e", "intel_pt/tsc=0/u", "--per-thread", *options,
           signals=signals)
    whole_runs = 4096 // (len(trace) + len(pt.tsc(0)))
    assert decoded(lab, "perfsym", "i1i", "ip,sym") == instructions(steps) * whole_runs
