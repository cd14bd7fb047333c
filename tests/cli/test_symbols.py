"""Names from ELF files of every make."""
import random
import re
import struct

import pytest

from support.programs import Program, compile_program

TWO = """volatile int sink;
static __attribute__((noinline)) void hidden(void) { sink++; }
void shown(void) { hidden(); sink++; }
int main(void) { shown(); }"""
LINKERS = ["bfd", "gold", "lld", "mold"]
TARGETS = {"x86_64": "x86_64-linux-gnu", "i386": "i686-linux-gnu", "arm64": "aarch64-linux-gnu",
           "arm": "arm-linux-gnueabihf", "s390x": "s390x-linux-gnu", "riscv": "riscv64-linux-gnu"}


def starts(program, *names):
    symbols = program.symbols()
    return [symbols[name].start for name in names]


def assemble(lab, source):
    return compile_program(lab, "lib", source, "-shared -nostdlib", suffix="s")


@pytest.mark.parametrize("layout", ["-pie", "-no-pie", "-static"])
@pytest.mark.parametrize("linker", LINKERS)
def test_each_linker_and_layout(lab, linker, layout):
    lab.need(f"ld.{linker}")
    app = compile_program(lab, "app", TWO, f"-fuse-ld={linker} {layout}")
    symbols = app.symbols()
    addresses = [symbols["hidden"][0], symbols["hidden"][-1], symbols["shown"][0]]
    assert app.names(addresses) == ["hidden", "hidden", "shown"]

    # With nothing but the debug file, the offsets of the segments have to be worked out.
    digits = app.build_id.hex()
    folder = f"root/usr/lib/debug/.build-id/{digits[:2]}"
    lab.sh(f"mkdir -p {folder}; objcopy --only-keep-debug app {folder}/{digits[2:]}.debug")
    assert app.names(addresses, "--symfs", "root") == ["hidden", "hidden", "shown"]


def test_file_without_segments(lab):
    app = compile_program(lab, "app", TWO)
    addresses, image = starts(app, "shown"), bytearray(app.path.read_bytes())
    count_at = 56 if image[4] == 2 else 44
    image[count_at:count_at + 2] = bytes(2)
    app.path.write_bytes(image)
    assert app.names(addresses) == ["shown"]


def test_stripped_file_keeps_its_exported_names(lab):
    app = compile_program(lab, "app", TWO, "-rdynamic")
    addresses = starts(app, "hidden", "shown")
    lab.sh("strip app")
    assert app.names(addresses) == ["[unknown]", "shown"]
    assert "stripped" in lab.perfsym("script").stderr


def test_mini_debug_info_joins_the_exported_names(lab):
    lab.need("xz")
    app = compile_program(lab, "app", TWO, "-rdynamic")
    addresses = starts(app, "hidden", "shown")
    lab.sh("objcopy --only-keep-debug app mini; strip -K hidden mini; xz mini; strip app;"
           "objcopy --add-section .gnu_debugdata=mini.xz app")
    assert app.names(addresses) == ["hidden", "shown"]


def test_symbol_without_a_size_ends_with_its_fde_or_section(lab):
    lib = assemble(lab, """
        .type framed, %function; .type bare, %function; .type last, %function
        framed: .cfi_startproc; .skip 16; .cfi_endproc
                .skip 16
        bare:   .skip 16
                .cfi_startproc; .skip 16; .cfi_endproc
        last:   .skip 16
        .section .more, "ax"; .skip 16""")
    start, = starts(lib, "framed")
    addresses = [start + offset for offset in (15, 16, 47, 48, 79)] + [lib.sections[".more"][0]]
    assert lib.names(addresses) == ["framed", "[unknown]", "bare", "[unknown]", "last", "[unknown]"]


def test_outer_symbol_resumes_after_a_nested_one(lab):
    lib = assemble(lab, """
        .type outer, %function; .size outer, 48; .type inner, %function; .size inner, 16
        outer: .skip 16
        inner: .skip 48""")
    start, = starts(lib, "outer")
    assert lib.names([start + offset for offset in (15, 16, 32, 48)]) == [
        "outer", "inner", "outer", "[unknown]"]


def test_names_are_demangled(lab):
    names = {"_ZN5space4Type3runEi": "space::Type::run",
             "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
             "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
             "camlStdlib__List__map_23": "Stdlib.List.map_23", "_Znonsense": "_Znonsense",
             "camlStdlib.$40_12": "Stdlib.@_12", "camlCaf$c3$a9.x$27_1": "Café.x'_1",
             "camlShop$add_item_12": "Shop.add_item_12", "camlA__B$decode_3": "A.B.decode_3",
             "camlShop$c3po_1": "Shop.c3po_1", "camlShop$$$2b$$2b_4": "Shop.++_4",
             "camlCaf$$c3$$a9$face_2": "Café.face_2",
             "_D4demo5grindFZv": "demo.grind", "_Dmain": "D main", "_DYNAMIC_": "_DYNAMIC_",
             "_D4demo3Set4sizeMxFiZm.part.0": "demo.Set.size", "_D4demo": "_D4demo",
             "_D4demo__T3addTiZQhFiZi": "demo.add!(int).add"}
    lib = assemble(lab, "".join(f"{name}: .skip 4\n" for name in names))
    addresses = starts(lib, *names)
    assert lib.names(addresses) == list(names.values())
    assert lib.names(addresses, "--no-demangle") == list(names)
    assert lib.names(addresses[:1], "-v") == ["space::Type::run(int)"]
    assert lib.names(addresses[-1:], "-v") == ["demo.add!(int).add(int)"]


def test_d_name_that_expands_without_end_stays_mangled(lab):
    # Each parameter is a map from the one before it to the one before it.
    name = "_D1a1fFHiiHQeQg" + "HQgQi" * 60 + "Zv"
    lib = assemble(lab, f"{name}: .skip 4\n")
    assert lib.names(starts(lib, name)) == [name]


STUBS = """void first(void), second(void), taken(void);
static void chosen(void) {}
static void *volatile choice = chosen;
static void *resolve(void) { return choice; }
__attribute__((ifunc("resolve"))) void indirect(void);
void *address(void) { return taken; }
""" + "".join(f"int via_{name}(void) {{ {name}(); return 1; }}\n"
              for name in ("first", "second", "taken", "indirect"))


def call_target(lab, function, *options):
    """Where the function's last call goes, by LLVM's disassembler."""
    text = lab.run("llvm-objdump", f"--disassemble-symbols={function}", "--no-show-raw-insn",
                   *options, "lib").stdout
    if far := re.search(r"(\w+):\s+auipc\s+ra, (\w+)\n.*jalr\s+(-?\w+)", text):
        return (int(far[1], 16) + (int(far[2], 0) << 12) + int(far[3], 0)) % 2**32
    return int(re.findall(r"\s(?:call[lq]|blx?|brasl|jal)\s.*?0x(\w+)", text)[-1], 16)


@pytest.mark.parametrize("arch, linker, flags", [
    *((arch, linker, "") for arch in ("x86_64", "i386", "arm64", "arm") for linker in LINKERS),
    ("x86_64", "bfd", "-z ibtplt"), ("x86_64", "bfd", "-z now"), ("x86_64", "lld", "-z force-ibt"),
    ("i386", "bfd", "-z ibtplt"), ("i386", "bfd", "-z now"), ("arm64", "bfd", "-z force-bti"),
    ("arm64", "lld", "-z pac-plt"), ("arm", "bfd", "--long-plt"), ("s390x", "bfd", ""),
    ("s390x", "gold", ""), ("s390x", "mold", ""), ("riscv", "lld", ""), ("riscv", "mold", "")])
def test_stubs_are_named_by_their_slots(lab, arch, linker, flags):
    target, ld = TARGETS[arch], f"ld.{linker}"
    if linker in ("bfd", "gold"):
        ld = f"{TARGETS['x86_64'] if arch == 'i386' else target}-{ld}"
    lab.need("clang", "llvm-objdump", ld)
    (lab.dir / "lib.c").write_text(STUBS)
    lab.sh(f"clang --target={target} -O1 -fPIC -c lib.c {'-mno-relax' * (arch == 'riscv')};"
           f"{ld} {'-m elf_i386' * (arch == 'i386')} -shared -Bsymbolic --build-id=sha1 {flags} "
           "-o lib lib.o")
    callees = ["first", "second", "taken", "indirect"]
    targets = [call_target(lab, f"via_{name}", f"--triple={target}") for name in callees]
    names = Program(lab, "lib").names(targets + [start + 5 for start in targets])
    assert names == [f"{name}@plt" for name in callees] * 2


@pytest.mark.parametrize("linker", LINKERS)
def test_stub_in_a_static_program(lab, linker):
    lab.need(f"ld.{linker}", "llvm-objdump")
    app = compile_program(lab, "lib", STUBS + "void first() {} void second() {} void taken() {}"
                          "int main() {}", f"-static -fuse-ld={linker}")
    assert app.names([call_target(lab, "via_indirect")]) == ["indirect@plt"]


def go_table(magic, start):
    """The functions main.one and main.two, 16 bytes each, in the layout of that Go version."""
    names = b"main.one\0main.two\0\0\0\0\0\0\0"
    header = struct.pack("<IHBBQ", magic, 0, 1, 8, 2)
    if magic == 0xfffffffb:
        return (header + struct.pack("<5Q", start, 56, start + 16, 72, start + 32)
                + struct.pack("<QI4xQI4x", start, 88, start + 16, 97) + names)
    if magic == 0xfffffffa:
        return (header + struct.pack("<6Q", 0, 64, 0, 0, 0, 88) + names
                + struct.pack("<5Q", start, 40, start + 16, 56, start + 32)
                + struct.pack("<QI4xQI4x", start, 0, start + 16, 9))
    return (header + struct.pack("<7Q", 0, start, 72, 0, 0, 0, 96) + names
            + struct.pack("<9I", 0, 20, 16, 28, 32, 0, 0, 16, 9))


@pytest.mark.parametrize("magic", [0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1], ids=hex)
def test_go_table_of_each_version(lab, magic):
    lib = assemble(lab, ".skip 48")
    start = lib.sections[".text"].start
    (lab.dir / "table").write_bytes(go_table(magic, start))
    lab.sh("objcopy --add-section .gopclntab=table lib")
    assert lib.names([start + offset for offset in (0, 15, 16, 32)]) == [
        "main.one", "main.one", "main.two", "[unknown]"]


@pytest.mark.parametrize("has_module_data, expected", [
    (True, ["[unknown]", "main.one", "main.two"]), (False, ["[unknown]"] * 3)])
def test_go_table_that_does_not_say_where_the_text_is(lab, has_module_data, expected):
    """Since Go 1.26. In a cgo program, C code comes first."""
    (lab.dir / "table").write_bytes(go_table(0xfffffff1, 0))
    lib = assemble(lab, f"""
        .skip 16
        .Lgo: .skip 32
        .section .gopclntab, "a"
        .Ltable: .incbin "table"
        .section .go.module, "aw"
        .quad {".Ltable" if has_module_data else 0}, .Ltable + 72
        .skip 18 * 8
        .quad .Lgo, .Lgo + 32, .Lgo""")
    assert lib.names([lib.sections[".text"].start + offset for offset in (0, 16, 32)]) == expected


def test_damaged_files_do_no_harm(lab):
    app = compile_program(lab, "app", TWO, "-g")
    whole, addresses = app.path.read_bytes(), [*starts(app, "shown"), app.sections[".plt"][0]]
    rec = app.recording(addresses)
    for number, place in enumerate(range(0, len(whole), 12)):
        if not any(whole[place:place + 4]):
            continue
        path = lab.dir / f"damaged{number}"
        path.write_bytes(whole[:place] + b"\xff\xfe\x80\x7f" + whole[place + 4:])
        app.add_to(rec, addresses, path)
    rec.write(lab.dir / "perf.data")
    text = lab.perfsym("script", "-F", "ip,sym,srcline").stdout
    names = re.findall(r"^\t *\w+ (\S+)", text, re.M)
    assert names.count("shown") > 100 and "[unknown]" in names


def test_every_byte_has_its_own_name_in_whatever_order_they_come(lab):
    """`script` names a sampled address from an earlier one nearby, where it can."""
    lib = assemble(lab, """
        .type outer, %function; .size outer, 48; .type inner, %function; .size inner, 15
        .type short, %function; .size short, 7; .globl short; .type long, %function; .size long, 20
        .type framed, %function; .type huge, %function; .size huge, 20000
        outer:  .skip 16
        inner:  .skip 40
        short: long: .skip 24
        framed: .cfi_startproc; .skip 9; .cfi_endproc
                .skip 3
        huge:   .skip 20001""")
    start, = starts(lib, "outer")
    stretches = [("outer", range(16)), ("inner", range(15)), ("outer", range(31, 48)),
                 (None, range(8)), ("short", range(7)), ("long", range(7, 20)), (None, range(4)),
                 ("framed", range(9)), (None, range(3)), ("huge", range(20000)), (None, range(1))]
    wanted = [f"{name}+{offset:#x}" if name else "[unknown]"
              for name, offsets in stretches for offset in offsets]
    places = [*range(120), *range(120, len(wanted), 61), len(wanted) - 2, len(wanted) - 1]
    for order in (places, places[::-1], random.Random(1).sample(places, len(places)) * 3):
        recording = lib.recording([start + place for place in order])
        for chains in ([], ["-G"]):
            lines = lab.script(recording, "-F", "ip,sym,symoff", *chains)
            assert [line.split()[1] for line in lines if line] == [wanted[at] for at in order]
