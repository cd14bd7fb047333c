"""Times whole commands, with a warm page cache, an empty HOME and output to /dev/null."""
import os
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Optional

ROOT = Path(__file__).resolve().parent.parent
MOST_RUNS = 7
SECONDS_PER_COMMAND = 8
# perf 6.1 and its addr2line can wait for each other for ever.
TIME_LIMIT = ["timeout", "--signal=KILL", "180"]


@dataclass(frozen=True, order=True)
class Measure:
    seconds: float
    cpu_seconds: float
    mib: int


def noting_peak(path: Path, *command: str) -> list[str]:
    """The kernel would charge a child of this script with the script's own peak memory."""
    return ["/usr/bin/time", "-f", "%M", "-o", str(path), *command]


def peak_mib(path: Path) -> int:
    return int(path.read_text()) >> 10


@dataclass
class Bench:
    folder: Path  # holds the inputs, which are made once and kept
    perfsym: str
    perfs: dict[str, str]  # the peers, by label
    baseline: Optional[str] = None  # another build of perfsym, to show beside this one

    def shell(self, command: str) -> None:
        subprocess.run(["bash", "-ec", command], cwd=self.folder, check=True,
                       stdout=subprocess.DEVNULL, env=dict(os.environ, DEBUGINFOD_URLS=""))

    def once(self, program: str, arguments: str) -> Optional[Measure]:
        """`{home}` in the arguments is the run's own empty folder. None if the command fails.

        Arguments with a pipe in them go through a shell.
        """
        if " | " in arguments:
            program, arguments = "bash", "-o pipefail -c " + shlex.quote(f"{program} {arguments}")
        with tempfile.TemporaryDirectory() as home:
            env = dict(os.environ, HOME=home, XDG_CACHE_HOME=home, DEBUGINFOD_URLS="")
            peak = Path(home, "peak")
            command = noting_peak(peak, program, *shlex.split(arguments.replace("{home}", home)))
            start = time.perf_counter()
            child = subprocess.Popen(TIME_LIMIT + command, cwd=self.folder, env=env,
                                     stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                     stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                return None
            return Measure(seconds, usage.ru_utime + usage.ru_stime, peak_mib(peak))

    def best(self, program: str, arguments: str,
             before_each: Callable[[], None] = lambda: None) -> Optional[Measure]:
        runs: list[Measure] = []
        while len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < SECONDS_PER_COMMAND:
            before_each()
            if not (run := self.once(program, arguments)):
                return None
            runs.append(run)
        return min(runs)


def describe(measure: Optional[Measure]) -> str:
    return f"{measure.seconds:.3f} s, {measure.mib} MiB" if measure else "fails or hangs"


def compare(own: Optional[Measure], peers: dict[str, Optional[Measure]]) -> str:
    if not own:
        raise SystemExit("perfsym failed")
    working = [peer for peer in peers.values() if peer]
    ratio = f"{min(working).seconds / own.seconds:.1f}x" if working else "no ratio"
    return "; ".join([f"{ratio}: perfsym {describe(own)}",
                      *(f"{label} {describe(peer)}" for label, peer in peers.items())])


@dataclass
class Race:
    """A job that gives the same arguments to perfsym and to each perf."""
    arguments: str
    prepare: Callable[[Bench], None] = field(default=lambda bench: None)
    before_each: Callable[[Bench], None] = field(default=lambda bench: None)

    def __call__(self, bench: Bench) -> str:
        def best(program: str) -> Optional[Measure]:
            return bench.best(program, self.arguments, lambda: self.before_each(bench))

        self.prepare(bench)
        line = compare(best(bench.perfsym),
                       {label: best(perf) for label, perf in bench.perfs.items()})
        return f"{line}; baseline {describe(best(bench.baseline))}" if bench.baseline else line


# Each jobs_*.py has a JOBS of this type. A job returns its line of the report.
Jobs = dict[str, Callable[[Bench], str]]
