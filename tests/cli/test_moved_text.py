"""Code that a process copied into anonymous memory at its own address keeps its file's names."""
import pytest

from support.crowds import PAGE, begin
from support.programs import LOAD_ADDRESS, PID, compile_program, names_in

HUGE = 2 << 20
TEXT = LOAD_ADDRESS + PAGE
SIZE = 2 * HUGE + PAGE
SMALL = (LOAD_ADDRESS + HUGE, PAGE)
LARGE = (LOAD_ADDRESS + HUGE, HUGE)


@pytest.fixture(scope="module")
def lib(module_lab):
    source = f"""
        .type early, @function; early: .skip {HUGE - PAGE}
        .type hot, @function; hot: .skip {SIZE - HUGE + PAGE}
        .data; .type buffer, @object; buffer: .skip {4 * PAGE}; .size buffer, . - buffer"""
    return compile_program(module_lab, "lib", source, "-shared -nostdlib", suffix="s")


def map_file(rec, lib, start=TEXT, size=SIZE):
    rec.mmap(PID, start, size, lib.path, start - LOAD_ADDRESS, lib.build_id)


def name_at(lab, rec, address, *options):
    rec.sample(PID, address)
    return names_in(lab, rec, *options)[0]


@pytest.mark.parametrize("is_program, place, path, expected", [
    (True, SMALL, "//anon", "hot"), (True, LARGE, "/anon_hugepage (deleted)", "hot"),
    (True, LARGE, "/memfd:text (deleted)", "hot"), (False, LARGE, "//anon", "hot"),
    (False, SMALL, "//anon", "[unknown]"), (True, (SMALL[0], 9 * HUGE), "//anon", "[unknown]")])
def test_memory_mapped_over_code(lab, lib, is_program, place, path, expected):
    """A library may have been closed, and a JIT compiler may have got its place."""
    rec = begin("ip tid time")
    if not is_program:
        rec.mmap(PID, PAGE, PAGE, "/the/program")
    map_file(rec, lib)
    rec.mmap(PID, *place, path)
    assert name_at(lab, rec, place[0]) == expected
    assert ("inferred" in lab.perfsym("script").stderr) == (expected == "hot")


@pytest.mark.parametrize("shift, expected", [(0, "hot"), (PAGE, "[unknown]")])
def test_text_that_was_moved_before_the_recording(lab, lib, shift, expected):
    rec = begin("ip tid time")
    map_file(rec, lib, TEXT, HUGE - PAGE)
    rec.mmap(PID, *LARGE, "//anon")
    rec.mmap(PID, sum(LARGE), PAGE, lib.path, 2 * HUGE + shift, lib.build_id)
    assert name_at(lab, rec, LARGE[0]) == expected


def test_a_static_buffer_is_not_text(lab, lib):
    """A program's first mapping spans its data too."""
    buffer = LOAD_ADDRESS + (lib.symbols()["buffer"].start & -PAGE) + PAGE
    rec = begin("ip tid time")
    map_file(rec, lib, size=SIZE + 9 * PAGE)
    rec.mmap(PID, buffer, PAGE, "//anon")
    assert name_at(lab, rec, buffer) == "[unknown]"


def test_a_perf_map_knows_better(lab, lib):
    (lab.dir / "root/tmp").mkdir(parents=True)
    (lab.dir / f"root/tmp/perf-{PID}.map").write_text(f"{SMALL[0]:x} 10 generated\n")
    rec = begin("ip tid time")
    map_file(rec, lib)
    rec.mmap(PID, *SMALL, "//anon")
    assert name_at(lab, rec, SMALL[0], "--symfs", "root") == "generated"
