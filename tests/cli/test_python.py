"""The Python package by itself. tests/compare has it with the libraries that take its tables."""
from pathlib import Path

import pytest

from conftest import PERFSYM, ROOT
from support import known_stacks
from support.perfdata import USER, Event, Recording
from support.programs import PID
from support.python_package import SYSTEM_PYTHON, evaluate, prepare
from support.tracing import trace_format, tracing_data


@pytest.fixture(scope="module")
def site(module_lab):
    if not (Path(PERFSYM).parent / "build.ninja").exists():
        pytest.skip("the command under test is not in a build folder")
    if module_lab.is_sanitized():
        pytest.skip("the sanitizer has an allocator of its own")
    return prepare(module_lab, SYSTEM_PYTHON)


def test_it_has_the_commands_version(site):
    assert evaluate(site, """
        import importlib.metadata
        result = [perfsym.__version__, importlib.metadata.version("perfsym")]
        """) == site.perfsym("version").stdout.split()[-1:] * 2


@pytest.mark.parametrize("first", ["pass", "perfsym.map_files()"])
def test_a_table_is_an_arrow_stream(site, first):
    """The length is the first member of an ArrowArray, and get_next the second of its stream."""
    assert evaluate(site, f"""
        from ctypes import CFUNCTYPE, POINTER, c_int, c_int64, c_void_p, py_object, pythonapi
        {first}
        capsule = perfsym.merge([perfsym.read()] * 2).stacks.__arrow_c_stream__()
        pythonapi.PyCapsule_GetPointer.restype = POINTER(c_void_p)
        stream = pythonapi.PyCapsule_GetPointer(py_object(capsule), b"arrow_array_stream")
        array = (c_int64 * 10)()
        result = [CFUNCTYPE(c_int, c_void_p, c_void_p)(stream[1])(stream, array), array[0]]
        """) == [0, 2 * len(known_stacks.STACKS)]


def test_samples_and_symbolizers(site):
    assert evaluate(site, f"""
        import ctypes, os
        sample = next(perfsym.samples("perf.data", perfsym.Options(jobs=2)))
        frames = perfsym.Symbolizer().symbolize({site.program.symbols()["spot"].start}, "app")
        address = ctypes.cast(ctypes.pythonapi.Py_GetVersion, ctypes.c_void_p).value
        result = [sample.comm, sample.pid, sample.period, sample.stack[0].inlined,
                  sample.stack[0].mode == perfsym.Mode.USER, [frame.function for frame in frames],
                  perfsym.Process(os.getpid()).symbolize(address)[-1].function]
        """) == ["app", PID, 100, True, True, ["tucked", "hot"], "Py_GetVersion"]


def test_the_cache_is_the_commands(site):
    env = {"PERF_BUILDID_DIR": str(site.dir / "cache")}
    site.perfsym("buildid-cache", "-a", "app", env=env)
    assert evaluate(site, f"""
        import os
        def name():
            return perfsym.Symbolizer().symbolize({site.program.symbols()["spot"].start},
                                                  build_id="{site.program.build_id.hex()}")[-1]
        result = [name().function]
        os.environ.update({env})
        result += [name().function]""") == [None, "hot"]


def test_errors_and_warnings(site):
    rec = known_stacks.record(site.program, known_stacks.STACKS[:1])
    rec.write(site.dir / "killed.data", finished=False)
    rec.records.insert(-1, b"\xff" * 16)
    rec.write(site.dir / "damaged.data")
    assert evaluate(site, """
        import logging.handlers
        result = []
        for path, pids in (("missing.data", ""), ("damaged.data", ""), ("perf.data", "x")):
            try:
                perfsym.read(path, perfsym.Options(pids=pids))
            except Exception as error:
                result.append(type(error).__name__)
        logging.getLogger("perfsym").addHandler(log := logging.handlers.BufferingHandler(99))
        perfsym.read("damaged.data", allow_damage=True)
        perfsym.read("killed.data", perfsym.Options(jobs=2))
        messages = " ".join(record.getMessage() for record in log.buffer)
        result += ["damaged.data: damaged" in messages, "killed.data" in messages]
        """) == ["FileNotFoundError", "CorruptError", "ValueError", True, True]


def test_losses_and_reasons_are_told(site):
    rec = Recording()
    rec.mmap(7, 0x1000, 0x1000, "/no/app")
    rec.sample(7, 0x1000)
    rec.kernel_record(2, rec.words([100, 42]))
    rec.write(site.dir / "lossy.data")
    messages, text, joined = evaluate(site, """
        import logging.handlers
        logging.getLogger("perfsym").addHandler(log := logging.handlers.BufferingHandler(99))
        perfsym.read("lossy.data")
        sample, = perfsym.samples("lossy.data")
        result = [[record.getMessage() for record in log.buffer], sample.stack[0].reason_text,
                  sample.stack_joined]
        """)
    assert [message[:20] for message in messages] == ["42 records were lost"] * 2
    assert " -m" not in messages[0] and joined is False
    assert f"unnamed frames: {text};" in site.perfsym("script", "-i", "lossy.data").stderr


def test_scheduling_delays(site):
    wakeup, switch = (Event(f"sched:sched_{name}", "identifier ip tid time raw", type=2, config=id)
                      for id, name in enumerate(("wakeup", "switch")))
    rec = Recording(wakeup, switch)
    rec.features[1] = tracing_data(
        "sched", trace_format("sched_wakeup", 0, [("int pid", 8, 4)], '""'),
        trace_format("sched_switch", 1, [("int prev_pid", 8, 4), ("int prev_state", 12, 4),
                                         ("int next_pid", 16, 4), ("char next_comm[4]", 20, 4)],
                     '""'))
    preempted, sleeping = 0x100, 1
    for ms, *fields in [(1, 7), (3, 0, 0, 7, b"a"), (4, 8), (9, 7, preempted, 8, b"b"), (10, 8),
                        (13, 8, sleeping, 7, b"a"), (20, 8), (21, 7, sleeping, 8, b"b")]:
        rec.sample(0, 1, time=ms * 10**6, event=switch if fields[1:] else wakeup,
                   raw=rec.pack("Qiii4s" if fields[1:] else "Qi", 0, *fields))
    done = site.run(site.python, ROOT / "examples/scheduling_delays.py",
                    rec.write(site.dir / "sched.data"))
    assert [line.split() for line in done.stdout.splitlines()[1:]] == [
        "7 2 6.000 3.000 4.000 'a'".split(), "8 2 6.000 3.000 5.000 'b'".split()]
    assert not done.stderr
    rec.sample(0, 1, time=30 * 10**6, event=switch, raw=rec.pack("Qiii4s", 0, 9, sleeping, 7, b"a"))
    assert "switches are missing" in site.run(site.python, ROOT / "examples/scheduling_delays.py",
                                              rec.write(site.dir / "gap.data")).stderr


def test_a_joined_stack_says_so(site):
    complete, joined = 1 << 4, 1 << 8
    rec = Recording(Event(fields="ip tid time period callchain", stack_size=8192))
    for marks in complete | joined, complete:
        rec.sample(7, 0x1000, callchain=[USER, 0x1000], misc=marks)
    rec.write(site.dir / "joined.data")
    assert evaluate(site, """
        result = [sample.stack_joined for sample in perfsym.samples("joined.data")]
        """) == [True, False]
