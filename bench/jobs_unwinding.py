"""`record --call-graph auto`: what it gives and costs on a compiler, and its wrong joins."""
import os
import re
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness import ROOT, Bench, Jobs

ROUNDS = 9
# What the timer's interrupts cost, which no recorder can go below.
FLOOR = "perf without stacks"
RECORD = "record -q -e cpu-clock -F 1000 -o perf.data"
COMPILE = f"/usr/bin/rustc --crate-type lib -g -C codegen-units=1 '{ROOT}/bench/compiled.rs'"


def shell(folder: str, command: str) -> str:
    env = dict(os.environ, HOME=folder, DEBUGINFOD_URLS="")
    return subprocess.run(["bash", "-ec", command], cwd=folder, env=env, check=True, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout


def compile_under(folder: str, recorder: str) -> float:
    """The compiler's own wall time, without the recorder's start and end."""
    shell(folder, f"rm -f perf.data; {recorder} /usr/bin/time -f %e -o seconds {COMPILE}")
    return float(Path(folder, "seconds").read_text())


def describe_recording(bench: Bench, folder: str) -> str:
    """perfsym reads both recordings, so that both are judged alike."""
    said = shell(folder, f"{bench.perfsym} script -v -F ip --no-inline 2>&1 >/dev/null")
    ends = {end: int(count) for count, end in re.findall(r"(\d+) stacks end as ([\w-]+)", said)}
    lost = re.search(r"(\d+) records were lost", said)
    return (f"{ends['complete'] / sum(ends.values()):.1%} of {sum(ends.values())} stacks whole, "
            f"{Path(folder, 'perf.data').stat().st_size / 2**20:.1f} MiB, "
            f"{lost[1] if lost else 0} lost")


def compiler(bench: Bench) -> str:
    subprocess.run([ROOT / "scripts/need-packages", "rustc"], check=True)
    label, perf = list(bench.perfs.items())[-1]
    recorders = {"alone": "", "perfsym": f"{bench.perfsym} {RECORD} --call-graph auto",
                 label: f"{perf} {RECORD} --call-graph dwarf,65528", FLOOR: f"{perf} {RECORD}"}
    seconds: dict[str, list[float]] = {name: [] for name in recorders}
    results = {}
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        # They take turns, so that a drift in the machine's speed meets all alike.
        for turn in range(ROUNDS):
            for name, recorder in recorders.items():
                seconds[name].append(compile_under(folder, recorder))
                if "--call-graph" in recorder and turn == ROUNDS - 1:
                    results[name] = describe_recording(bench, folder)

    def slowdown(name: str) -> float:
        return statistics.median(slow / alone for slow, alone
                                 in zip(seconds[name], seconds["alone"])) - 1

    return "; ".join([*(f"{name} {result}, {slowdown(name):+.1%} time"
                        for name, result in results.items()),
                      f"{FLOOR} {slowdown(FLOOR):+.1%} time",
                      f"alone {statistics.median(seconds['alone']):.1f} s"])


def judge_joins(script: str) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    for stack in script.split("\n\n"):
        if leaf := re.search(r"leaf_(\w)", stack):
            caller = re.search(r"caller_(\w)", stack)
            verdicts["cut" if not caller else "right" if caller[1] == leaf[1] else "wrong"] += 1
    return verdicts


def joins(bench: Bench) -> str:
    lines = []
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        shell(folder, f"gcc -O2 -o app '{ROOT}/tests/support/changing_callers.c'")
        for phase in (50, 20, 5):
            shell(folder, f"{bench.perfsym} {RECORD} --call-graph auto ./app 5000 {phase}")
            verdicts = judge_joins(shell(folder, f"{bench.perfsym} script -q -F ip,sym"))
            joined = verdicts["right"] + verdicts["wrong"]
            lines.append(f"every {phase} ms: {verdicts['wrong']} of {joined} joins wrong, "
                         f"{verdicts['cut']} left cut")
    return "; ".join(lines)


JOBS: Jobs = {"auto-compiler": compiler, "auto-joins": joins}
