"""Modules: from kallsyms, from their files, or from both."""
import gzip
import lzma
import struct

import pytest

from support.kernel import (MODULES, TEXT, KernelRecording, code_at, kallsyms, kcore, module, named,
                            save)

ID = b"\x42" * 20
PATH = "/lib/modules/1.0-test/kernel/fs/my-fs.ko"
SECTIONS = {".text": bytes(0x84), ".init.text": bytes(0x20), ".exit.text": bytes(0x20),
            ".plt": bytes(1), ".text.late": bytes(0x20)}
FUNCTIONS = [("fs_read", ".text", 0, 0x40), ("fs_write", ".text", 0x40, 0x44),
             ("fs_init", ".init.text", 0, 0x20), ("fs_exit", ".exit.text", 0, 0x20),
             ("after_plt", ".text.late", 0, 0x20)]
LISTED = [(MODULES + 0x40, "fs_write"), (MODULES, "fs_read"), (MODULES + 0x90, "fs_exit")]
STUB = MODULES + 0xc0
WITH_BOTH = "--kallsyms", "kallsyms", "--symfs", "symfs"


def recording(*addresses, text=TEXT, start=MODULES, build_id=ID, path=PATH, **options):
    rec = KernelRecording(text, **options)
    rec.module(start, 0x4000, path, build_id=build_id)
    return rec.hit(*addresses)


@pytest.mark.parametrize("text, start, length", [
    (TEXT, MODULES, 0x1000),
    (0xffffc0f465210000, 0xffffc0f45883c000, 0x3f0b9adeffff),
    (0xffff800008000000, 0xffff800048000000, 0x7ffff7ffffff),
    (0xc0300000, 0xbf079000, 0xffffffff3fcfffff),
    (0x100000, 0x3ff7fdb7000, 0x1000),
], ids=["x86", "below", "within", "arm", "s390"])
@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "late"])
def test_a_module_is_its_own_object_wherever_it_lies(lab, text, start, length, recorded):
    save(lab.dir / "kallsyms", kallsyms(text, digits=8, my_fs=[(start, "fs_read")]))
    rec = KernelRecording(text, length)
    if recorded:
        rec.module(start, 0x4000, PATH)
    assert named(lab, rec.hit(start + 4, text + 0x100), "--kallsyms", "kallsyms") == [
        "fs_read+0x4 ([my_fs])", "schedule+0x0 ([kernel.kallsyms])"]


def test_a_module_in_the_build_id_table_is_shown_by_its_path(lab):
    save(lab.dir / "kallsyms", kallsyms(my_fs=LISTED))
    rec = recording(MODULES + 4, build_id=None)
    rec.build_id(PATH, ID, mode="kernel")
    assert named(lab, rec, "--kallsyms", "kallsyms") == [f"fs_read+0x4 ({PATH})"]
    assert lab.script(recording(MODULES + 4), "-F", "ip,dso,dsoff")[0].endswith(f"({PATH}+0x4)")


def test_kallsyms_of_another_boot_names_no_module_or_program(lab):
    save(lab.dir / "kallsyms", kallsyms(TEXT + 0x200000, my_fs=LISTED,
                                        late=[(MODULES + 0x10000, "late_read")],
                                        bpf=[(MODULES + 0x20000, "bpf_prog_old")]))
    rec = recording(TEXT + 0x100, MODULES, MODULES + 0x10000, MODULES + 0x20000)
    assert named(lab, rec, "--kallsyms", "kallsyms") == [
        "schedule+0x0 ([kernel.kallsyms])", "[unknown] ([my_fs])", *["[unknown] ([unknown])"] * 2]
    assert "another boot" in lab.perfsym("script", "--kallsyms", "kallsyms").stderr


def test_a_moved_module_shows_another_boot_without_kaslr(lab):
    save(lab.dir / "kallsyms", kallsyms(my_fs=LISTED, late=[(MODULES + 0x10000, "late_read")]))
    rec = recording(MODULES, MODULES + 0x10000, start=MODULES - 0x1000)
    assert named(lab, rec, "--kallsyms", "kallsyms") == ["[unknown] ([my_fs])",
                                                         "[unknown] ([unknown])"]


def test_the_successor_of_an_unloaded_module_does_not_name_it(lab):
    save(lab.dir / "kallsyms", kallsyms(other=LISTED))
    assert named(lab, recording(MODULES), "--kallsyms", "kallsyms") == ["[unknown] ([my_fs])"]


def test_a_size_that_counts_distant_data_swallows_no_neighbour(lab):
    save(lab.dir / "kallsyms", kallsyms(my_fs=LISTED, next=[(MODULES + 0x2000, "next_read")],
                                        late=[(MODULES + 0x1000, "late_read")]))
    rec = KernelRecording()
    rec.module(MODULES + 0x2000, 0x1000, "[next]")
    rec.module(MODULES, 0x8000, PATH)
    assert named(lab, rec.hit(MODULES + 0x1000, MODULES + 0x2000), "--kallsyms", "kallsyms") == [
        "late_read+0x0 ([late])", "next_read+0x0 ([next])"]


@pytest.mark.parametrize("extension", ["", ".xz", ".gz", ".zst"])
def test_a_module_is_named_from_its_file_alone(lab, extension):
    image = module(SECTIONS, FUNCTIONS, ID)
    packed = {"": lambda: image, ".xz": lambda: lzma.compress(image),
              ".gz": lambda: gzip.compress(image),
              ".zst": lambda: lab.run("zstd", "-c", input=image, text=False).stdout}[extension]()
    save(f"{lab.dir}/symfs{PATH}{extension}", packed)
    rec = recording(MODULES + 4, MODULES + 0x44, MODULES + 0x94, STUB + 4, path=PATH + ".xz")
    assert named(lab, rec, "--symfs", "symfs") == [
        "fs_read+0x4 ([my_fs])", "fs_write+0x4 ([my_fs])", "fs_exit+0x4 ([my_fs])",
        "[unknown] ([my_fs])"]


def test_a_file_of_another_build_gives_no_names(lab):
    save(f"{lab.dir}/symfs{PATH}", module(SECTIONS, FUNCTIONS, b"\x43" * 20))
    assert named(lab, recording(MODULES), "--symfs", "symfs") == ["[unknown] ([my_fs])"]
    assert "another build" in lab.perfsym("script", "--symfs", "symfs").stderr


def test_a_path_alone_is_no_evidence_for_another_machines_module(lab):
    path = save(lab.dir / "my-fs.ko", module(SECTIONS, FUNCTIONS, ID))
    assert named(lab, recording(MODULES, path=path)) == ["fs_read+0x0 ([my_fs])"]
    rec = recording(MODULES, path=path, build_id=None)
    assert named(lab, rec) == ["[unknown] ([my_fs])"]
    assert named(lab, rec, "--trust-paths") == ["fs_read+0x0 ([my_fs])"]


def test_the_recorded_build_beats_a_kallsyms_that_lists_another(lab):
    save(f"{lab.dir}/symfs{PATH}", module(SECTIONS, FUNCTIONS, ID))
    save(lab.dir / "kallsyms", kallsyms(my_fs=[(MODULES, "fs_read"), (MODULES + 0x20, "fs_write")]))
    assert named(lab, recording(MODULES + 0x30), *WITH_BOTH) == ["fs_read+0x30 ([my_fs])"]
    assert named(lab, recording(MODULES + 0x30, build_id=None), *WITH_BOTH) == [
        "fs_write+0x10 ([my_fs])"]


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "late"])
def test_a_stub_is_not_named_after_the_function_before_it(lab, recorded):
    save(f"{lab.dir}/symfs{PATH}", module(SECTIONS, FUNCTIONS, ID))
    save(lab.dir / "kallsyms", kallsyms(my_fs=LISTED))
    rec = (recording() if recorded else KernelRecording()).hit(MODULES + 0xb0, STUB)
    assert named(lab, rec, *WITH_BOTH) == ["fs_exit+0x20 ([my_fs])", "[unknown] ([my_fs])"]


def test_kcore_shows_a_stub_and_leaves_modules_their_frames(lab):
    veneer = struct.pack("<3I", 0xb00a1230, 0x91048210, 0xd61f0200)
    save(lab.dir / "perf.data/kcore_dir/kallsyms", kallsyms(my_fs=LISTED))
    save(lab.dir / "perf.data/kcore_dir/kcore", kcore([(MODULES, bytes(0xc0) + veneer * 2)]))
    rec = recording(MODULES + 0x94, STUB, STUB + 4, STUB + 20, arch="aarch64")
    rec.features[24] = rec.words([1])
    rec.write(lab.dir / "perf.data/data")
    assert lab.perfsym("script", "-F", "ip,sym,dso").stdout.split()[1::3] == [
        "fs_exit", *["[unknown]"] * 3]
    assert lab.perfsym("script", "-F", "ip,dso").stdout.split()[1::2] == ["([my_fs])"] * 4


def test_code_from_a_file_has_its_branches_resolved(lab):
    call, call26, start = 0x94000000, 283, TEXT + 0x100000
    symbols = [*FUNCTIONS, ("schedule", None, 0, 0)]
    save(f"{lab.dir}/symfs{PATH}",
         module(SECTIONS | {".text": struct.pack("<33I", call, call, 0xd65f03c0, *[0] * 30)},
                symbols, ID, "aarch64", [(0, call26, "fs_exit", 0), (4, call26, "schedule", 0)]))
    save(lab.dir / "kallsyms", kallsyms())
    rec = recording(start, start + 4, start + 8, start=start, arch="aarch64")
    to_schedule = (TEXT + 0x100 - start - 4) // 4 & 0x3ffffff
    expected = call | 0x90 // 4, call | to_schedule, 0xd65f03c0
    assert code_at(lab, rec, *WITH_BOTH) == [struct.pack("<I", word).hex() for word in expected]


def test_a_module_gives_source_lines_in_each_section(lab):
    lab.need("gcc")
    save(lab.dir / "fs.c", "int fs_read(void) { return 1; }\n"
         '__attribute__((section(".exit.text")))\nint fs_exit(void) { return 2; }\n')
    lab.sh(f"mkdir -p $(dirname symfs{PATH}); gcc -O2 -g -c fs.c -o symfs{PATH}")
    save(lab.dir / "kallsyms", kallsyms(my_fs=[(MODULES, "fs_read"), (MODULES + 0x800, "fs_exit")]))
    rec = recording(MODULES, MODULES + 0x800, build_id=None, arch=None)
    assert lab.script(rec, "-F", "ip,sym,srcline", *WITH_BOTH)[1::2] == ["fs.c:1", "fs.c:3"]
