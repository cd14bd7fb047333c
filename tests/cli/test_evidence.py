"""Which files may name an address, and where they are found."""
import os
import subprocess

import pytest

from support.perfdata import Recording
from support.programs import LOAD_ADDRESS, PID, Program, compile_program, names_in

HERE = os.uname().release
UNKNOWN = ["[unknown]"]


def build(lab, function="ran", flags="-g", name="app"):
    """The function has the same address whatever its name."""
    app = compile_program(lab, name, f"""#include <unistd.h>
        void {function}(void) {{ write(1, "", 1); pause(); }} int main(void) {{ {function}(); }}""",
                          flags)
    app.hot = [app.symbols()[function].start]
    return app


def inode_of(path):
    status = os.stat(path)
    return {"build_id": None, "device": (os.major(status.st_dev), os.minor(status.st_dev)),
            "inode": status.st_ino}


def cache_entry(root, build_id):
    """As perf lays it out."""
    digits = build_id.hex()
    entry = root / "some/path" / digits
    entry.mkdir(parents=True)
    (root / ".build-id" / digits[:2]).mkdir(parents=True)
    (root / ".build-id" / digits[:2] / digits[2:]).symlink_to(f"../../some/path/{digits}")
    return entry


def complaint(lab):
    return lab.perfsym("script").stderr


def test_another_build_names_nothing(lab):
    app = build(lab)
    build(lab, "bad")
    for arguments in ([], ["--trust-paths"], ["--symfs", "/"]):
        assert app.names(app.hot, *arguments) == UNKNOWN
    assert "another build" in complaint(lab)


def test_cache_entry_is_used_and_checked(lab):
    app = build(lab)
    entry = cache_entry(lab.home / ".debug", app.build_id)
    app.path.rename(entry / "elf")
    assert app.names(app.hot) == ["ran"]
    build(lab, "bad").path.rename(entry / "elf")
    assert app.names(app.hot) == UNKNOWN


def test_stripped_cache_entry_does_not_hide_the_file(lab):
    app = build(lab)
    lab.run("strip", "-o", cache_entry(lab.home / ".debug", app.build_id) / "elf", "app")
    assert app.names(app.hot) == ["ran"]


def test_symfs_in_its_three_forms(lab):
    app = build(lab)
    lab.sh("mkdir -p tree/opt flat empty; cp app tree/opt; cp app flat")
    lab.run("cp", "app", cache_entry(lab.dir / "cached/.debug", app.build_id) / "elf")
    for symfs in ("tree", "flat,flat", "cached"):
        assert app.names(app.hot, "--symfs", symfs, path="/opt/app") == ["ran"]
    assert app.names(app.hot, "--symfs", "empty") == UNKNOWN


def test_without_an_id_the_same_inode_counts_under_any_kernel(lab):
    app = build(lab)
    assert app.names(app.hot, **inode_of(app.path)) == ["ran"]


def test_without_an_id_another_machine_names_nothing(lab):
    app = build(lab)
    assert app.names(app.hot, build_id=None) == UNKNOWN
    assert "another machine" in complaint(lab)
    assert app.names(app.hot, "--trust-paths", build_id=None) == ["ran"]
    assert app.names(app.hot, "--symfs", "/", build_id=None) == ["ran"]


@pytest.mark.parametrize("shift, expected", [(0, ["ran"]), (2**21, UNKNOWN)])
def test_without_features_the_kernel_text_tells_the_machine(lab, shift, expected):
    text = lab.sh("grep -m1 ' _text$' /proc/kallsyms || echo 0").stdout.split()[0]
    if not int(text, 16):
        pytest.skip("the kernel hides its addresses")
    app, start = build(lab), int(text, 16) + shift
    rec = app.recording(app.hot, build_id=None)
    rec.mmap(-1, start, 2**20, "[kernel.kallsyms]_text", start, mode="kernel", time=1)
    rec.write(lab.dir / "perf.data", finished=False)
    assert lab.perfsym("script", "-G", "-F", "ip,sym").stdout.split()[1:] == expected


def test_other_device_numbers_leave_the_file_usable(lab):
    app = build(lab)
    assert app.names(app.hot, release=HERE, **inode_of(app.path) | {"device": (0, 4000)}) == ["ran"]


def test_another_inode_is_another_file_where_numbers_are_reliable(lab):
    app = build(lab)
    if lab.run("stat", "-f", "-c", "%T", ".").stdout.strip() not in ("ext2/ext3", "xfs", "tmpfs"):
        pytest.skip("inode numbers prove nothing on an overlay")
    assert app.names(app.hot, release=HERE, build_id=None, device=(0, 4000), inode=5) == UNKNOWN
    assert "another machine" not in complaint(lab)


def test_an_unconfirmed_inode_needs_segments_that_fit(lab):
    app = build(lab)
    rec = Recording(arch=app.arch, release=HERE)
    rec.mmap(PID, LOAD_ADDRESS, 0x188000, app.path, app.code[0].offset & -4096,
             **inode_of(app.path) | {"device": (259, 999)})
    rec.sample(PID, LOAD_ADDRESS + app.hot[0] - (app.code[0].address & -4096))
    assert names_in(lab, rec) == UNKNOWN
    assert names_in(lab, rec, "--trust-paths") == ["ran"]


def test_an_earlier_kernel_of_this_host_is_not_another_machine(lab):
    app = build(lab)
    rec = Recording(arch=app.arch, hostname=os.uname().nodename)
    app.add_to(rec, app.hot, build_id=None)
    assert names_in(lab, rec) == UNKNOWN
    assert "nothing ties the file" in complaint(lab) and "another machine" not in complaint(lab)


@pytest.mark.parametrize("listed", [False, True])
def test_a_file_that_was_overwritten_names_only_later_mappings(lab, listed):
    """It was written 30 seconds before the end of a recording of 100, between its two mappings."""
    app, second = build(lab), 10**9
    rec = Recording(arch=app.arch, release=HERE)
    for pid, moment in (PID, 10 * second), (PID + 1, 90 * second):
        rec.mmap(pid, LOAD_ADDRESS, 2**16, app.path, time=moment, **inode_of(app.path))
        rec.sample(pid, app.run_time_address(app.hot[0]), time=moment + 1)
    rec.features[21] = rec.words([second, 100 * second])
    if listed:
        rec.build_id(str(app.path), app.build_id)
    rec.write(lab.dir / "perf.data")
    lab.sh("touch -d '-1 hour' perf.data; touch -r perf.data -d '-30 seconds' app")
    assert lab.perfsym("script", "-F", "ip,sym").stdout.split()[1::2] == ["[unknown]", "ran"]


def test_file_modified_after_the_recording_names_nothing(lab):
    app = build(lab)
    identity = inode_of(app.path)
    lab.sh("touch -d '+1 hour' app")
    assert app.names(app.hot, release=HERE, **identity) == UNKNOWN
    assert "changed" in complaint(lab)


def need_plain_inodes(lab):
    if lab.sh("stat -f -c %T .").stdout.startswith("overlay"):
        pytest.skip("inode numbers prove nothing on an overlay")


def test_file_replaced_by_an_older_one_names_nothing(lab):
    need_plain_inodes(lab)
    older, app = build(lab, "bad", name="older"), build(lab)
    identity = inode_of(app.path)
    older.path.rename(app.path)
    assert app.names(app.hot, release=HERE, **identity) == UNKNOWN


def test_table_id_of_a_successor_names_nothing(lab):
    """perf reads the ID at the end, from the build that is then at the path."""
    need_plain_inodes(lab)
    if lab.sh("stat -c %W .").stdout.strip() == "0":
        pytest.skip("the file system keeps no birth times")
    first, second = build(lab), build(lab, "bad", name="second")
    rec = first.recording(first.hot, release=HERE, **inode_of(first.path))
    second.path.rename(first.path)
    rec.build_id(first.path, second.build_id)
    rec.features[21] = rec.words([10**9, 61 * 10**9])
    assert names_in(lab, rec) == UNKNOWN


def test_contradictions_outweigh_the_user(lab):
    app = build(lab)
    rec = app.recording(app.hot, build_id=None)
    rec.features[6] = rec.string("ppc64")
    assert names_in(lab, rec, "--trust-paths") == UNKNOWN

    rec = app.recording(app.hot, build_id=None)
    rec.mmap(PID, 0x1000, 0x1000, app.path, offset=2**20, time=1)
    assert names_in(lab, rec, "--trust-paths") == UNKNOWN


@pytest.mark.parametrize("place",
                         ["opt/app.dbg", "opt/.debug/app.dbg", "usr/lib/debug/opt/app.dbg"])
@pytest.mark.parametrize("ids", ["", "-Wl,--build-id=none"])
def test_debug_link_is_followed_and_checked(lab, place, ids):
    app = build(lab, flags=f"-g {ids}")
    lab.sh(f"mkdir -p root/opt $(dirname root/{place}); objcopy --only-keep-debug app root/{place};"
           f"objcopy -S --add-gnu-debuglink=root/{place} app root/opt/app")
    assert app.names(app.hot, "--symfs", "root", path="/opt/app") == ["ran"]
    build(lab, "bad", f"-g {ids}")
    lab.sh(f"objcopy --only-keep-debug app root/{place}")
    assert app.names(app.hot, "--symfs", "root", path="/opt/app") == UNKNOWN


@pytest.mark.parametrize("make, cause", [("mkfifo app", "not a regular file"),
                                         ("echo text >app", "not an ELF file"),
                                         ("true", "not found")])
def test_each_place_tells_why_it_failed(lab, make, cause):
    app = build(lab)
    lab.sh(f"rm app; {make}")
    assert app.names(app.hot) == UNKNOWN
    assert f"{app.path}: {cause}" in lab.perfsym("script", "-v").stderr


def test_deleted_file_of_a_running_process(lab):
    app = build(lab)
    with subprocess.Popen([app.path], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.read(1)
            app.path.unlink()
            span, _, offset = next(line.split()[:3] for line in open(f"/proc/{process.pid}/maps")
                                   if "r-xp" in line and str(app.path) in line)
            start, end = (int(edge, 16) for edge in span.split("-"))
            if not os.access(f"/proc/{process.pid}/map_files/{span}", os.R_OK):
                pytest.skip("/proc/PID/map_files needs privileges")
            rec = Recording(arch=app.arch, release=HERE)
            rec.mmap(process.pid, start, end - start, f"{app.path} (deleted)", int(offset, 16),
                     app.build_id)
            rec.sample(process.pid,
                       app.run_time_address(app.hot[0]) - LOAD_ADDRESS - int(offset, 16) + start)
            assert names_in(lab, rec) == ["ran"]
        finally:
            process.kill()


def running_vdso(lab):
    span = next((line.split()[0] for line in open("/proc/self/maps") if "[vdso]" in line), None)
    if not span:
        pytest.skip("this process has no vdso")
    start, end = (int(edge, 16) for edge in span.split("-"))
    with open("/proc/self/mem", "rb") as memory:
        memory.seek(start)
        (lab.dir / "vdso").write_bytes(memory.read(end - start))
    vdso = Program(lab, "vdso")
    vdso.hot = next(span.start for name, span in vdso.symbols("-D").items()
                    if "clock_getres" in name)
    return vdso


def test_running_vdso_counts_only_for_this_kernel(lab):
    vdso = running_vdso(lab)

    def is_named(start=2**40, **recorded):
        rec = Recording(arch=vdso.arch, release=recorded.pop("release", "1.0-test"))
        rec.mmap(PID, start, 2**16, "[vdso]", **recorded)
        rec.sample(PID, start + vdso.run_time_address(vdso.hot) - LOAD_ADDRESS)
        return "clock_getres" in names_in(lab, rec)[0]

    assert is_named(release=HERE) and is_named(build_id=vdso.build_id)
    assert not is_named() and not is_named(release=HERE, build_id=b"other")
    assert not is_named(2**31, release=HERE), "a 32-bit process has another vdso"


def test_vdso_of_another_kernel_comes_from_the_cache(lab):
    app = build(lab)
    app.path.rename(cache_entry(lab.home / ".debug", app.build_id) / "vdso")
    rec = Recording(arch=app.arch)
    rec.mmap(PID, 2**40, 2**16, "[vdso]", build_id=app.build_id)
    rec.sample(PID, 2**40 + app.run_time_address(app.hot[0]) - LOAD_ADDRESS)
    assert names_in(lab, rec) == ["ran"]
