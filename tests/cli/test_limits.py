"""Inputs of great size, and files that are not what they were. Time-outs end what hangs."""
import os
import subprocess

import pytest
from conftest import PERFSYM
from support import crowds, live
from support.perfdata import Recording
from support.programs import LOAD_ADDRESS, PID

MANY = 100_000


def within(lab, mib, arguments, **options):
    """Runs perfsym in that much address space, most of which is the allocator's reserve."""
    limit = "" if lab.is_sanitized() else f"ulimit -v {mib << 10};"
    return lab.sh(f"{limit} $PERFSYM {arguments} --jobs 2", **options)


@pytest.mark.parametrize("crowd", [crowds.processes, crowds.mappings])
def test_very_many(lab, crowd):
    crowd(lab.dir, MANY).write(lab.dir / "perf.data")
    assert within(lab, 400, "script -F ip,sym").stdout.count(" work\n") == MANY
    rows = within(lab, 400, "report -q --no-children -g none -F sample,sym").stdout
    assert rows.split() == [str(MANY), "[.]", "work"]


def test_call_graphs_that_are_larger_than_memory(lab):
    """Each of the 400 stacks forks off the one before, and so indents the rest further."""
    crowds.deep_stacks(lab.dir, 400).write(lab.dir / "perf.data")
    limit = "" if lab.is_sanitized() else f"ulimit -v {64 << 10};"
    result = lab.sh(f"set -o pipefail; {limit} $PERFSYM report -q -g graph,0 --jobs 1 | wc -c")
    assert int(result.stdout) > 64 << 20


def test_a_list_of_mappings_that_is_larger_than_memory(lab):
    rec = Recording()
    for number in range(200):
        rec.mmap(10, 0x10000 + number * 0x2000, 0x1000, "/" + "x" * 1000)
    for tid in range(100, 450):
        rec.fork(10, 10, tid=tid)
    rec.write(lab.dir / "perf.data")
    limit = "" if lab.is_sanitized() else f"ulimit -v {64 << 10};"
    result = lab.sh(f"set -o pipefail; {limit} $PERFSYM report --mmaps --jobs 1 | wc -c")
    assert int(result.stdout) > 64 << 20


def test_the_graphs_of_extremely_deep_stacks_are_cut(lab):
    """Whole, they would have 110 million lines."""
    crowds.distinct_deep_stacks(lab.dir, 30).write(lab.dir / "perf.data")
    done = lab.sh("$PERFSYM report | wc -l")
    assert 5_000_000 < int(done.stdout) < 11_000_000 and "call graphs are cut" in done.stderr
    for options, is_cut in ("", True), ("-g", False):
        start = lab.sh(f"set +o pipefail; $PERFSYM report {options} | head -n 2000").stdout
        assert ("[...]" in start) == is_cut


def test_forks_share_their_anonymous_code(lab):
    """A copy of the mappings for each child would take a gigabyte."""
    crowds.forks_with_anonymous_code(lab.dir, 4000).write(lab.dir / "perf.data")
    assert within(lab, 400, "script -F ip,sym").stdout.count(" work\n") == 4000


def test_more_files_than_descriptors(lab):
    crowds.files(lab.dir, 300).write(lab.dir / "perf.data")
    assert lab.sh("ulimit -n 16; $PERFSYM script --jobs 2").stdout.count(" work+") == 300


def test_a_file_that_cannot_be_mapped_is_named(lab):
    if lab.is_sanitized():
        pytest.skip("a sanitizer cannot run under `ulimit -v`")
    rec = crowds.begin()
    crowds.map_page(rec, crowds.library(lab.dir / "huge", padding=1 << 30))
    crowds.hit_page(rec)
    rec.write(lab.dir / "perf.data")
    done = within(lab, 400, "script", check=False)
    assert done.returncode == 255 and f"cannot map {lab.dir}/huge" in done.stderr
    assert " work+" in lab.perfsym("script").stdout


def test_samples_of_one_time_do_not_pile_up(lab):
    lab.need("zstd")
    crowds.equal_samples(512).write(lab.dir / "perf.data")
    assert within(lab, 400, "script -F tid").stdout.split() == [str(PID)] * (512 << 5)


def test_an_archive_bomb_is_refused(lab):
    lab.need("tar", "zstd")
    member = f"bin/app/{'12' * 20}/kallsyms"
    lab.sh(f"""mkdir -p $(dirname {member}); truncate -s 100G {member}; echo >>{member}
               tar --sparse -c {member} | zstd >bomb.tar.zst""")
    done = lab.perfsym("archive", "--unpack", "bomb.tar.zst", check=False)
    assert done.returncode == 255 and "expands more than 10000 times" in done.stderr
    assert not [path for path in lab.home.rglob("*") if path.is_file()]


@pytest.mark.parametrize("command", ["script", "doctor", "inject -b -o out", "archive perf.data",
                                     "buildid-cache --add perf.data"])
def test_fifos_and_devices_at_recorded_paths_are_not_opened(lab, command):
    rec = crowds.begin()
    paths = [lab.dir / "fifo", lab.dir / "jit-7.dump", lab.dir / "module.ko"]
    for path in paths:
        os.mkfifo(path)
    (lab.dir / "device").symlink_to("/dev/zero")
    for page, path in enumerate([*paths[:2], lab.dir / "device", lab.dir]):
        crowds.map_page(rec, path, page)
        crowds.hit_page(rec, page)
    rec.mmap(-1, 0xffffffffc0000000, 0x1000, paths[2], build_id=crowds.BUILD_ID, mode="kernel")
    rec.sample(PID, 0xffffffffc0000010, mode="kernel")
    rec.write(lab.dir / "perf.data")
    done = lab.perfsym(*command.split(), check=False)
    if command == "doctor":
        assert done.stdout.count("not a regular file") >= 4
    elif command == "script":
        assert done.returncode == 0 and done.stdout.count("[unknown] (") == 4


def start_script(lab):
    """It stalls on its output, long before the end of a large recording."""
    child = subprocess.Popen([PERFSYM, "script", "--jobs", "1"], cwd=lab.dir, env=lab.env,
                             bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    first = child.stdout.read(1)
    live.wait_until_stalled(child.pid)
    return child, first


def test_a_recording_that_shrinks(lab):
    rec = Recording()
    for _ in range(MANY):
        rec.sample(PID, LOAD_ADDRESS)
    rec.write(lab.dir / "perf.data")
    whole = lab.perfsym("script", text=False).stdout
    child, first = start_script(lab)
    os.truncate(lab.dir / "perf.data", (lab.dir / "perf.data").stat().st_size // 2)
    rest, messages = child.communicate(timeout=60)
    assert child.returncode == 0 and b"break off at offset" in messages
    assert whole.startswith(first + rest) and abs(len(rest) / len(whole) - 0.5) < 0.01


def test_a_binary_that_shrinks(lab):
    rec, path = crowds.begin(), crowds.library(lab.dir / "lib")
    crowds.map_page(rec, path)
    for _ in range(MANY):
        crowds.hit_page(rec)
    # A new caller has the name read again.
    rec.sample(PID, LOAD_ADDRESS, callchain=[LOAD_ADDRESS, LOAD_ADDRESS + 32])
    rec.write(lab.dir / "perf.data")
    child, _ = start_script(lab)
    os.truncate(path, 0)
    _, messages = child.communicate(timeout=60)
    assert child.returncode == 255 and f"{path} shrank".encode() in messages
