"""The PE files that Wine maps. The linker's map says where each function lies."""
import re
import struct

import pytest

from support.perfdata import USER, Event, Recording
from support.programs import LOAD_ADDRESS, PID, frames_in, names_in

SOURCE = """volatile int sink;
void outside(void) {}
static inline __attribute__((always_inline)) void inlined(void) { sink++; }
static __attribute__((noinline)) void internal_function(void);
__declspec(dllexport) void exported(void) { internal_function(); sink++; }
static void internal_function(void) { volatile char room[99]; room[0] = 1; inlined(); }"""
FUNCTIONS = ["exported", "internal_function"]
PAGE = 0x1000


def build(lab, cpu, flags="", link=""):
    """A recording of the library, as Wine maps it, and the range of each function in that."""
    lab.need("clang", "lld-link")
    (lab.dir / "lib.c").write_text(SOURCE)
    lab.sh(f"clang --target={cpu}-w64-mingw32 -O1 -ffunction-sections {flags} -c lib.c -o lib.obj;"
           f"lld-link -lldmingw -dll -noentry -filealign:{PAGE} -lldmap:map {link} lib.obj")
    rec = Recording(Event(fields="ip tid time callchain"), arch=cpu)
    rec.mmap(PID, LOAD_ADDRESS + PAGE, PAGE, lab.dir / "lib.dll", PAGE)
    pieces = re.findall(r"^(\w+) (\w+) .*\(\.text\$(\w+)\)", (lab.dir / "map").read_text(), re.M)
    return rec, {name: range(LOAD_ADDRESS + int(start, 16),
                             LOAD_ADDRESS + int(start, 16) + int(size, 16))
                 for start, size, name in pieces}


def sample(rec, addresses):
    for address in addresses:
        rec.sample(PID, address, callchain=[USER, address])
    return rec


@pytest.mark.parametrize("cpu", ["x86_64", "i686", "aarch64"])
def test_symbols(lab, cpu):
    rec, spans = build(lab, cpu, link="-debug:symtab")
    sample(rec, [spans[name][end] for name in FUNCTIONS for end in (0, -1)])
    assert names_in(lab, rec, "--trust-paths") == [name for name in FUNCTIONS for _ in range(2)]


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64"])
def test_an_export_ends_with_its_function(lab, cpu):
    rec, spans = build(lab, cpu)
    sample(rec, [spans["exported"][-1], spans["internal_function"][0]])
    assert names_in(lab, rec, "--trust-paths") == ["exported", "[unknown]"]
    assert "stripped" in lab.perfsym("script", "--trust-paths").stderr


def test_dwarf_and_build_id(lab):
    rec, spans = build(lab, "x86_64", "-g", "-debug:dwarf -build-id")
    guid = re.search(r"PDBGUID: [({](.*)[)}]",
                     lab.run("llvm-readobj", "--coff-debug-directory", "lib.dll").stdout)[1]
    # Newer versions print it as a GUID, and older ones as the bytes in the file.
    fields = struct.unpack(">IHH8s" if "-" in guid else "<IHH8s",
                           bytes.fromhex(guid.replace("-", "")))
    build_id = struct.pack(">IHH8s", *fields)
    rec.mmap(PID, LOAD_ADDRESS + PAGE, PAGE, lab.dir / "lib.dll", PAGE, build_id)
    chains = frames_in(lab, sample(rec, spans["internal_function"]))
    assert [("inlined", 3), ("internal_function", 6)] in [
        [(frame.function, frame.line) for frame in chain] for chain in chains]
