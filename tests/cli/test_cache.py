"""`buildid-cache`, the cache's layout, and .perfconfig."""
import os
import shutil
import struct

import pytest
from support.build_ids import BASE, PID, SIZE, Library, files_under, names, recording_of
from support.perfdata import Recording


def cache(lab, *arguments, **options):
    return lab.perfsym("buildid-cache", *arguments, **options).stdout.splitlines()


@pytest.fixture
def app(lab):
    return Library(lab, "app")


def test_an_entry_is_a_copy_in_perfs_layout(lab, app):
    cache(lab, "--add", "app")
    assert os.readlink(app.entry()) == f"../..{app.path}/{app.hex}"
    assert (app.entry() / "elf").read_bytes() == app.path.read_bytes()
    assert app.path.stat().st_nlink == 1
    assert cache(lab, "--list") == [f"{app.hex} {app.path}"]


def test_each_tool_reads_what_the_other_wrote(lab, app):
    lab.need("perf")
    other = Library(lab, "other", "rest")
    recording_of(lab, app, other)
    cache(lab, "--add", "app")
    lab.run("perf", "buildid-cache", "--add", "other")
    assert cache(lab, "-l") == sorted(lab.run("perf", "buildid-cache", "-l").stdout.splitlines())
    lab.sh("rm app other")
    assert names(lab) == ["work", "rest"]
    assert lab.run("perf", "script", "-F", "ip,sym").stdout.split()[1::2] == ["work", "rest"]


def test_remove_and_purge(lab, app):
    other = Library(lab, "other")
    cache(lab, "-a", "app,other")
    rebuilt = Library(lab, "app", "again")
    cache(lab, "-a", "app")
    assert len(cache(lab, "-l")) == 3
    cache(lab, "--remove", "app")
    assert [line.split()[0] for line in cache(lab, "-l")] == [app.hex, other.hex]
    cache(lab, "-a", "app")
    rebuilt.path.unlink()
    cache(lab, "--purge", "app")
    assert cache(lab, "-l") == [f"{other.hex} {other.path}"]
    cache(lab, "--purge-all")
    assert list((lab.home / ".debug").iterdir()) == []


def test_repeated_options_add_up(lab, app):
    Library(lab, "other")
    for option in "-r", "-p":
        for adding in "-a", "-u":
            assert len(cache(lab, adding, "app", adding, "other", "-l")) == 2
            assert cache(lab, option, "app", option, "other", "-l") == []


def test_a_short_id_is_purged_but_no_folder_that_looks_like_one(lab):
    (lab.dir / "db").mkdir()
    Library(lab, "db/app", build_id=b"\x12\x34\x56\x78")
    cache(lab, "-a", "db/app")
    assert len(cache(lab, "--purge", ".", "-l")) == 1
    assert cache(lab, "--purge", "db/app", "-l") == []


@pytest.mark.parametrize("removal", ["--purge-all", "--prune-to=1B"])
def test_upkeep_covers_perfs_second_directory_and_nothing_else(lab, app, removal):
    root = lab.home / ".debug"
    cache(lab, "-a", "app")
    bystanders = ["2024/debug", f"{'ab' * 20}/elf", f"x/{app.hex}/elf", f"x/{app.hex}/notes"]
    for name in f"second/{app.hex}/elf", *bystanders:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(app.path, root / name)
    (lab.dir / "outside").mkdir()
    shutil.copytree(root / "second", lab.dir / "outside/second")
    (root / "door").symlink_to(lab.dir / "outside")
    assert " in 2 entries " in cache(lab, "--size")[0] and len(cache(lab, "-l")) == 1
    cache(lab, removal)
    assert files_under(root) == sorted([*bystanders, "door"])
    assert files_under(lab.dir / "outside") == [f"second/{app.hex}/elf"]


def test_a_stripped_copy_hides_no_fuller_one(lab, app):
    full = app.path.read_bytes()
    lab.run("strip", "-o", "stripped", "app")
    for order in ("stripped,app", "app,stripped"):
        cache(lab, "--purge-all")
        cache(lab, "--add", order)
        assert (app.entry() / "elf").read_bytes() == full
    cache(lab, "--update", "stripped")
    assert (app.entry() / "elf").read_bytes() == (lab.dir / "stripped").read_bytes()


def test_a_debug_file_goes_beside_its_binary(lab, app):
    debug = app.split()
    cache(lab, "--add", "app")
    assert (app.entry() / "debug").read_bytes() == debug.read_bytes()
    # perf files a debug file as the binary.
    (app.entry() / "debug").rename(app.entry() / "elf")
    contents = debug.read_bytes()
    debug.unlink()
    cache(lab, "--add", "app")
    assert (app.entry() / "debug").read_bytes() == contents
    assert (app.entry() / "elf").read_bytes() == app.path.read_bytes()


@pytest.mark.parametrize("fault", ["dangling", "outside", "rewritten", "hard link", "old layout"])
def test_a_bad_entry_is_mended(lab, app, fault):
    cache(lab, "--add", "app")
    directory = app.entry().resolve()
    (lab.dir / "outside").mkdir()
    (directory / "elf").unlink()
    if fault == "rewritten":
        shutil.copy(Library(lab, "other").path, directory / "elf")
    elif fault == "hard link":
        os.link(app.path, directory / "elf")
    elif fault == "old layout":
        directory.rmdir()
        lab.run("strip", "-o", directory, "app")
    else:
        app.entry().unlink()
        app.entry().symlink_to("../../gone/" + app.hex if fault == "dangling" else
                               "../../../../outside")
    cache(lab, "--add", "app")
    assert app.entry().resolve() == directory
    assert (directory / "elf").read_bytes() == app.path.read_bytes()
    assert app.path.stat().st_nlink == 1 and files_under(lab.dir / "outside") == []


def test_the_old_layout_and_padded_ids_are_read(lab):
    app = Library(lab, "app", build_id=b"sixteen bytes id")
    recording = Recording()
    recording.mmap(PID, BASE, SIZE, "/gone/app")
    recording.sample(PID, BASE + app.offset)
    recording.build_id("/gone/app", app.id + bytes(4))
    recording.write(lab.dir / "perf.data")
    app.entry().parent.mkdir(parents=True)
    app.entry().symlink_to(f"../../app/{app.hex}")
    (lab.home / ".debug/app").mkdir()
    app.path.rename(lab.home / ".debug/app" / app.hex)
    assert names(lab) == ["work"]
    assert cache(lab, "--missing", "perf.data") == []


def test_add_a_recording_and_list_what_is_missing(lab, app):
    gone = Library(lab, "gone")
    recording_of(lab, app, gone)
    gone.path.unlink()
    assert len(cache(lab, "--missing", "perf.data")) == 2
    assert str(gone.path) in lab.perfsym("buildid-cache", "--add", "perf.data").stderr
    assert cache(lab, "--missing", "perf.data") == [f"{gone.hex} {gone.path}"]
    app.path.unlink()
    assert names(lab) == ["work", "[unknown]"]


def test_each_repeated_option_counts(lab, app):
    other = Library(lab, "other")
    recording_of(lab, other)
    (lab.dir / "perf.data").rename(lab.dir / "other.data")
    recording_of(lab, app)
    assert cache(lab, "-M", "perf.data", "-M", "other.data") == [
        f"{app.hex} {app.path}", f"{other.hex} {other.path}"]
    done = lab.perfsym("buildid-cache", "-k", "first/kcore", "-k", "second/kcore", check=False)
    assert done.returncode and "first/kcore" in done.stderr


def test_recorded_paths_lead_no_write_outside(lab, app):
    (lab.dir / "a/b/c").mkdir(parents=True)
    recording = Recording()
    recording.mmap(PID, BASE, SIZE, "/../../../app", build_id=app.id)
    recording.sample(PID, BASE + app.offset)
    recording.write(lab.dir / "perf.data")
    before = files_under(lab.dir)
    cache(lab, "--add", "perf.data", "--symfs", "a/b/c", "--buildid-dir", "home/x/y/z")
    added = set(files_under(lab.dir)) - set(before)
    assert len(added) == 2 and all(path.startswith("home/x/y/z/") for path in added)


def test_a_bad_file_fails_but_the_others_are_added(lab, app):
    os.mkfifo(lab.dir / "fifo")
    done = lab.perfsym("buildid-cache", "--add", "app.c,fifo,none,app", check=False)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 3
    assert cache(lab, "-l") == [f"{app.hex} {app.path}"]


def test_concurrent_writers_leave_the_fullest_copy(lab, app):
    lab.run("strip", "-o", "stripped", "app")
    lab.sh("printf '%s\\n' stripped stripped app stripped stripped stripped stripped stripped |"
           "xargs -P8 -n1 $PERFSYM buildid-cache --add")
    assert (app.entry() / "elf").read_bytes() == app.path.read_bytes()
    assert len(files_under(lab.home)) == 2


@pytest.mark.parametrize("outcome", ["killed", "write fails", "disk full"])
def test_an_interrupted_add_leaves_nothing(lab, app, outcome):
    lab.sh("head -c 1M /dev/urandom >> app; mkdir home/.debug")
    add = "$PERFSYM buildid-cache --add app || echo failed; find home/.debug -mindepth 1"
    if outcome == "disk full":
        mount = "mount -t tmpfs -o size=256k none home/.debug"
        if lab.run("unshare", "-rm", "sh", "-c", mount, check=False).returncode:
            pytest.skip("cannot mount a file system in a namespace")
        done = lab.run("unshare", "-rm", "sh", "-c", f"{mount}; {add}")
        assert "No space left" in done.stderr
    else:
        if not lab.sh("cp --reflink=always app clone", check=False).returncode:
            pytest.skip("a clone is made in one step")
        done = lab.sh("trap '' XFSZ;" * (outcome != "killed") + f"ulimit -c 0 -f 256; {add}")
    assert done.stdout == "failed\n"


def test_kcore(lab):
    text, code = 0xffffffff81000000, bytes(range(256)) * 16
    (lab.dir / "proc").mkdir()
    (lab.dir / "sys/kernel").mkdir(parents=True)
    (lab.dir / "sys/kernel/notes").write_bytes(struct.pack("III4s20s", 4, 20, 3, b"GNU", b"k" * 20))
    (lab.dir / "proc/modules").write_text("")
    (lab.dir / "proc/kallsyms").write_text(
        f"{text:x} T _text\n{text:x} T _stext\n{text + 16:x} T work\n{text + 4096:x} T _etext\n")
    header = struct.pack("<4s4B8xHHIQQQIHHHHHH", b"\x7fELF", 2, 1, 1, 0, 4, 62, 1, 0, 64, 0, 0,
                         64, 56, 1, 0, 0, 0)
    segment = struct.pack("<II6Q", 1, 7, 4096, text, 0, 4096, 4096, 4096)
    (lab.dir / "proc/kcore").write_bytes((header + segment).ljust(4096, b"\0") + code)
    cache(lab, "--kcore", "proc/kcore")
    cache(lab, "--kcore", "proc/kcore")
    [extract] = (lab.home / ".debug/[kernel.kcore]" / (b"k" * 20).hex()).iterdir()
    assert code in (extract / "kcore").read_bytes()

    recording = Recording()
    recording.mmap(-1, text, 4096, "[kernel.kallsyms]_text", offset=text, mode="kernel",
                   build_id=b"k" * 20)
    recording.sample(PID, text + 20, mode="kernel")
    recording.write(lab.dir / "perf.data")
    lab.sh("$PERFSYM archive; rm -r home/.debug; $PERFSYM archive --unpack")
    assert names(lab) == ["work"]
    assert code in (extract / "kcore").read_bytes()


@pytest.mark.parametrize("text, directory", [
    ("[buildid]\n\tdir = plain\n", "plain"),
    ('\ufeff# a\r\n[colors]\r\ntop = red, default\r\n[buildid] dir="two  words;" ; b\r\n',
     "two  words;"),
    ("[buildid]\ndir = first\n[annotate]\nhide_src_code\n[buildid]\ndir = la\\\nst", "last"),
])
def test_perfconfig_chooses_the_cache(lab, app, text, directory):
    (lab.home / ".perfconfig").write_text(text)
    cache(lab, "--add", "app")
    assert app.entry(lab.dir / directory).exists()
    lab.perfsym("--buildid-dir", "option", "buildid-cache", "--add", "app")
    assert app.entry(lab.dir / "option").exists()


def test_perfconfig_turns_the_cache_off(lab, app):
    (lab.home / ".perfconfig").write_text("[buildid]\ndir = /dev/null\n")
    recording_of(lab, app, with_id=False)
    assert lab.perfsym("inject", "-b", "-o", "out.data").stderr == ""
    assert files_under(lab.home) == [".perfconfig"]


def test_a_broken_perfconfig_names_its_line(lab):
    (lab.dir / "config").write_text('[buildid]\n\ndir = "open\n')
    done = lab.perfsym("buildid-cache", "-l", env={"PERF_CONFIG": "config"}, check=False)
    assert done.returncode and "config:3:" in done.stderr
