"""`archive`: the same output elsewhere, and nothing written where it does not belong."""
import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from conftest import PERFSYM
from support.build_ids import (BASE, PID, SIZE, Library, files_under, local_recording, names,
                               recording_of)
from support.perfdata import Recording
from support.terminal import BareTerminal

TEXT = 0xffffffff81000000


def move_elsewhere(lab, *keep):
    """Leaves nothing but the recording and the archive."""
    for path in lab.dir.iterdir():
        if path.name not in keep and not path.name.startswith("perf."):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    (lab.home / ".debug").mkdir(parents=True)


def unpack_with_tar(lab):
    lab.sh("tar xf perf.data.tar.bz2 -C ~/.debug")


def write_tar(path, *members):
    """Each member is (name, contents) or (name, type, target)."""
    with tarfile.open(path, "w:bz2") as tar:
        for name, *rest in members:
            member, contents = tarfile.TarInfo(str(name)), b""
            if len(rest) == 1:
                contents = rest[0]
            else:
                member.type, member.linkname = rest[0], str(rest[1])
            member.size = len(contents)
            tar.addfile(member, io.BytesIO(contents))


@pytest.mark.parametrize("unpacker", ["tar", "perfsym"])
@pytest.mark.parametrize("kind", ["debug link", "no ID recorded", "no ID at all", "dwo", "dwp",
                                  "dwo, no ID at all"])
def test_same_output_elsewhere(lab, kind, unpacker):
    flags = ["-gsplit-dwarf", "-gdwarf-4"] * kind.startswith("dw")
    app = Library(lab, "app", build_id="" if "at all" in kind else None, flags=flags)
    if kind == "dwp":
        lab.need("dwp")
        lab.sh("dwp -e app -o app.dwp; rm app.dwo")
    elif not flags:
        app.split()
    recording_of(lab, app, with_id="no ID" not in kind)
    script = ["script", "-F", "ip,sym,dso,srcline"]
    here = lab.perfsym(*script).stdout
    assert "work" in here and "app.c:2" in here
    lab.perfsym("archive", "perf.data")
    if flags:
        assert f"/{kind[:3]}" in lab.sh("tar tf perf.data.tar.bz2").stdout
    move_elsewhere(lab)
    assert "work" not in lab.perfsym(*script).stdout
    unpack_with_tar(lab) if unpacker == "tar" else lab.perfsym("archive", "--unpack")
    there = lab.perfsym(*script)
    assert (there.stdout, there.stderr) == (here, "")


@pytest.mark.parametrize("dwarf_5", ["", "-5"])
def test_a_dwz_file_goes_in(lab, dwarf_5):
    lab.need("dwz")
    app = Library(lab, "app")
    lab.sh(f"cp app twin; dwz {dwarf_5} -m $PWD/common app twin")
    recording_of(lab, app)
    lab.perfsym("archive", "-o", "perf.tar")
    common = (lab.dir / "common").read_bytes()
    move_elsewhere(lab)
    lab.perfsym("archive", "--unpack", "perf.tar")
    [cached] = (lab.home / ".debug").rglob("common/*/*")
    assert (cached.name, cached.read_bytes()) == ("debug", common)
    assert "dwz file" not in lab.perfsym("archive", "-o", "again.tar").stderr


@pytest.mark.parametrize("name, build_id", [
    ("perf.alloc.tar", None), ("perf.all-x.tar", None), ("my x.tar", None),
    ("perf.tar", b"\x12\x34\x56\x78")])
def test_the_printed_command_unpacks_it(lab, name, build_id):
    recording_of(lab, Library(lab, "app", build_id=build_id))
    advice = lab.perfsym("archive", "-o", name).stderr.split("`")[1]
    move_elsewhere(lab, name)
    lab.sh(advice.replace("perfsym", "$PERFSYM", 1))
    assert names(lab) == ["work"]


@pytest.mark.parametrize("member", ["debug", "vdso", "dwp", "dwo-0123456789abcdef"])
def test_what_cannot_be_checked_replaces_nothing(lab, member):
    app, stranger = Library(lab, "app"), Library(lab, "stranger", build_id="")
    own = app.split().read_bytes()
    for contents, is_refused in ((b"junk", True), (own, False), (b"junk", True),
                                 (stranger.path.read_bytes(), False)):
        write_tar(lab.dir / "one.tar.bz2", (f"app/{app.hex}/{member}", contents))
        done = lab.perfsym("archive", "--unpack", "one.tar.bz2", check=False)
        assert (bool(done.returncode), "no ELF file" in done.stderr) == (is_refused, is_refused)
    assert (app.entry() / member).read_bytes() == own


def test_perf_reads_our_archive_and_we_read_its(lab):
    lab.need("perf")
    app = Library(lab, "app")
    app.split()
    recording_of(lab, app)
    lab.perfsym("archive")
    move_elsewhere(lab)
    unpack_with_tar(lab)
    assert "work" in lab.run("perf", "script", "-F", "ip,sym").stdout

    recording_of(lab, Library(lab, "other", "rest"))
    lab.sh("rm -r ~/.debug; perf buildid-cache -a other; tar cjf theirs.tar.bz2 -C ~/.debug .")
    move_elsewhere(lab, "theirs.tar.bz2")
    lab.perfsym("archive", "--unpack", "theirs.tar.bz2")
    assert names(lab) == ["rest"]


def test_each_boot_keeps_its_kernel_symbols(lab):
    for boot, shift in (("first", 0), ("second", 0x200000)):
        text, module = TEXT + shift, 0xffffffffc0000000
        (lab.dir / "kallsyms").write_text(
            f"{text:x} T _text\n{text + 64:x} T core\n{text + 4096:x} T _etext\n"
            f"{module:x} t in_{boot}\t[mod]\n{module + 256:x} t last\t[mod]\n")
        recording = Recording()
        recording.mmap(-1, text, 4096, "[kernel.kallsyms]_text", offset=text, mode="kernel",
                       build_id=b"k" * 20)
        recording.mmap(-1, module, 4096, "[mod]", mode="kernel", version=1)
        recording.sample(PID, text + 70, mode="kernel")
        recording.sample(PID, module + 8, mode="kernel")
        recording.write(lab.dir / f"perf.{boot}")
        lab.perfsym("archive", "--kallsyms", "kallsyms", f"perf.{boot}")
    move_elsewhere(lab)
    with tarfile.open(lab.dir / "perf.second.tar.bz2") as tar:
        assert not any(b"in_first" in tar.extractfile(file).read() for file in tar if file.isfile())
    for boot in ("first", "second"):
        lab.perfsym("archive", "--unpack", f"perf.{boot}.tar.bz2")
    for boot in ("first", "second"):
        assert names(lab, "-i", f"perf.{boot}") == ["core", f"in_{boot}"]


def test_a_folder_that_is_named_like_the_cache_is_not_in_it(lab):
    (lab.dir / "cache-root").mkdir()
    (lab.dir / "cache-root/kallsyms").write_text(f"{TEXT:x} T _text\n{TEXT + 4096:x} T _etext\n")
    recording = Recording()
    recording.mmap(-1, TEXT, 4096, "[kernel.kallsyms]_text", offset=TEXT, mode="kernel",
                   build_id=b"k" * 20)
    recording.sample(PID, TEXT + 70, mode="kernel")
    recording.write(lab.dir / "perf.data")
    lab.perfsym("--buildid-dir", lab.dir / "cache", "archive", "-o", "perf.tar",
                "--kallsyms", lab.dir / "cache-root/kallsyms")
    assert "/kallsyms\n" in lab.sh("tar tf perf.tar").stdout


def test_a_jit_map_goes_in(lab):
    pid = 2**22 + os.getpid()  # above any that the kernel gives out
    perf_map = Path(f"/tmp/perf-{pid}.map")
    recording = local_recording(fields="ip tid time")
    recording.mmap(pid, BASE, SIZE, "//anon")
    recording.sample(pid, BASE + 8)
    try:
        perf_map.write_text(f"{BASE:x} 100 compiled\n")
        recording.write(lab.dir / "perf.data")
        lab.perfsym("archive")
    finally:
        perf_map.unlink()
    move_elsewhere(lab)
    assert names(lab) == ["[unknown]"]
    unpack_with_tar(lab)
    assert names(lab) == ["compiled"]


def test_a_library_that_only_unwinding_reaches_goes_in(lab):
    lab.need("perf")
    (lab.dir / "outer.c").write_text("int spin(void); int outer(void) { return spin() + 1; }")
    (lab.dir / "app.c").write_text(
        "int outer(void); int main(void) { return !outer(); }"
        "int spin(void) { for (volatile int i = 0; i < 1 << 26; i++); return 0; }")
    lab.sh("gcc -shared -fPIC outer.c -o outer.so; gcc -rdynamic app.c ./outer.so -o app")
    if lab.sh("perf record -o perf.data -N -e cpu-clock:u -F 499 --call-graph dwarf,1024 ./app",
              check=False).returncode:
        pytest.skip("perf cannot record here")
    here = lab.perfsym("script").stdout
    assert " outer+" in here and " main+" in here
    lab.perfsym("archive", "-o", "perf.tar")
    move_elsewhere(lab)
    lab.perfsym("archive", "--unpack", "perf.tar")
    assert lab.perfsym("script").stdout == here


def test_the_vdso_goes_in(lab):
    recording = local_recording(fields="ip tid time")
    recording.mmap(PID, BASE, SIZE, "[vdso]")
    recording.sample(PID, BASE)
    recording.write(lab.dir / "perf.data")
    lab.perfsym("archive", "-o", "out.tar.gz")
    with tarfile.open(lab.dir / "out.tar.gz", "r:gz") as tar:
        member = next(member for member in tar if member.name.endswith("/vdso"))
        assert tar.extractfile(member).read(4) == b"\x7fELF"


def test_all_includes_the_recording(lab):
    recording = recording_of(lab, Library(lab, "app"))
    lab.perfsym("archive", "--all")
    move_elsewhere(lab)
    (lab.dir / "perf.data").write_text("precious")
    assert "exists" in lab.perfsym("archive", "--unpack", check=False).stderr
    assert (lab.dir / "perf.data").read_text() == "precious"
    lab.perfsym("archive", "--unpack", "-f")
    assert (lab.dir / "perf.data").read_bytes() == recording.as_file()
    assert names(lab) == ["work"]


def test_all_compresses_once_unless_it_is_perfs_bzip2(lab):
    recording_of(lab, Library(lab, "app"))
    lab.perfsym("archive", "--all", "-o", "perf.tar.xz")
    assert tarfile.open(lab.dir / "perf.tar.xz").getnames() == ["perf.symbols.tar", "perf.data"]
    (lab.dir / "perf.data").unlink()
    move_elsewhere(lab)
    lab.perfsym("archive", "--unpack", "perf.tar.xz")
    assert names(lab) == ["work"]


def test_a_terminal_shows_the_progress(lab):
    recording = recording_of(lab, Library(lab, "app"))
    recording.features[200] = bytes(2 << 20)
    recording.write(lab.dir / "perf.data")
    with BareTerminal() as terminal:
        subprocess.run([PERFSYM, "archive", "--all", "-o", "all.tar.zst"], cwd=lab.dir, env=lab.env,
                       check=True, stdin=subprocess.DEVNULL, stderr=terminal.fd, timeout=120)
        assert b"MiB so far" in terminal.written()
    assert "so far" not in lab.perfsym("archive", "--all", "-o", "all.tar.zst").stderr


def test_all_with_a_directory(lab):
    recording = recording_of(lab, Library(lab, "app"))
    (lab.dir / "threads").mkdir()
    (lab.dir / "threads/data.0").write_bytes(recording.records.pop())
    recording.features[24] = recording.words([1])
    recording.write(lab.dir / "threads/data")
    lab.perfsym("archive", "--all", "-o", "bundle.tar", "threads/")
    move_elsewhere(lab, "bundle.tar")
    lab.perfsym("archive", "--unpack", "bundle.tar")
    assert names(lab, "-i", "threads") == ["work"]
    lab.sh("cd threads; $PERFSYM archive .")
    assert (lab.dir / "threads.tar.bz2").exists()


def test_all_with_a_hidden_recording(lab):
    recording_of(lab, Library(lab, "app"))
    lab.sh("mv perf.data .run; $PERFSYM archive --all -o bundle.tar .run")
    move_elsewhere(lab, "bundle.tar")
    lab.perfsym("archive", "--unpack", "bundle.tar")
    assert names(lab, "-i", "run") == ["work"]


def test_excluded_and_missing_files(lab):
    app, system, gone = (Library(lab, name) for name in ("app", "system", "gone"))
    recording_of(lab, app, system, gone)
    gone.path.unlink()
    (lab.dir / "list").write_text(f"{system.hex} {system.path}\n     [unknown]\n")
    assert str(gone.path) in lab.perfsym("archive", "--exclude-buildids", "list").stderr
    members = lab.sh("tar tf perf.data.tar.bz2").stdout
    assert app.hex in members and system.hex not in members


def test_nothing_to_archive(lab):
    Recording().write(lab.dir / "perf.data")
    assert "no files" in lab.perfsym("archive", check=False).stderr
    assert files_under(lab.dir) == ["perf.data"]


def test_hostile_members_stay_out(lab):
    app, other = Library(lab, "app"), Library(lab, "other")
    victim = lab.dir / "victim"
    victim.mkdir()
    (victim / "file").write_text("intact")
    link = f".build-id/{other.hex[:2]}/{other.hex[2:]}"
    hostile = [
        (f"../../victim/{other.hex}/probes", b"x"),
        (victim / other.hex / "probes", b"x"),
        ("door", tarfile.SYMTYPE, victim), ("door/file", b"x"),
        (link, tarfile.SYMTYPE, "../../../../victim"), (f"{link}/file", b"x"),
        (f"a/{other.hex}/elf", tarfile.LNKTYPE, victim / "file"),
        (f"a/{other.hex}/debug", tarfile.FIFOTYPE, ""),
        (f"a/{other.hex}/elf", app.path.read_bytes()),
        ("\x1b[2J", b"x"),
    ]
    write_tar(lab.dir / "bad.tar.bz2", *hostile, (f"app/{app.hex}/elf", app.path.read_bytes()))
    done = lab.perfsym("archive", "--unpack", "bad.tar.bz2", check=False)
    assert done.returncode and done.stderr.count("is left out") == len(hostile)
    assert "\x1b" not in done.stderr
    assert files_under(victim) == ["file"] and (victim / "file").read_text() == "intact"
    assert files_under(lab.home / ".debug") == [
        f".build-id/{app.hex[:2]}/{app.hex[2:]}", f"app/{app.hex}/elf"]


def test_a_link_already_in_the_cache_is_not_followed(lab):
    app = Library(lab, "app")
    (lab.dir / "victim").mkdir()
    (lab.home / ".debug").mkdir()
    (lab.home / ".debug/door").symlink_to(lab.dir / "victim")
    write_tar(lab.dir / "bad.tar.bz2", (f"door/{app.hex}/elf", app.path.read_bytes()))
    lab.perfsym("archive", "--unpack", "bad.tar.bz2")
    assert os.listdir(lab.dir / "victim") == [] and (app.entry() / "elf").exists()


def test_a_bundle_drops_only_recordings_here(lab):
    data = Recording().as_file()
    write_tar(lab.dir / "perf.all.tar.bz2", ("Makefile", b"all:"), (".profile", data),
              (".ssh/data", b"x"), ("../perf.data", data), ("tmp/run/good.data", data))
    assert lab.perfsym("archive", "--unpack", check=False).returncode
    assert files_under(lab.dir) == ["good.data", "perf.all.tar.bz2"]


def test_a_cut_archive_leaves_no_partial_entry(lab):
    app = Library(lab, "app")
    lab.sh("head -c 1M /dev/urandom >> app")
    recording_of(lab, app)
    lab.sh("$PERFSYM archive -o whole.tar; head -c 500k whole.tar > cut.tar; rm -r ~/.debug")
    done = lab.perfsym("archive", "--unpack", "cut.tar", check=False)
    assert done.returncode and "cut.tar" in done.stderr
    assert files_under(lab.home) == []
