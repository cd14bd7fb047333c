"""`record --wall`: what it costs a program that does little but switch."""
import os
import statistics
import tempfile
from pathlib import Path

from harness import ROOT, Bench, Jobs
from jobs_unwinding import shell

ROUNDS = 3
SWITCHES = 100_000
RECORD = "record -q -F 999 -o perf.data"
PERF_EVENTS = "-e cpu-clock -e context-switches/period=1/ --switch-events --call-graph dwarf"


def switches(bench: Bench) -> str:
    label, perf = list(bench.perfs.items())[-1]
    recorders = {"alone": "", "perfsym": f"{bench.perfsym} {RECORD} --wall",
                 label: f"{perf} {RECORD} {PERF_EVENTS}"}
    # On one CPU, each half of a round trip is one switch.
    program = f"taskset -c {min(os.sched_getaffinity(0))} ./switcher {SWITCHES // 2}"
    seconds: dict[str, list[float]] = {name: [] for name in recorders}
    sizes = {}
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        shell(folder, f"gcc -O2 -pthread -o switcher '{ROOT}/bench/switcher.c'")
        for _ in range(ROUNDS):
            for name, recorder in recorders.items():
                seconds[name].append(float(shell(folder, f"rm -f perf.data; {recorder} {program}")))
                if recorder:
                    sizes[name] = Path(folder, "perf.data").stat().st_size / 2**20
    alone = statistics.median(seconds["alone"])
    added = {name: (statistics.median(seconds[name]) - alone) / SWITCHES for name in sizes}
    return "; ".join([*(f"{name} {added[name] * 1e6:+.1f} µs a switch, {size:.0f} MiB"
                        for name, size in sizes.items()),
                      f"alone {SWITCHES / alone:.0f} switches a second"])


JOBS: Jobs = {"wall-switches": switches}
