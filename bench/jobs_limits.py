"""How time and memory grow with the number of processes, mappings, files and stacks, and a pipe."""
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

from harness import ROOT, Bench, Jobs, describe, noting_peak, peak_mib

sys.path.append(str(ROOT / "tests"))
from support import crowds  # noqa: E402

PIPE_MIB = 4096


def growth(make: Callable[[Path, int], Any], *counts: int,
           command: str = "script") -> Callable[[Bench], str]:
    def job(bench: Bench) -> str:
        parts = []
        for count in counts:
            with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
                make(Path(folder), count).write(f"{folder}/perf.data")
                measure = bench.best(bench.perfsym, f"{command} -i {folder}/perf.data")
            parts.append(f"{count:,}: {describe(measure)}")
        return "; ".join(parts)
    return job


def long_pipe(rounds: bool) -> Callable[[Bench], str]:
    def job(bench: Bench) -> str:
        recording = crowds.begin("ip tid time period callchain raw")
        crowds.map_page(recording, crowds.library(bench.folder / "pipe-library"))
        start = time.perf_counter()
        peak = bench.folder / "pipe-peak"
        child = subprocess.Popen(noting_peak(peak, bench.perfsym, "script", "-i", "-"),
                                 stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                                 env=dict(os.environ, HOME=str(bench.folder), DEBUGINFOD_URLS=""))
        assert child.stdin
        blocks = crowds.endless_pipe(recording, rounds)
        child.stdin.writelines(itertools.islice(blocks, PIPE_MIB + 1))
        child.stdin.close()
        if child.wait():
            raise SystemExit("perfsym failed")
        return f"{PIPE_MIB} MiB: {time.perf_counter() - start:.1f} s, {peak_mib(peak)} MiB"
    return job


JOBS: Jobs = {
    "many-processes": growth(crowds.processes, 100_000, 400_000),
    "many-mappings": growth(crowds.mappings, 100_000, 400_000),
    "forks-times-jit-maps": growth(crowds.forks_with_anonymous_code, 10_000, 100_000),
    "many-files": growth(crowds.files, 10_000, 40_000),
    "deep-stacks": growth(crowds.deep_stacks, 300, 3_000, command="report --stdio"),
    "distinct-deep-stacks": growth(crowds.distinct_deep_stacks, 30, 300, command="report --stdio"),
    "pipe-with-rounds": long_pipe(True),
    "pipe-without": long_pipe(False),
}
