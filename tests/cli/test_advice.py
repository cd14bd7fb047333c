"""doctor's commands work when they are pasted. tests/compare/test_runtimes.py has real runtimes."""
import shlex

import pytest

from support import known_stacks, live
from support.advice import ODD_NAME, findings, follow, frames, paste, record
from support.perfdata import Event, Recording
from support.programs import PID

PROGRAM = "./a b=c'"
FEW = 10  # of the 30 samples that 60 ms give
NESTED = r"""
SPINNER(inner)
__attribute__((noinline)) void outer(void) { volatile char room[ROOM] = {}; inner(MS); room[0]++; }
int main(void) { outer(); sink++; }"""


def build(lab, room, flags="", ms=60):
    live.need_recording()
    live.build(lab, shlex.quote(PROGRAM), NESTED, f"-DROOM={room} -DMS={ms} {flags}")


def share(lab, reason):
    """Of the samples. A few always fall into the dynamic loader, which has troubles of its own."""
    return sum(found["samples"] for found in findings(lab, reason)) / frames(lab).count("\n\n")


def test_without_frame_pointers(lab):
    build(lab, 8, "-fomit-frame-pointer")
    record(lab, "-g", PROGRAM, "", "-x")
    assert frames(lab).count(" outer") < FEW
    reason = max("no-frame-pointer", "undecided", key=lambda reason: share(lab, reason))
    assert follow(lab, reason)["command"].endswith(" '' -x")
    assert frames(lab).count(" outer") > FEW and share(lab, reason) < 0.5


def test_a_depth_that_was_asked_for_is_not_the_kernels_fault(lab):
    build(lab, 8, "-fno-omit-frame-pointer")
    record(lab, "--call-graph", "fp,1", PROGRAM)
    assert frames(lab).count(" main") < FEW
    assert findings(lab, "kernel-limit")[0]["command"].startswith("perfsym record ")
    follow(lab, "kernel-limit")
    assert frames(lab).count(" main") > FEW


@pytest.mark.parametrize("room, size", [(20000, 1024), (100000, 65528)])
def test_a_stack_deeper_than_its_copy(lab, room, size):
    # Past the largest copy the advice relies on joining, which a busy machine starts late.
    build(lab, room, ms=60 if size < 65528 else 1500)
    record(lab, "--call-graph", f"dwarf,{size}", PROGRAM)
    assert share(lab, "copy-exhausted") > 0.5 and frames(lab).count(" main") < FEW
    assert f"dwarf,{size} " not in follow(lab, "copy-exhausted")["command"]
    assert frames(lab).count(" main") > FEW


@pytest.mark.parametrize("build_id, reason, word", [
    (True, "file-missing", "RECORDED_BUILD_OF"),
    (False, "other-machine", "COPY_OF_THE_RECORDED_ROOT")])
def test_a_file_that_is_elsewhere(lab, build_id, reason, word):
    program = known_stacks.build(lab)
    path = "/it's\x1b; $here" if build_id else str(program.path)
    program.recording([program.symbols()["hot"].start], path=path,
                      **{} if build_id else {"build_id": None}).write(lab.dir / ODD_NAME)
    copy = lab.dir / "root" / path[1:]
    copy.parent.mkdir(parents=True)
    copy.write_bytes(program.path.read_bytes())
    done = paste(lab, findings(lab, reason)[0]["command"], **{word: "root"})
    assert " hot" in (frames(lab) if build_id else done.stdout)


def test_lost_samples_lower_the_frequency(lab):
    build(lab, 8)
    words = ["perf", "record", "-qF2000", "--no-inherit", "-e", "cpu-clock:u", "-o-", PROGRAM]
    rec = recording_of([], words, flags="sample_id_all freq", period=2000)
    rec.kernel_record(2, rec.words([100, 42]))
    rec.write(lab.dir / ODD_NAME)
    follow(lab, "lost")
    assert "sample_freq=501" in lab.perfsym("evlist", "-F", "-i", ODD_NAME).stdout
    assert " inner" in frames(lab)


def recording_of(files, command_line=None, **event):
    """Its one sample is in generated code."""
    rec = Recording(Event(**event))
    if command_line:
        words = [rec.string(word) for word in command_line]
        rec.features[11] = rec.pack("I", len(words)) + b"".join(words)
    for number, path in enumerate(["//anon", *files], 1):
        rec.mmap(PID, number << 20, 0x1000, path)
    rec.sample(PID, 1 << 20)
    return rec


@pytest.mark.parametrize("file, runtime, variable", [
    ("/jdk/lib/server/libjvm.so", "java", "JAVA_TOOL_OPTIONS"),
    ("/usr/bin/node (deleted)", "node", "NODE_OPTIONS"),
    ("/usr/lib/libnode.so.108", "node", "NODE_OPTIONS"),
    ("/dotnet/libcoreclr.so", "dotnet", "DOTNET_PerfMapEnabled"),
    ("/erts/bin/beam.smp", "erlang", "ERL_FLAGS")])
def test_each_runtime_gets_its_own_settings(lab, file, runtime, variable):
    live.need_recording()
    show = ["sh", "-c", f"echo ${variable} >seen"]
    recording_of([file], ["perf", "record", "-N", "-e", "cpu-clock:u", *show]).write(lab.dir / "in")
    lab.env[variable] = "mine"
    assert follow(lab, "no-jit-map", "in")["runtime"] == runtime
    seen = (lab.dir / "seen").read_text().split()
    assert seen == ["3"] if runtime == "dotnet" else seen[0] == "mine" and len(seen) > 1


@pytest.mark.parametrize("command_line", [
    None, ["perf", "record", "--not-ours", "app"], ["perf", "record", "-p", "7", "sleep", "1"],
    ["perf", "record", "-a", "sleep", "1"], ["perf", "record", "--help"]])
def test_a_program_that_is_not_known_is_left_to_fill_in(lab, command_line):
    recording_of(["/usr/bin/node"], command_line).write(lab.dir / "in")
    assert findings(lab, "no-jit-map", "in")[0]["command"].endswith(" -o in -- COMMAND")


@pytest.mark.parametrize("given, advised", [
    ("perfsym run ./a record rm x", "run -m 4096 -o in -- ./a record rm x"),
    ("perfsym --strict run --no-wall --page p ./a", "run --no-wall --page p -m 4096 -o in -- ./a"),
    ("perfsym --buildid-dir record record -g ./a", "record -g -m 4096 -o in -- ./a"),
    ("perf trace ./a record rm x", "record -m 4096 -o in -- COMMAND")])
def test_only_the_command_that_recorded_is_repeated(lab, given, advised):
    rec = recording_of([], given.split(), flags="sample_id_all")
    rec.kernel_record(2, rec.words([100, 42]))
    rec.write(lab.dir / "in")
    assert findings(lab, "lost", "in")[0]["command"] == f"perfsym {advised}"


def test_an_unknown_runtime_gets_no_command(lab):
    recording_of(["/usr/bin/luajit"]).write(lab.dir / ODD_NAME)
    finding, = findings(lab, "no-jit-map")
    assert (finding["runtime"], finding["command"]) == (None, None) and finding["remedy"]


@pytest.mark.parametrize("name, advice", [("python3.11", "3.12 or later"), ("python3.13", None)])
def test_an_interpreter_without_its_programs_functions(lab, name, advice):
    program = known_stacks.build(lab, name, "void _PyEval_EvalFrameDefault(void) {} int main() {}")
    address = program.symbols()["_PyEval_EvalFrameDefault"].start
    program.recording([address] * 3).write(lab.dir / ODD_NAME)
    finding, = findings(lab, "interpreter-only")
    assert (finding["runtime"], finding["samples"]) == ("python", 3)
    if advice:
        assert advice in finding["remedy"] and not finding["command"]
    else:
        assert finding["command"].startswith("PYTHONPERFSUPPORT=1 ")
