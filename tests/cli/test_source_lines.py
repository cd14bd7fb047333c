"""Inline frames and source lines, from DWARF in each of its packagings."""
import re

import pytest

from support.perfdata import USER, Event, Recording
from support.programs import LOAD_ADDRESS, Frame, Program, compile_program

HEADER = """extern volatile int sink;
#define INLINE static inline __attribute__((always_inline))
INLINE void innermost_function(void) {
    __asm__ volatile(MARK ": nop"); }
INLINE void middle_function(void) { sink++;
    innermost_function(); if (__builtin_expect(sink, 0)) __builtin_trap(); sink++; }
"""
SOURCE = """#define MARK "{0}_mark"
#include "sub/inline.h"
void {0}_other(void) {{ sink++; }}
void {0}(void) {{ sink++;
    middle_function(); sink++; }}
"""
UNITS = ("one", "two")


def build(lab, compiler="gcc", flags="-g", link=""):
    lab.need(compiler.split()[0])
    (lab.dir / "sub").mkdir(exist_ok=True)
    (lab.dir / "sub/inline.h").write_text(HEADER)
    for unit in UNITS:
        (lab.dir / f"{unit}.c").write_text(SOURCE.format(unit))
    lab.sh(f"{compiler} -O2 -fPIC -ffunction-sections {flags} -c one.c two.c;"
           f"{compiler} -shared -nostdlib -Wl,--build-id {link} -o lib one.o two.o")
    lib = Program(lab, "lib")
    symbols = lib.symbols()
    lib.marks = [symbols[f"{unit}_mark"].start for unit in UNITS]
    lab.run("llvm-objcopy" if "--target" in compiler else "objcopy",
            *(f"--strip-symbol={unit}_mark" for unit in UNITS), "lib")
    return lib


def chains(lab):
    header = f"{lab.dir}/sub/inline.h"
    return [[Frame("innermost_function", header, 4), Frame("middle_function", header, 6),
             Frame(unit, f"{lab.dir}/{unit}.c", 5)] for unit in UNITS]


def found(lib, *arguments, **identity):
    return [[frame._replace(file=frame.file and frame.file.replace("/./", "/")) for frame in chain]
            for chain in lib.frames(lib.marks, *arguments, **identity)]


@pytest.mark.parametrize("compiler, flags", [
    *((compiler, f"-gdwarf-{version}") for compiler in ("gcc", "clang") for version in "2345"),
    ("gcc", "-g -gdwarf64"), ("clang", "-g -gdwarf64"), ("clang", "-gline-tables-only")])
def test_each_version(lab, compiler, flags):
    assert found(build(lab, compiler, flags)) == chains(lab)


@pytest.mark.parametrize("jobs", [1, 8])
def test_workers_share_inline_frames_but_not_addresses(lab, jobs):
    lib = build(lab)
    rec, expected = lib.recording([]), []
    for pid in range(1, 4):
        rec.mmap(pid, LOAD_ADDRESS + (pid << 24), 1 << 20, lib.path, build_id=lib.build_id)
    for number in range(3000):
        pid, unit = number % 3 + 1, number // 7 % 2
        address = lib.run_time_address(lib.marks[unit]) + (pid << 24)
        rec.sample(pid, address, callchain=[USER, address])
        expected += [f"{address:x} {frame.function}" for frame in chains(lab)[unit]]
    printed = lab.script(rec, "-F", "ip,sym", "--jobs", jobs, env={"PERFSYM_BATCH_ITEMS": "5"})
    assert [line.removesuffix(" (inlined)") for line in printed] == expected


@pytest.mark.parametrize("target", ["i686", "armv7a", "aarch64_be", "riscv64"])
def test_other_classes_and_byte_orders(lab, target):
    lab.need("ld.lld", "llvm-objcopy")
    flags = "-g -mno-relax" if target == "riscv64" else "-g"
    lib = build(lab, f"clang --target={target}-linux-gnu", flags, "-fuse-ld=lld")
    assert found(lib) == chains(lab)


@pytest.mark.parametrize("change", [
    "--compress-debug-sections=zlib", "--compress-debug-sections=zlib-gnu",
    "--compress-debug-sections=zstd", "--remove-section=.debug_aranges"])
def test_changed_sections(lab, change):
    lib = build(lab)
    lab.run("objcopy", change, "lib")
    assert found(lib) == chains(lab)


def test_a_return_address_has_the_line_of_its_call(lab):
    """The instruction after the mark belongs to the function around it."""
    lib = build(lab)
    rec = Recording(Event(fields="ip tid callchain"))
    code, = lib.code
    rec.mmap(7, LOAD_ADDRESS + code.address, 0x1000, lib.path, code.offset, lib.build_id)
    after = LOAD_ADDRESS + lib.marks[0] + {"aarch64": 4, "s390x": 4}.get(lib.arch, 1)
    rec.sample(7, after, callchain=[USER, after, after])
    lines = [line for line in lab.script(rec, "-F", "ip,srcline") if ":" in line]
    assert lines == ["inline.h:6 (inlined)", "one.c:5",
                     "inline.h:4 (inlined)", "inline.h:6 (inlined)", "one.c:5"]


def test_separate_debug_file(lab):
    lib = build(lab)
    lab.sh("objcopy --only-keep-debug lib lib.debug; objcopy -g --add-gnu-debuglink=lib.debug lib")
    assert found(lib) == chains(lab)


def test_no_inline_keeps_the_physical_function(lab):
    lib = build(lab)
    assert [[frame.function for frame in chain] for chain in found(lib, "--no-inline")] == [
        ["one"], ["two"]]


def test_function_inlined_into_its_namesake_stays_marked(lab):
    lib = build(lab)
    lab.sh("objcopy --redefine-sym one=middle_function lib")
    lines = lab.script(lib.recording(lib.marks[:1]), "-F", "ip,sym")
    assert [line.split(" ", 1)[1] for line in lines] == [
        "innermost_function (inlined)", "middle_function (inlined)", "middle_function"]


@pytest.mark.parametrize("options", ["", "--dwarf-5"])
def test_dwz_file_is_followed_and_checked(lab, options):
    lab.need("dwz")
    lib = build(lab)
    lab.sh(f"cp lib twin; dwz {options} -m common lib twin")
    assert found(lib) == chains(lab)
    lab.sh("cp twin common")
    assert found(lib) != chains(lab)
    assert "dwz file common" in lab.perfsym("script").stderr


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_dwo_files_are_followed_and_checked(lab, compiler, version):
    lib = build(lab, compiler, f"-gdwarf-{version} -gsplit-dwarf -fdebug-types-section")
    assert found(lib) == chains(lab)
    lab.sh("cp one.dwo two.dwo")
    first, second = chains(lab)
    assert found(lib) == [first, [second[0]._replace(function="two")]]
    assert ".dwo" in lab.perfsym("script").stderr


@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, "dwp"), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp")])
def test_dwp(lab, compiler, version, packer):
    lab.need(packer)
    lib = build(lab, compiler, f"-gdwarf-{version} -gsplit-dwarf")
    lab.sh(f"{packer} -o lib.dwp one.dwo two.dwo; rm one.dwo two.dwo")
    assert found(lib) == chains(lab)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_discarded_code_claims_no_addresses(lab, linker):
    lab.need(f"ld.{linker}")
    (lab.dir / "dead.c").write_text("""__attribute__((visibility("hidden"))) void dead(void) {
        __asm__(".skip 65536"); }""")
    lab.sh("gcc -g -ffunction-sections -c dead.c")
    assert found(build(lab, link=f"-fuse-ld={linker} -Wl,--gc-sections dead.o")) == chains(lab)


def test_damaged_dwarf_does_no_harm(lab):
    lib = build(lab)
    whole, rec = lib.path.read_bytes(), lib.recording(lib.marks)
    lab.sh("objcopy --dump-section .debug_aranges=first lib")
    for place in range(whole.index((lab.dir / "first").read_bytes()), len(whole) - 2000):
        path = lab.dir / f"damaged{place}"
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x81]) + whole[place + 1:])
        lib.add_to(rec, lib.marks, path)
    outputs = [lab.script(rec, "-F", "ip,sym,srcline", "--jobs", jobs) for jobs in (1, 4)]
    assert outputs[0] == outputs[1]
    assert 100 < sum("innermost_function" in line for line in outputs[0]) < len(rec.records)


def losses(lab):
    return lab.perfsym("script", "-F", "ip,sym,srcline").stderr.splitlines()


@pytest.mark.parametrize("section, start, filling", [
    (".debug_info", 4, b"\xfe"), (".debug_info", 80, b"\x7e" * 60), (".debug_info", 80, bytes(60)),
    (".debug_abbrev", 10, None), (".debug_line", 4, b"\xfe"), (".debug_line", 90, bytes(20)),
    (".debug_str", 1, None), (".debug_rnglists", 12, b"\xfe" * 30)])
def test_damaged_section_is_named(lab, section, start, filling):
    """Without a filling, the section is cut."""
    lib = build(lab)
    assert found(lib) == chains(lab) and not losses(lab)
    lab.sh(f"objcopy --dump-section {section}=part lib")
    whole = (lab.dir / "part").read_bytes()
    (lab.dir / "part").write_bytes(
        whole[:start] + (filling + whole[start + len(filling):] if filling else b""))
    lab.sh(f"objcopy --update-section {section}=part lib")
    assert found(lib) != chains(lab)
    assert [chain[-1].function for chain in found(lib)] == list(UNITS)
    assert lab.perfsym("script", "--strict", "-F", "ip,sym,srcline", check=False).returncode
    assert re.search(rf"/lib: section {section} is damaged at offset (0|0x\w+),", losses(lab)[0])


def test_cut_debug_file_is_named(lab):
    lib = build(lab)
    lab.sh("objcopy --only-keep-debug lib lib.debug; objcopy -g --add-gnu-debuglink=lib.debug lib")
    assert found(lib) == chains(lab)
    lab.sh("truncate -s 2048 lib.debug")
    assert found(lib) != chains(lab)
    assert "lib.debug is cut at offset 0x800" in losses(lab)[0]


def overwrite_section(lib, section, start, filling):
    """Returns where the section lies in the file."""
    listing = lib.lab.run("readelf", "-SW", lib.path).stdout
    offset = int(re.search(rf"{section} +\w+ +\w+ (\w+)", listing)[1], 16)
    with open(lib.path, "r+b") as file:
        file.seek(offset + start)
        file.write(filling)
    return offset


def test_damaged_compressed_section_is_named(lab):
    lib = build(lab, link="-Wl,--compress-debug-sections=zlib")
    offset = overwrite_section(lib, ".debug_info", 40, bytes(8))
    assert found(lib) != chains(lab)
    message, = losses(lab)
    assert f"section .debug_info, at offset {offset:#x} of the file, is damaged" in message


def test_section_that_does_not_fit_in_memory_is_named(lab):
    if lab.is_sanitized():
        pytest.skip("the sanitizer has an allocator of its own")
    lib = build(lab)
    lab.sh("objcopy --dump-section .debug_info=part lib; seq 300000 >>part;"
           "objcopy --update-section .debug_info=part lib; objcopy --compress-debug-sections lib")
    overwrite_section(lib, ".debug_info", 8, (200 << 20).to_bytes(8, "little"))  # its full size
    lib.recording(lib.marks).write(lab.dir / "perf.data")
    done = lab.sh("ulimit -v 150000; $PERFSYM script --jobs 1 -F ip,sym,srcline")
    assert re.search(r"section .debug_info, .* does not fit in memory", done.stderr)
    assert "two" in done.stdout


LOCAL_FUNCTIONS = """#define INLINE __attribute__((always_inline))
#define MARK(name) __asm__ volatile(#name ": nop")
namespace { struct Lexer { INLINE void step() { MARK(m1); } };
            struct Emitter { void step(); }; }
INLINE inline void Emitter::step() { MARK(m2); }
namespace json { INLINE static inline void skip() { MARK(m3); }
void parse(int) {
    struct Local { INLINE void step() { MARK(m4); } };
    auto first = []() INLINE { MARK(m5); };
    auto second = []() INLINE { [](int) INLINE { MARK(m6); }(0); };
    Lexer().step(); Emitter().step(); skip(); Local().step(); first(); second();
} }
int main() { json::parse(0); }"""


@pytest.mark.parametrize("flags", ["-g", "-gdwarf-4", "-g -flto", "-g -gsplit-dwarf"])
def test_inlined_functions_without_linkage_names_are_qualified(lab, flags):
    app = compile_program(lab, "app", LOCAL_FUNCTIONS, flags, compiler="g++", suffix="cc")
    marks = [app.symbols()[f"m{number}"].start for number in range(1, 7)]
    lab.sh("objcopy --wildcard --strip-symbol='m[1-6]' app")
    assert [re.sub(r"(@\d+):\d+", r"\1", chain[0].function) for chain in app.frames(marks)] == [
        "(anonymous namespace)::Lexer::step", "(anonymous namespace)::Emitter::step", "json::skip",
        "json::parse::Local::step", "json::parse::{lambda@9}::operator()",
        "json::parse::{lambda@10}::operator()::{lambda@10}::operator()"]
    assert app.frames(marks[:1], "--no-demangle")[0][0].function == "step"
