"""Hardware traces of ten million instructions on four CPUs, from the tests' generator."""
import importlib
import sys
from typing import Any, Callable

from harness import ROOT, Bench, Jobs, Race

sys.path.insert(0, str(ROOT / "tests"))
etm, programs, pt = (importlib.import_module(f"support.traces.{name}")
                     for name in ("etm", "programs", "pt"))

INSTRUCTIONS = 10_000_000
CPUS = 4
LOOPS = 100  # in each run of the program, which begins with a sync and a timestamp
RUNS_PER_PART = 50
FIRST_PID = 1000


def write_trace(recording: Any, steps: list[Any],
                encode: Callable[[int, list[int]], bytes], path: str) -> None:
    """`encode` gives the trace of a CPU that runs the program at each of some times."""
    for cpu in range(CPUS):
        recording.start(FIRST_PID + cpu, cpu)
    for _ in range(-(-INSTRUCTIONS // (CPUS * RUNS_PER_PART * len(steps)))):
        start = recording.now + 1000
        times = range(start, start + RUNS_PER_PART * len(steps), len(steps))
        for cpu in range(CPUS):
            recording.trace(encode(cpu, [time + cpu for time in times]), FIRST_PID + cpu, cpu,
                            time=times.stop + CPUS + cpu)
        recording.round()
    recording.write(path)


def write_pt(machine: Any, path: str) -> None:
    steps = machine.run()
    run = pt.encode(steps)[len(pt.PSB):]
    write_trace(pt.recording(machine, per_cpu=True, app=machine.folder / "app"), steps,
                lambda cpu, times: b"".join(pt.PSB + pt.tsc(time) + run for time in times), path)


def write_etm(machine: Any, path: str) -> None:
    steps = machine.run()
    runs = [etm.encode(steps, FIRST_PID + cpu) for cpu in range(CPUS)]
    recording = etm.recording(machine, per_cpu=True, cpus=CPUS, app=machine.folder / "app",
                              configuration=etm.CONTEXT_ID | etm.TIMESTAMPS)
    write_trace(recording, steps, lambda cpu, times: bytes(etm.frames(
        etm.trace_id(cpu), b"".join(runs[cpu] + etm.timestamp(time) for time in times))), path)


def race(name: str, arch: Any, write: Callable[[Any, str], None]) -> Race:
    def prepare(bench: Bench) -> None:
        if (bench.folder / name / "perf.data").exists():
            return
        bench.shell(f"{ROOT}/scripts/need-packages $(grep binutils- {ROOT}/tests/packages.txt)")
        (bench.folder / name).mkdir(exist_ok=True)
        machine = programs.Machine(arch, bench.folder / name, LOOPS)
        write(machine, f"{bench.folder}/{name}/perf.data")
    return Race(f"script --itrace=b -i {name}/perf.data -k {name}/vmlinux", prepare)


JOBS: Jobs = {
    "trace-etm": race("etm", programs.ARM64, write_etm),
    "trace-pt": race("pt", programs.X86_64, write_pt),
}
