"""What recording costs, beside perf."""
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from harness import Bench, Jobs, Race
from workloads import build_programs

RUNS = 3


@dataclass(frozen=True, order=True)
class Cost:
    cpu_seconds: float
    lost: int
    samples: int


def own_cpu_seconds(pid: int) -> float:
    """Of a process that has ended and is not yet reaped: all its threads, and no child."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def record_once(bench: Bench, program: str, arguments: str) -> Cost:
    with tempfile.TemporaryDirectory(dir=bench.folder) as home:
        path = os.path.abspath(f"{home}/perf.data")
        env = dict(os.environ, HOME=os.path.abspath(home), DEBUGINFOD_URLS="")
        with subprocess.Popen([program, "record", "-q", "-e", "cpu-clock", "-o", path,
                               *arguments.split()], cwd=bench.folder, env=env,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
            os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
            seconds = own_cpu_seconds(recorder.pid)
        if recorder.returncode:
            raise SystemExit(f"{program} failed to record")
        stats = subprocess.run([bench.perfsym, "report", "-q", "--stats", "-i", path], env=env,
                               capture_output=True, text=True, check=True).stdout
    # The last section is the event's own, where losses are counted in samples.
    counts = dict(re.findall(r"(\w+) events: +(\d+)", stats.rpartition("stats:")[2]))
    return Cost(seconds, int(counts.get("LOST_SAMPLES", 0)), int(counts["SAMPLE"]))


def overhead(arguments: str) -> Callable[[Bench], str]:
    def job(bench: Bench) -> str:
        build_programs(bench)
        programs = {"perfsym": bench.perfsym, **bench.perfs}
        costs = {label: sorted(record_once(bench, program, arguments) for _ in range(RUNS))
                 for label, program in programs.items()}
        return "; ".join(f"{label} {runs[RUNS // 2].cpu_seconds:.2f} s of CPU, lost "
                         f"{sum(run.lost for run in runs)} of "
                         f"{sum(run.lost + run.samples for run in runs)} in {RUNS} runs"
                         for label, runs in costs.items())
    return job


JOBS: Jobs = {
    "record-true": Race("record -q -e cpu-clock -g -o {home}/out.data true"),
    "record-fp": overhead("-F 20000 -g -- ./app-fp 3"),
    "record-dwarf": overhead("-F 4000 --call-graph dwarf -- ./app 3"),
}
