"""What `top` costs beside perf's, and whether its memory stays level."""
import os
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from harness import Bench, Jobs
from workloads import build_programs

SECONDS = 10
# As many updates as an hour has at the usual two seconds.
UPDATES, DELAY = 1800, 0.02


@contextmanager
def running(bench: Bench, *command: str) -> Iterator[int]:
    with tempfile.TemporaryDirectory() as home, \
            subprocess.Popen(command, cwd=bench.folder, stdin=subprocess.PIPE,
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                             env=dict(os.environ, HOME=home, DEBUGINFOD_URLS=""),
                             start_new_session=True) as child:
        try:
            yield child.pid
        finally:
            os.killpg(child.pid, signal.SIGKILL)


def stat_fields(pid: int) -> list[str]:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    if fields[0] == "Z":
        raise SystemExit("top ended early")
    return fields


def cpu_seconds(bench: Bench, program: str) -> float:
    with running(bench, "./app-fp", str(2 * SECONDS)) as app:
        time.sleep(0.5)
        with running(bench, program, "top", "--stdio", "-e", "cpu-clock", "-g",
                     "-p", str(app)) as top:
            time.sleep(SECONDS)
            return sum(map(int, stat_fields(top)[11:13])) / os.sysconf("SC_CLK_TCK")


def cost(bench: Bench) -> str:
    build_programs(bench)
    own = cpu_seconds(bench, bench.perfsym)
    peers = {label: cpu_seconds(bench, perf) for label, perf in bench.perfs.items()}
    return "; ".join([f"{min(peers.values()) / own:.1f}x: perfsym {own:.2f} s of CPU",
                      *(f"{label} {seconds:.2f} s" for label, seconds in peers.items())])


def memory_through_an_hour(bench: Bench) -> str:
    sizes = []
    with running(bench, "sh", "-c", "while :; do ls -l /usr/bin/env | sort; done") as shell, \
            running(bench, bench.perfsym, "top", "--stdio", "-e", "cpu-clock", "-g",
                    "-d", str(DELAY), "-p", str(shell)) as top:
        for _ in range(4):
            peak = 0
            for _ in range(UPDATES // 4):
                time.sleep(DELAY)
                peak = max(peak, int(stat_fields(top)[21]) * os.sysconf("SC_PAGESIZE") >> 20)
            sizes.append(str(peak))
    return f"the peak of each quarter: {', '.join(sizes)} MiB"


JOBS: Jobs = {"top-cpu": cost, "top-memory": memory_through_an_hour}
