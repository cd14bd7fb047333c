"""`inject` and `buildid-list`."""
import os
import select
import subprocess
from pathlib import Path

import pytest
from conftest import PERFSYM
from support.build_ids import (BASE, PID, SIZE, Library, Parsed, files_under, local_recording,
                               names, recording_of)
from support.perfdata import KERNEL, USER, USER_DEFERRED, Event, Recording

KERNEL_MODE, USER_MODE = 1, 2
TEXT = 0xffffffff81000000


@pytest.fixture(scope="module")
def libraries(module_lab):
    return [Library(module_lab, name, name) for name in ("leaf", "caller", "target", "idle")]


def inject(lab, recording, *arguments, **options):
    recording.write(lab.dir / "perf.data")
    lab.perfsym("inject", "-i", "perf.data", "-o", "out.data", *arguments, **options)
    return Parsed((lab.dir / "out.data").read_bytes())


def listed(lab, *arguments, **options):
    return lab.perfsym("buildid-list", *arguments, **options).stdout.splitlines()


def table_of(libraries):
    return {str(library.path): (library.id, USER_MODE) for library in libraries}


def three_of_four_hit(libraries, **options):
    recording = local_recording(fields="ip tid time callchain branch_stack", **options)
    leaf, caller, target, _ = (library.map(recording, slot)
                               for slot, library in enumerate(libraries))
    recording.sample(PID, leaf, callchain=[USER, leaf, caller], branches=[(leaf, target)])
    return recording


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("piped_in", [False, True])
@pytest.mark.parametrize("piped_out", [False, True])
def test_ids_of_samples_chains_and_branches(lab, libraries, order, piped_in, piped_out):
    recording = three_of_four_hit(libraries, order=order)
    recording.write(lab.dir / "perf.data")
    done = lab.perfsym("inject", "-b", "-i", "-" if piped_in else "perf.data",
                       "-o", "-" if piped_out else "out.data", text=False,
                       input=recording.as_pipe() * piped_in)
    out = Parsed(done.stdout or (lab.dir / "out.data").read_bytes())
    assert (out.is_pipe, out.order) == (piped_out, order)
    assert out.table() == table_of(libraries[:3])
    assert out.of_type(9, 10) == recording.records


def test_buildid_all_takes_what_was_not_hit(lab, libraries):
    assert inject(lab, three_of_four_hit(libraries), "--buildid-all").table() == table_of(libraries)


def test_stated_ids_and_the_vdso_need_no_hits(lab, libraries):
    recording = local_recording(fields="ip tid time")
    libraries[0].map(recording, with_id=True)
    libraries[1].map(recording, slot=1)
    recording.mmap(PID, BASE - SIZE, SIZE, "[vdso]")
    assert list(inject(lab, recording, "-b").table()) == [str(libraries[0].path), "[vdso]"]


def test_deferred_chains_count(lab, libraries):
    recording = local_recording(Event(fields="ip tid time callchain",
                                      flags="sample_id_all defer_callchain"))
    address = libraries[0].map(recording)
    recording.sample(PID, TEXT, mode="kernel", callchain=[KERNEL, TEXT, USER_DEFERRED, 77])
    recording.deferred_callchain(PID, 77, [address])
    assert inject(lab, recording, "-b").table().items() >= table_of(libraries[:1]).items()


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("option, kept", [("-B", 3), ("--mmap2-buildid-all", 4)])
def test_ids_in_mappings(lab, libraries, option, kept, order):
    out = inject(lab, three_of_four_hit(libraries, order=order), option)
    assert out.mappings() == [(str(library.path), library.id) for library in libraries[:kept]]


def test_unused_mappings_go_but_inherited_ones_stay(lab, libraries):
    recording = local_recording(fields="ip tid time")
    address = libraries[0].map(recording, version=1)
    libraries[0].map(recording, slot=1, pid=PID + 1)
    recording.fork(PID + 2, PID)
    recording.sample(PID + 2, address)
    assert inject(lab, recording, "-B").mappings() == [(str(libraries[0].path), libraries[0].id)]
    assert names(lab, "-i", "out.data") == ["leaf"]


def test_unknown_records_and_features_pass_untouched(lab):
    recording = Recording(Event(size=144))
    recording.raw_record(120, b"from the future!")
    recording.sample(PID, 1)
    recording.features[77] = b"12345678"
    for arguments in ([], ["-b"]):
        out = inject(lab, recording, *arguments)
        assert (out.records, out.features[77]) == (recording.records, b"12345678")
        assert out.attr_sizes == [64]
    piped = Parsed(lab.perfsym("inject", input=recording.as_pipe(), text=False).stdout)
    assert (piped.of_type(120, 9), piped.features[77]) == (recording.records, b"12345678")


def test_compressed_records_come_out_expanded(lab, libraries):
    recording = three_of_four_hit(libraries)
    records = list(recording.records)
    recording.compress(kind=83, piece=50)
    out = inject(lab, recording, "-b")
    assert out.records == records and 27 not in out.features
    assert out.table() == table_of(libraries[:3])


def test_trace_index_follows_its_records(lab, libraries):
    recording = three_of_four_hit(libraries)
    recording.raw_record(71, recording.pack("QQQIIII", 16, 0, 0, 0, PID, 0, 0), payload=b"t" * 16)
    recording.features[18] = recording.words([1, 12345, 48])
    out = inject(lab, recording, "-b")
    count, offset, size = out.unpack("3Q", out.features[18])
    assert (count, size) == (1, 48)
    assert (lab.dir / "out.data").read_bytes()[offset:offset + 64] == recording.records[-1]
    assert out.table() == table_of(libraries)


def test_memory_without_a_file_gets_no_id_but_the_vdso_does(lab, libraries):
    recording = local_recording(fields="ip tid time")
    paths = ["//anon", "[heap]", "[stack]", "/dev/zero (deleted)", "/SYSV00000000 (deleted)",
             "/anon_hugepage (deleted)", "[vdso]"]
    # A look at the disk would find a file with an ID under each of these names.
    (lab.dir / "root/dev").mkdir(parents=True)
    for slot, path in enumerate(paths):
        if path != "[vdso]":
            (lab.dir / "root" / path.lstrip("/")).write_bytes(libraries[0].path.read_bytes())
        recording.mmap(PID, BASE + slot * SIZE, SIZE, path)
        recording.sample(PID, BASE + slot * SIZE)
    table = inject(lab, recording, "--buildid-all", "--symfs", "root").table()
    assert list(table) == ["[vdso]"]
    assert table["[vdso]"][0].hex() in lab.run(
        "readelf", "-n", *(lab.home / ".debug").glob("[[]vdso]/*/vdso")).stdout


def test_each_id_has_the_mode_of_its_hits(lab, libraries):
    recording = local_recording()
    recording.mmap(-1, TEXT, 1 << 24, "[kernel.kallsyms]_text", offset=TEXT, mode="kernel",
                   build_id=b"k" * 20)
    address = libraries[0].map(recording, with_id=True)
    recording.sample(PID, TEXT, mode="kernel", callchain=[KERNEL, TEXT, USER, address])
    assert inject(lab, recording, "-b").table() == table_of(libraries[:1]) | {
        "[kernel.kallsyms]": (b"k" * 20, KERNEL_MODE)}


def test_a_rebuilt_file_is_not_stamped(lab):
    recording_of(lab, Library(lab, "app", "old"), with_id=False)
    os.utime(lab.dir / "perf.data", (1e9, 1e9))
    Library(lab, "app", "new")
    for option in ("-b", "--buildid-all", "-B"):
        lab.perfsym("inject", option, "-i", "perf.data", "-o", "out.data")
        out = Parsed((lab.dir / "out.data").read_bytes())
        assert out.table() == {} and [id for _, id in out.mappings()] == [None]
        assert (lab.dir / "out.data").stat().st_mtime == 1e9


def test_another_machines_paths_are_not_stamped(lab, libraries):
    recording = Recording(release="0.1-elsewhere")
    recording.mmap(PID, BASE, SIZE, libraries[0].path, inode=1)
    recording.sample(PID, BASE + libraries[0].offset)
    assert inject(lab, recording, "-b").table() == {}


def test_two_builds_at_one_path_get_no_common_id(lab):
    recording = local_recording(fields="ip tid time")
    recording.sample(PID, Library(lab, "app", "old").map(recording))
    os.link(lab.dir / "app", lab.dir / "keeps-the-inode-taken")
    new = Library(lab, "app", "new")
    recording.sample(PID, new.map(recording, slot=1))
    out = inject(lab, recording, "-b")
    assert out.table() == {}
    assert [id for _, id in out.mappings()] == [None, new.id]
    assert names(lab, "-i", "out.data") == ["[unknown]", "new"]


@pytest.mark.parametrize("in_file", [False, True])
def test_known_ids_need_no_files(lab, in_file):
    recording = Recording()
    for slot, path in enumerate(["/gone/a", "/gone/with space"]):
        recording.mmap(PID, BASE + slot * SIZE, SIZE, path)
        recording.sample(PID, BASE + slot * SIZE)
    recording.build_id("/gone/a", b"wrong" * 4)
    known = ["aabbccdd00112233 /gone/a", " " + "12" * 20 + "  /gone/with space"]
    (lab.dir / "ids").write_text("\r\n".join(known))
    out = inject(lab, recording, "-b", "--known-build-ids",
                 "file://ids" if in_file else ",".join(known))
    assert out.table() == {"/gone/a": (bytes.fromhex("aabbccdd00112233"), USER_MODE),
                           "/gone/with space": (b"\x12" * 20, USER_MODE)}


def test_known_ids_reach_the_mappings_between_two_pipes(lab):
    recording = local_recording()
    recording.mmap(PID, BASE, SIZE, "/gone/a", build_id=b"wrong" * 4)
    recording.sample(PID, BASE)
    out = lab.perfsym("inject", "-b", "-i", "-", "--known-build-ids", "12" * 20 + " /gone/a",
                      input=recording.as_pipe(), text=False).stdout
    assert Parsed(out).mappings() == [("/gone/a", b"\x12" * 20)]


def test_a_malformed_known_id_is_refused(lab):
    Recording().write(lab.dir / "perf.data")
    done = lab.perfsym("inject", "-o", "out.data", "--known-build-ids", "xyz /a", check=False)
    assert done.returncode and "xyz /a" in done.stderr and not (lab.dir / "out.data").exists()


def test_new_ids_survive_a_rebuild(lab):
    recording_of(lab, Library(lab, "app", "old"), with_id=False)
    lab.perfsym("inject", "-b", "-o", "out.data")
    Library(lab, "app", "new")
    assert names(lab, "-i", "out.data") == ["old"]


def test_ids_that_the_recorder_knew_are_kept_and_not_cached(lab, libraries):
    recording = three_of_four_hit(libraries)
    for library in libraries:
        recording.build_id(library.path, library.id)
    assert inject(lab, recording, "-b").table() == table_of(libraries)
    assert files_under(lab.home) == []


def test_a_live_pipe_is_passed_on_as_it_comes(lab, libraries):
    recording = three_of_four_hit(libraries)
    sample = recording.records[-1]
    for _ in range(3):
        recording.round()
    with subprocess.Popen([PERFSYM, "inject", "-b", "--jobs", "1"], env=lab.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        child.stdin.write(recording.as_pipe())
        seen = b""
        while sample not in seen:
            assert select.select([child.stdout], [], [], 60)[0]
            more = child.stdout.read(1 << 16)
            assert more
            seen += more
        assert libraries[0].id in seen[:seen.index(sample)]
        child.stdin.close()
        child.stdout.read()
    assert child.returncode == 0


def test_a_killed_recording_is_finished(lab, libraries):
    recording = three_of_four_hit(libraries)
    (lab.dir / "perf.data").write_bytes(recording.as_file(finished=False) + b"\x09\0\0")
    lab.perfsym("inject", "-b", "-o", "out.data")
    out = Parsed((lab.dir / "out.data").read_bytes())
    assert (out.records, out.table()) == (recording.records, table_of(libraries[:3]))


def test_damage_is_left_out_and_reported(lab):
    recording = Recording()
    for ip in range(40):
        recording.sample(PID, ip)
    intact = list(recording.records)
    recording.records.insert(20, b"\xff\xff\xff\xff\0\0\0\0" * 4)
    recording.write(lab.dir / "perf.data")
    done = lab.perfsym("inject", "-b", "-o", "out.data", check=False)
    assert done.returncode and "damaged at offset" in done.stderr
    assert Parsed((lab.dir / "out.data").read_bytes()).records == intact


def test_output_is_whole_or_absent_and_never_the_input(lab):
    recording = Recording()
    for ip in range(1000):
        recording.sample(PID, ip)
    recording.write(lab.dir / "perf.data")
    (lab.dir / "alias").symlink_to("perf.data")
    assert "overwrite" in lab.perfsym("inject", "-o", "alias", check=False).stderr
    for signal in ("trap '' XFSZ;", ""):
        assert lab.sh(f"{signal} ulimit -c 0 -f 8; $PERFSYM inject -b -o out.data",
                      check=False).returncode
        assert files_under(lab.dir) == ["alias", "perf.data"]
    assert (lab.dir / "perf.data").read_bytes() == recording.as_file()


@pytest.mark.parametrize("option", ["-b", "-B", "--buildid-all", "--mmap2-buildid-all"])
def test_perf_reads_the_output(lab, libraries, option):
    lab.need("perf")
    recording = local_recording(Event(fields="ip tid time", size=144))
    recording.comm(PID, "app")
    recording.sample(PID, libraries[0].map(recording))
    inject(lab, recording, option)
    assert lab.run("perf", "buildid-list", "-i", "out.data").stdout.split() == [
        libraries[0].hex, str(libraries[0].path)]
    assert "leaf" in lab.run("perf", "script", "-F", "ip,sym", "-i", "out.data").stdout
    assert "leaf" in lab.sh(f"$PERFSYM inject {option} | perf script -F ip,sym -i -").stdout


def test_list_from_table_and_mappings(lab):
    recording = Recording()
    for slot, (path, build_id) in enumerate([("/in/table", None), ("/in/mapping", b"m" * 16),
                                             ("/no/id", None), ("/in/mapping", None)]):
        recording.mmap(PID, BASE + slot * SIZE, SIZE, path, build_id=build_id)
        recording.sample(PID, BASE + slot * SIZE)
    recording.build_id("/in/table", b"t" * 20)
    recording.build_id("/a/not/hit", b"n" * 20)
    hit = ["6d" * 16 + " " * 9 + "/in/mapping", "74" * 20 + " /in/table"]
    recording.write(lab.dir / "perf.data")
    assert listed(lab) == ["6e" * 20 + " /a/not/hit"] + hit
    assert listed(lab, "--with-hits") == hit + [" " * 41 + "/no/id"]
    del recording.features[2]
    assert listed(lab, input=recording.as_pipe())[0] == hit[0]


@pytest.mark.parametrize("compressor", ["cat", "xz", "zstd", "gzip"])
def test_list_an_elf_file(lab, libraries, compressor):
    lab.sh(f"{compressor} < {libraries[0].path} > module.ko")
    assert listed(lab, "-i", "module.ko") == [libraries[0].hex]


def test_list_an_elf_file_without_id(lab):
    done = lab.perfsym("buildid-list", "-i", Library(lab, "app", build_id="").path, check=False)
    assert done.returncode and "no build ID" in done.stderr


def test_list_the_running_kernel(lab):
    notes = Path("/sys/kernel/notes")
    if not notes.exists() or b"GNU" not in notes.read_bytes():
        pytest.skip("the kernel shows no build ID")
    [kernel] = listed(lab, "-k")
    assert b"GNU\0" + bytes.fromhex(kernel) in notes.read_bytes()
    build_id, start, _, name = listed(lab, "-m")[0].split()
    assert (build_id, name) == (kernel, "[kernel.kallsyms]")
    assert any(line.endswith(("_text\n", "_stext\n")) and int(line.split()[0], 16) == int(start, 16)
               for line in Path("/proc/kallsyms").read_text().splitlines(keepends=True))
