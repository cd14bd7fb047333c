"""`symbolize`, and perfsym under the names llvm-symbolizer and addr2line."""
import json
import shutil
import subprocess

import pytest

from conftest import PERFSYM
from support.programs import compile_program, symbols_of

SOURCE = """volatile int sink;
int table[10];
namespace space { struct Box { int fill(int); }; }
static inline __attribute__((always_inline)) void inner(int n) { while (n--) sink += n; }
inline __attribute__((always_inline)) void middle(int n) { inner(n); sink = 1; inner(sink); }
__attribute__((noinline)) int space::Box::fill(int n) { static int calls; middle(n);
    return table[n] = ++calls; }
int main(int n, char **) { middle(n); return space::Box().fill(n); }
"""
FILL = "_ZN5space3Box4fillEi"
BUILD_ID = "0123456789abcdef"


@pytest.fixture(scope="module")
def lab(module_lab):
    lab = module_lab
    lab.need("g++", "clang++", "llvm-symbolizer", "addr2line")
    (lab.dir / "app.cc").write_text(SOURCE)
    lab.sh(f"""g++ -O2 -g -Wl,--build-id=0x{BUILD_ID} app.cc -o gcc
               clang++ -O2 -gdwarf-4 -fdebug-info-for-profiling app.cc -o clang
               clang++ -O2 -g -gsplit-dwarf -c app.cc -o split.o; clang++ split.o -o split
               g++ -O2 -g -c app.cc -o app.o
               mkdir bin
               for name in llvm-symbolizer llvm-addr2line addr2line; do
                   ln -s $PERFSYM bin/$name; done""")
    return lab


def span(lab, path, symbol):
    return dict(symbols_of(lab, path))[symbol]


def lines(addresses, form="{:#x}"):
    return "".join(form.format(address) + "\n" for address in addresses).encode()


def code_of(lab, path):
    return [*span(lab, path, "main"), *span(lab, path, FILL), 0]


def assert_same(lab, program, *arguments, input=b""):
    ours, theirs = (lab.run(path, *arguments, input=input).stdout
                    for path in (lab.dir / "bin" / program, program))
    assert ours == theirs and "app.cc" in ours


@pytest.mark.parametrize("path", ["gcc", "clang", "split"])
def test_json_is_llvms(lab, path):
    assert_same(lab, "llvm-symbolizer", "--output-style=JSON",
                input=lines(code_of(lab, path), f'CODE "{path}" {{:#x}}'))


@pytest.mark.parametrize("options", [
    "", "-a -p", "--verbose", "--no-inlines", "--inlining -demangle=false", "-f=none -p",
    "--functions=short", "-s", "--relativenames", "--output-style=GNU",
    "--output-style=GNU --no-inlines", "--output-style=JSON -p",
    "--relative-address", "--demangle --inlines --default-arch=x86_64"])
def test_llvms_options(lab, options):
    assert_same(lab, "llvm-symbolizer", "--obj=clang", *options.split(),
                input=lines(code_of(lab, "clang"), "{:d}"))


@pytest.mark.parametrize("options", ["", "--output-style=JSON", "--output-style=JSON -p"])
def test_addresses_as_operands(lab, options):
    start = span(lab, "gcc", FILL).start + 0x1000
    assert_same(lab, "llvm-symbolizer", "-e", "gcc", "--adjust-vma=0x1000", *options.split(),
                hex(start), hex(start + 4))


def test_skip_line_zero(lab):
    """The layouts are those of llvm-symbolizer 22. Version 14 lacks the option."""
    (lab.dir / "zero.s").write_text("""
        .file 1 "zero.c"
        .section .text.main, "ax"; .globl main
        main: .loc 1 7 3; nop; .loc 1 0 1; nop; .loc 1 0 2; nop; .loc 1 9 4; .loc 1 0 5; nop
        .size main, 4
        .section .text.other, "ax"
        other: .loc 1 0 6; nop
        .size other, 1
        .section .debug_abbrev  # a unit with DW_AT_stmt_list, DW_AT_low_pc and DW_AT_high_pc
        .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x0b, 0, 0, 0
        .section .debug_info
        .long 21; .short 4; .long 0; .byte 8, 1; .long 0; .quad main; .byte 64""")
    lab.sh("clang++ -gdwarf-4 -Wa,--noexecstack zero.s -o zero")  # GNU as drops line 0
    main, other = span(lab, "zero", "main"), span(lab, "zero", "other")

    def answer(addresses, *options):
        return lab.perfsym("symbolize", "-e", "zero", "-s", "-f=none", "--skip-line-zero",
                           *options, input=lines(addresses)).stdout

    assert answer([*main, *other]).split("\n\n") == [
        "zero.c:7:3", "zero.c:7:3 (approximate)", "zero.c:7:3 (approximate)",
        "zero.c:9:4 (approximate)", "zero.c:0:6", ""]
    assert answer(main[1:2], "--output-style=GNU") == "zero.c:7 (approximate)\n"
    assert answer(main[1:2], "--verbose").endswith("Column: 3\n  Approximate: true\n\n")
    assert [json.loads(line)["Symbol"][0].get("Approximate") for line in
            answer(main[:2], "--output-style=JSON").splitlines()] == [None, True]


def test_llvm_addr2line(lab):
    lab.need("llvm-addr2line")
    assert_same(lab, "llvm-addr2line", "-afi", "-e", "clang",
                input=lines(code_of(lab, "clang"), "{:x}"))


@pytest.mark.parametrize("options", ["", "-aif", "-fipC", "-ip", "-afps --demangle=auto"])
def test_addr2lines_options(lab, options):
    """In C: binutils names a C++ function without a linkage name by the symbol around it."""
    (lab.dir / "c").mkdir(exist_ok=True)
    (lab.dir / "c/app.cc").write_text("""volatile int sink;
        static inline void inner(void) { sink++; }
        int main(void) { inner(); return sink; }""")
    lab.sh("test -e a.out || gcc -O2 -g -xc c/app.cc")
    assert_same(lab, "addr2line", *options.split(),
                input=lines(span(lab, "a.out", "main"), "{:016x}\n,"))


def test_a_section_of_a_relocatable_file(lab):
    def answer(*arguments):
        return lab.run("bin/addr2line", "-fis", "-e", "app.o", *arguments).stdout.split()[-2:]

    assert answer("0") == [FILL, "app.cc:6"]
    assert answer("-j", ".text.startup", "0") == ["main", "app.cc:8"]
    assert answer(",") == ["??", "??:0"]  # which perf waits for


def test_sections_of_a_relocatable_file_do_not_share_addresses(lab):
    (lab.dir / "apart.s").write_text("""
        .text
        .globl unsized, strong; .weak weak
        .type unsized, STT_FUNC; .type strong, STT_FUNC; .type weak, STT_FUNC
        unsized: .skip 16
        strong: weak: .skip 8
        .size strong, 8; .size weak, 8
        .data
        .skip 4
        .type variable, STT_OBJECT; variable: .skip 4; .size variable, 4
        """)
    lab.sh("gcc -c apart.s")
    answers = lab.run("bin/addr2line", "-f", "-e", "apart.o", "6", "10").stdout.split()
    assert answers[::2] == ["unsized", "strong"]


def test_a_folded_function_has_the_name_that_goes_with_its_lines(lab):
    lab.need("ld.lld")
    (lab.dir / "twins.c").write_text("""volatile int sink;
        __attribute__((noinline)) int one(int n) { return n * 7 + sink; }
        __attribute__((noinline)) int another(int n) { return n * 7 + sink; }
        int main(int n, char **words) { return one(n) + another(n); }""")
    lab.sh("clang -O2 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all twins.c -o twins")
    address = span(lab, "twins", "one").start
    assert address == span(lab, "twins", "another").start
    answer = lab.run("bin/addr2line", "-fs", "-e", "twins", f"{address:x}").stdout.split()
    assert answer in (["one", "twins.c:2"], ["another", "twins.c:3"])


@pytest.mark.parametrize("path", ["gcc", "clang", "split"])
def test_data(lab, path):
    table, calls = span(lab, path, "table"), span(lab, path, f"_ZZ{FILL[2:]}E5calls")
    text = lab.perfsym("symbolize", "-s", input=lines(
        [table.start + 8, calls.start, 2**40], f"DATA {path} {{:#x}}")).stdout
    assert text == (f"table\n{table.start} 40\napp.cc:2\n\n"
                    f"space::Box::fill(int)::calls\n{calls.start} 4\napp.cc:6\n\n"
                    "??\n0 0\n??:?\n\n")


def test_a_symbol_stands_for_its_address(lab):
    address = span(lab, "gcc", FILL).start + 4
    by_name, by_address = (lab.run("bin/addr2line", "-afi", "-e", "gcc", word).stdout
                           for word in (f"{FILL}+4", f"{address:x}"))
    assert by_name == by_address
    answer, = json.loads(lab.perfsym("symbolize", "--output-style=JSON", "gcc main").stdout)
    assert (answer["SymName"], answer["Loc"][0]["Line"]) == ("main", 8)


def test_build_ids(lab):
    folder = lab.dir / "debug/.build-id" / BUILD_ID[:2]
    folder.mkdir(parents=True)
    lab.run("objcopy", "--only-keep-debug", "gcc", folder / f"{BUILD_ID[2:]}.debug")
    shutil.copy(lab.dir / "clang", folder / "ff.debug")
    address = hex(span(lab, "gcc", FILL).start + 4)
    expected = lab.run("llvm-symbolizer", "-e", "gcc", address).stdout

    def answer(*words):
        return lab.perfsym("symbolize", "--debug-file-directory=debug", *words).stdout

    assert answer(f"BUILDID:{BUILD_ID} {address}") == expected
    assert answer(f"--build-id={BUILD_ID}", address) == expected
    assert answer(f"BUILDID:{BUILD_ID[:2]}ff {address}") == "??\n??:0:0\n\n"


LOCALS = """struct Pair { long first; char second; int get(); };
typedef const Pair Row[3];
void use(const void *, int = 0);
static inline __attribute__((always_inline)) void inner(int n) { int copy = n; use(&copy); }
extern "C" int outer(int count, Pair &pair) {
    char grid[2][5];
    Row row = {};
    int (Pair::*method)() = &Pair::get;
    int kept = count * 3;
    use(grid), use(row, kept), use(&method), inner(kept), use(&kept);
    return pair.second;
}
"""


@pytest.mark.parametrize("flags", [
    "-O0 -g", "-O2 -gdwarf-4", "-O2 -gdwarf-5", "-O2 -gdwarf-4 -gsplit-dwarf",
    "-O2 -gdwarf-5 -gsplit-dwarf", "-O1 -g --target=aarch64-linux-gnu -fsanitize=hwaddress"])
def test_local_variables(lab, flags):
    lab.need("ld.lld")
    (lab.dir / "locals.cc").write_text(LOCALS)
    lab.sh(f"clang++ {flags} -fPIC -c locals.cc; ld.lld -shared locals.o -o locals")
    request = f"FRAME locals {span(lab, 'locals', 'outer').start}"
    found = json.loads(lab.perfsym("symbolize", "--output-style=JSON", request).stdout)[0]["Frame"]
    assert {(row["FunctionName"], row["Name"]): (row["DeclLine"], int(row["Size"], 16))
            for row in found if "FrameOffset" in row}.items() >= {
        ("outer", "grid"): (6, 10), ("outer", "row"): (7, 48), ("outer", "method"): (8, 16),
        ("outer", "kept"): (9, 4), ("inner", "copy"): (4, 4)}.items()
    assert any(row["TagOffset"] for row in found) == ("hwaddress" in flags)
    # LLVM loses the offset of the last variable, which is an inlined function's, under -O2.
    compared = -1 if "-O2" in flags else None
    if "split" not in flags:
        peer = lab.run("llvm-symbolizer", "--output-style=JSON", request).stdout
        assert found[:compared] == json.loads(peer)[0]["Frame"][:compared]
        own, peer = (lab.run(program, request).stdout.strip().splitlines()
                     for program in ("bin/llvm-symbolizer", "llvm-symbolizer"))
        assert own[:compared] == peer[:compared]


@pytest.mark.parametrize("flags", [[], ["--pretty-print"]])
def test_a_long_answer_in_json_is_whole(lab, flags):
    names = [f"variable{number}" for number in range(2000)]
    (lab.dir / "many.cc").write_text(f"int main() {{ int {', '.join(names)}; }}")
    lab.sh("g++ -g many.cc -o many")
    text = lab.perfsym("symbolize", "--output-style=JSON", *flags,
                       f"FRAME many {span(lab, 'many', 'main').start}").stdout
    assert [row["Name"] for row in json.loads(text)[0]["Frame"]] == names


def test_each_faulty_line_gets_one_answer(lab):
    asked = b'missing 0x1\n"gcc 0x1\ngcc\n\nBUILDID:xyz 1\napp.cc 1\r\nFRAME gcc 0x7000000'
    done = lab.perfsym("symbolize", input=asked)
    assert done.stdout == "??\n??:0:0\n\n" * 6 + "??\n\n"
    for cause in ("missing: No such file", "no closing quote", "not a build ID", "app.cc"):
        assert cause in done.stderr
    text = lab.perfsym("symbolize", "--output-style=JSON", input=asked).stdout
    assert ["Error" in json.loads(line) for line in text.splitlines()] == [
        True, True, True, False, True, True, False]


@pytest.mark.parametrize("arguments, cause", [
    ("addr2line -e missing 1", "missing"), ("addr2line -e gcc -j .none 1", ".none"),
    ("llvm-symbolizer --filter-markup", "--filter-markup")])
def test_failures(lab, arguments, cause):
    done = lab.sh(f"bin/{arguments}", check=False)
    assert done.returncode == 1 and cause in done.stderr and not done.stdout


@pytest.mark.parametrize("arguments", ["addr2line -V", "addr2line -v", "llvm-symbolizer --version"])
def test_version(lab, arguments):
    assert lab.sh(f"bin/{arguments}").stdout == lab.perfsym("version").stdout


def test_options_from_a_file_and_the_environment(lab):
    (lab.dir / "words").write_text("--obj gcc\n-s")
    done = lab.run("bin/llvm-symbolizer", "@words", "main", env={"LLVM_SYMBOLIZER_OPTS": "-p"})
    assert done.stdout.startswith("main at app.cc:8:")


def test_answers_before_it_reads_on(lab):
    with subprocess.Popen(["timeout", "60", PERFSYM, "symbolize", "-e", "gcc", "--no-inlines"],
                          cwd=lab.dir, env=lab.env, bufsize=0, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as child:
        for symbol, name in ("main", b"main\n"), (FILL, b"space::Box::fill(int)\n"):
            child.stdin.write(lines([span(lab, "gcc", symbol).start]))
            assert [child.stdout.readline() for _ in range(3)][::2] == [name, b"\n"]
    assert child.returncode == 0


@pytest.mark.parametrize("jobs", [1, 3, 7])
def test_many_requests_keep_their_order(lab, jobs):
    asked = lines(reversed(code_of(lab, "gcc")))
    (lab.dir / "many").write_bytes(asked * 400)
    expected = lab.run("llvm-symbolizer", "-e", "gcc", input=asked).stdout * 400
    assert bool(lab.sh(f"$PERFSYM symbolize --jobs {jobs} -e gcc <many").stdout == expected)


@pytest.mark.parametrize("names", [("spin", "__spin"), ("__spin", "spin")])
def test_addr2line_names_an_assembler_function_as_perf_does(lab, tmp_path, names):
    source = "".join(f".globl {name}\n.type {name}, %function\n{name}:\n" for name in names)
    source += "nop\nnop\n" + "".join(f".size {name}, . - {name}\n" for name in names)
    program = compile_program(lab, "aliases", source, "-g -shared -nostdlib", suffix="S")
    (tmp_path / "addr2line").symlink_to(PERFSYM)
    done = lab.run(tmp_path / "addr2line", "-fe", "aliases", hex(program.symbols()["spin"].start))
    assert done.stdout.split()[0] == "spin"
