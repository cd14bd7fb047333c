"""Code that the kernel generates or changes, and the bytes of its code."""
import struct

import pytest

from support.kernel import (KERNEL_ID, MODULES, TEXT, KernelRecording, code_at, kallsyms, kcore,
                            named, save, vmlinux)

PROGRAMS = 0xffff8000080bd000
UNMAPPED = "[unknown] ([unknown])"
TAG_A, TAG_B = b"\xaa" * 8, b"\xbb" * 8
FIRST, SECOND = f"bpf_prog_{TAG_A.hex()}_first", f"bpf_prog_{TAG_B.hex()}_second"


def own(name, offset):
    return f"{name}+{offset:#x} ({name})"


def words(first, count):
    """Code in which each instruction is different."""
    return struct.pack(f"<{count}I", *range(first, first + count))


def word(value):
    return words(value, 1).hex()


def test_a_program_that_is_not_jited_changes_nothing(lab):
    save(lab.dir / "kallsyms", kallsyms())
    rec = KernelRecording()
    for name in "", "bpf_prog_interpreted":
        rec.ksymbol(TEXT + 0x200, 0, name)
        rec.hit(TEXT + 0x200, TEXT + 0x100)
        rec.ksymbol(TEXT + 0x200, 0, name, unregister=True)
        rec.hit(TEXT + 0x200, TEXT + 0x100)
    assert named(lab, rec, "--kallsyms", "kallsyms") == [
        "read_zero+0x0 ([kernel.kallsyms])", "schedule+0x0 ([kernel.kallsyms])"] * 4


def test_programs_are_named_by_time_where_addresses_are_reused(lab):
    save(lab.dir / "kallsyms", kallsyms(bpf=[(PROGRAMS, "bpf_prog_loaded_afterwards")]))
    rec = KernelRecording()
    rec.ksymbol(PROGRAMS + 0x20, 0x40, FIRST)
    rec.hit(PROGRAMS + 0x30)
    rec.ksymbol(PROGRAMS + 0x20, 0x40, FIRST, unregister=True)
    rec.hit(PROGRAMS + 0x30)
    rec.ksymbol(PROGRAMS, 0x40, SECOND)
    rec.hit(PROGRAMS + 0x30, PROGRAMS + 0x40)
    assert named(lab, rec, "--kallsyms", "kallsyms") == [
        own(FIRST, 0x10), UNMAPPED, own(SECOND, 0x30), UNMAPPED]


def test_a_late_unload_spares_the_next_program(lab):
    rec = KernelRecording()
    rec.ksymbol(PROGRAMS, 0x40, FIRST)
    rec.ksymbol(PROGRAMS, 0x40, SECOND)
    rec.ksymbol(PROGRAMS, 0x40, FIRST, unregister=True)
    assert named(lab, rec.hit(PROGRAMS)) == [own(SECOND, 0)]


@pytest.mark.parametrize("address, below", [
    (TEXT + 0x110, "schedule+0x14 ([kernel.kallsyms])"), (MODULES + 0x10, "fs_read+0x14 ([fs])"),
    (MODULES + 0x8010, "late_read+0x14 ([late])")])
def test_a_range_hides_what_lies_under_it_only_while_it_lives(lab, address, below):
    save(lab.dir / "kallsyms", kallsyms(fs=[(MODULES, "fs_read")],
                                        late=[(MODULES + 0x8000, "late_read")]))
    rec = KernelRecording()
    rec.module(MODULES, 0x1000, "[fs]")
    rec.ksymbol(address, 0x10, "ftrace_trampoline", kind=2)
    rec.hit(address + 4)
    rec.ksymbol(address, 0x10, "ftrace_trampoline", kind=2, unregister=True)
    assert named(lab, rec.hit(address + 4), "--kallsyms", "kallsyms") == [
        own("ftrace_trampoline", 4), below]


def test_kallsyms_names_a_program_that_no_record_does(lab):
    save(lab.dir / "kallsyms", kallsyms(bpf=[(PROGRAMS, FIRST)]))
    assert named(lab, KernelRecording().hit(PROGRAMS + 4), "--kallsyms", "kallsyms") == [
        own(FIRST, 4)]


def test_many_programs_come_and_go(lab):
    rec, expected = KernelRecording(), []
    for number in range(20000):
        address = PROGRAMS + number * 7919 % 20000 * 0x40
        rec.ksymbol(TEXT + 0x200, 0, "")
        rec.ksymbol(address, 0x40, f"bpf_prog_{number}")
        if number % 2:
            rec.ksymbol(address, 0x40, f"bpf_prog_{number}", unregister=True)
        if number % 7 == 0:
            rec.hit(address)
            expected.append(UNMAPPED if number % 2 else own(f"bpf_prog_{number}", 0))
    assert named(lab, rec, "--jobs", "1") == named(lab, rec, "--jobs", "8") == expected


@pytest.mark.parametrize("order", "<>")
def test_program_info_gives_code_and_lines(lab, order):
    rec = KernelRecording(arch="aarch64", order=order)
    rec.bpf_programs(
        ([(PROGRAMS, TAG_A, words(1, 4)), (PROGRAMS + 0x100, TAG_B, words(5, 4))],
         [(PROGRAMS, 1, 10), (PROGRAMS + 8, 1, 11), (PROGRAMS + 0x100, 5, 20)]),
        ([(PROGRAMS, TAG_B, words(9, 4))], [(PROGRAMS, 5, 30)]), strings=b"\0a.c\0b.c\0")
    rec.ksymbol(PROGRAMS, 16, FIRST)
    rec.ksymbol(PROGRAMS + 0x100, 16, SECOND)
    rec.hit(PROGRAMS + 4, PROGRAMS + 12, PROGRAMS + 0x104)
    rec.ksymbol(PROGRAMS, 16, SECOND)
    rec.hit(PROGRAMS + 4)
    assert lab.script(rec, "-F", "ip,srcline")[1::2] == ["a.c:10", "a.c:11", "b.c:20", "b.c:30"]
    assert code_at(lab, rec) == [word(2), word(4), word(6), word(10)]


def test_pokes_change_the_code_from_their_time_on(lab):
    save(lab.dir / "image", vmlinux(code=words(0, 0x400), arch="aarch64"))
    text = TEXT + 0x200000
    rec = KernelRecording(text, arch="aarch64").hit(text + 0x104)
    rec.poke(text + 0x104, words(0x41, 1), words(7, 1))
    rec.hit(text + 0x100, text + 0x104, text + 0x108)
    rec.poke(text + 0x105, b"\0", b"\xee")
    rec.poke(text + 0x10a, b"\0", b"\xdd")
    rec.hit(text + 0x104, text + 0x108)
    assert code_at(lab, rec, "-k", "image") == [
        word(0x41), word(0x40), word(7), word(0x42), word(0xee07), word(0xdd0042)]


def test_a_trampoline_has_the_code_that_was_poked_into_it(lab):
    rec = KernelRecording(arch="aarch64")
    rec.ksymbol(PROGRAMS, 8, "ftrace_trampoline", kind=2)
    rec.poke(PROGRAMS, b"", words(1, 2))
    rec.hit(PROGRAMS + 4)
    rec.ksymbol(PROGRAMS, 8, "ftrace_trampoline", kind=2, unregister=True)
    assert code_at(lab, rec.hit(PROGRAMS + 4)) == [word(2), ""]


def test_kcore_with_a_distant_program_keeps_all_names_and_copies_small(lab):
    """The layout of arm64: one segment of terabytes holds programs, modules and the text too."""
    text, module = 0xffffc0f465210000, 0xffffc0f45883c000
    save(lab.dir / "proc/kallsyms", kallsyms(text, fs=[(module, "fs_read")],
                                             bpf=[(PROGRAMS, FIRST)]))
    save(lab.dir / "proc/modules", f"fs 4096 0 - Live {module:#x}\n")
    save(lab.dir / "proc/kcore", kcore([(PROGRAMS, words(1, 0x10000), 0x7bffe8000000),
                                        (text, words(0x20000, 0x400)),
                                        (module, words(0x30000, 0x400))]))
    rec = KernelRecording(text, 2**64 - 1 - text, arch="aarch64")
    rec.ksymbol(PROGRAMS, 0x40, FIRST)
    rec.hit(text + 0x100, module + 4, PROGRAMS + 8)
    rec.ksymbol(PROGRAMS, 0x40, SECOND)
    rec.hit(PROGRAMS + 8)
    save(lab.dir / "sys/kernel/notes", struct.pack("III4s20s", 4, 20, 3, b"GNU", KERNEL_ID))
    lab.perfsym("buildid-cache", "--kcore", "proc/kcore")
    extract, = (lab.home / ".debug").glob("?kernel.kcore?/*/*/kcore")
    assert extract.stat().st_size < 1 << 20
    for options in ["--kallsyms", "proc/kallsyms"], []:
        assert named(lab, rec, *options) == [
            "schedule+0x0 ([kernel.kallsyms])", "fs_read+0x4 ([fs])", own(FIRST, 8), own(SECOND, 8)]
        assert code_at(lab, rec, *options) == [word(0x20040), word(0x30001), word(3), ""]
