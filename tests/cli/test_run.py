"""`perfsym run`, asking runtimes for their names, and the options for their frames."""
import os
from pathlib import Path

import pytest

from conftest import PERFSYM
from support.live import Background, build, expect, need_recording, patient
from support.perfdata import USER, Event, Recording
from support.programs import PID, compile_program

APP = """SPINNER(compute)
__attribute__((noipa)) void nap(void) { usleep(200000 * SCALE); sink++; }
int main(void) { compute(100 * SCALE); nap(); puts("mine"); return 3; }"""
# What a runtime that was asked leaves behind.
RUNTIME = """echo $$; echo "$NODE_OPTIONS|$DOTNET_PerfMapEnabled|$PYTHONPERFSUPPORT"
touch /tmp/perf-$$.map isolate-0x1-$$-v8.log isolate-0x1-0-v8.log"""


@pytest.fixture
def clean(lab):
    need_recording()
    for variable in ("NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "ERL_FLAGS", "PYTHONPERFSUPPORT",
                     "DOTNET_PerfMapEnabled"):
        lab.env.pop(variable, None)
    return lab


@patient
def test_run(scale, clean):
    build(clean, "app", APP, f"-fomit-frame-pointer -DSCALE={scale}")
    done = clean.perfsym("run", "./app", check=False)
    assert (done.returncode, done.stdout) == (3, "mine\n")
    ran, waited = done.stderr.split("waited for")
    expect(" compute" in ran and " nap, in " in waited, done.stderr)
    assert "1 thread ran" in ran and "stacks are whole" in waited
    assert (clean.dir / "perf.data").stat().st_size and (clean.dir / "perf.html").stat().st_size


def test_nothing_to_run(clean):
    assert "name a program" in clean.perfsym("run", check=False).stderr
    done = clean.perfsym("run", "./missing", check=False)
    assert done.returncode and "cannot run ./missing" in done.stderr
    assert not (clean.dir / "perf.html").exists()


def start_runtime(lab, *words, **env):
    """The variables that it saw, and whether its map and its log are left."""
    pid, seen = lab.perfsym(*words, "-o", "perf.data", "sh", "-c", RUNTIME,
                            env=env).stdout.splitlines()
    map_is_left = os.path.exists(f"/tmp/perf-{pid}.map")
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    assert (lab.dir / "isolate-0x1-0-v8.log").exists()
    return seen.split("|"), map_is_left, (lab.dir / f"isolate-0x1-{pid}-v8.log").exists()


def test_runtimes_are_asked_and_cleared_up_after(clean):
    (clean.home / ".debug").mkdir()
    seen, *left = start_runtime(clean, "record", "--runtimes", NODE_OPTIONS="--mine")
    assert seen[0].startswith("--perf-basic-prof") and seen[0].endswith(" --mine")
    assert seen[1:] == ["3", "1"] and left == [False, False]
    assert start_runtime(clean, "record", "--runtimes", "-N")[1:] == (True, False)


def test_what_the_user_chose_stays(clean):
    seen, *left = start_runtime(clean, "record", "--runtimes", DOTNET_PerfMapEnabled="1")
    assert seen[1] == "1" and left == [True, True]
    assert start_runtime(clean, "run", "--no-runtimes") == (["", "", ""], True, True)


def test_interpreters_frames_and_tiers(lab):
    python = compile_program(lab, "python3.12",
                             "int _PyEval_EvalFrameDefault(void) { return 1; } int main(void) {}")
    names = ["py::f:x.py", "JS:~g a.js:1", "JS:*g a.js:1", "void C::M()[QuickJitted]",
             "void C::M()[OptimizedTier1]"]
    code = [0x10000 + 0x100 * i for i in range(len(names))]
    evaluate, main = (python.run_time_address(python.symbols()[name].start + 1)
                      for name in ("_PyEval_EvalFrameDefault", "main"))
    (lab.dir / "root/tmp").mkdir(parents=True)
    (lab.dir / f"root/tmp/perf-{PID}.map").write_text(
        "".join(f"{start:x} 100 {name}\n" for start, name in zip(code, names)))
    (lab.dir / "root/python3.12").write_bytes(python.path.read_bytes())
    rec = Recording(Event(fields="ip tid time period callchain", period=1))
    rec.comm(PID, "app")
    python.add_to(rec, [], path="/python3.12")
    rec.mmap(PID, code[0], 0x1000, "//anon")
    for chain in ([evaluate, code[0] + 1, main], [evaluate, main], *([at] for at in code[1:])):
        rec.sample(PID, chain[0], callchain=[USER, *chain])
    rec.write(lab.dir / "perf.data")
    options = "--symfs", "root", "--hide-interpreter", "--merge-tiers"
    assert sorted(lab.perfsym("export", "--format", "folded", *options).stdout.splitlines()) == [
        "app;JS:g a.js:1 2", "app;main;_PyEval_EvalFrameDefault 1", "app;py::f:x.py 1",
        "app;void C::M() 2"]
    report = lab.perfsym("report", "--stdio", "-q", "--no-children", "-g", "none", "-s", "sym",
                         *options).stdout
    assert "16.67%  [.] py::f:x.py" in report and "33.33%  [.] JS:g a.js:1" in report


def test_the_files_of_a_process_that_was_running_stay(clean):
    (clean.home / ".debug").mkdir()
    os.mkfifo(clean.dir / "go")
    script = "echo $$; read word <go; touch /tmp/perf-$$.map isolate-0x1-$$-v8.log"
    with Background(clean, f"sh -c '{script}'") as runtime:
        pid = int(runtime.stdout.readline())
        done = clean.run(PERFSYM, "record", "--runtimes", "-o", "perf.data", "-p", str(pid),
                         "sh", "-c", "echo >go; exec sleep 60", check=False)
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert (clean.dir / f"isolate-0x1-{pid}-v8.log").exists()
    assert "--runtimes has no effect" in done.stderr
