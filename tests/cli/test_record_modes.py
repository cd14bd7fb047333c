"""`record` as a flight recorder, and with several threads that write."""
import collections
import os
import re
import signal

import pytest

from support import live
from support.live import Background, build, leaves, need_recording, spinner, wait_until

RECORD = f"{live.RECORD} --all-user"
PHASES = """SPINNER(early) SPINNER(late)
int main(int count, char **words) {
    early(150);
    if (count > 1) {
        kill(getppid(), SIGUSR2);
        while (system(words[1])) usleep(1000);
    }
    late(150);
    while (getenv("UNTIL_SAVED") && !saved("app")) late(100);
}"""
# A sample is 40 or 48 bytes, so a page holds some 45 ms of them.
FLIGHT = f"taskset -c 0 {RECORD} -m 1"


@pytest.fixture(autouse=True)
def can_record():
    need_recording()


def perfs_leaves(lab, path="perf.data"):
    lab.need("perf")
    lines = lab.run("perf", "script", "-i", path, "-F", "ip,sym").stdout.splitlines()
    return collections.Counter(line.split()[1] for line in lines)


def phases(lab):
    build(lab, "app", "#include <signal.h>\n" + PHASES)


@pytest.mark.parametrize("options", ["--overwrite", "--overwrite -z"])
def test_only_the_newest_samples_are_kept_and_they_have_names(lab, options):
    phases(lab)
    lab.sh(f"{FLIGHT} {options} sh -c 'UNTIL_SAVED=1 ./app; rm app'")
    found = leaves(lab)
    assert 40 < found["late"] <= 4096 // 40 and not found["early"]
    assert perfs_leaves(lab)["late"] == found["late"]


def test_a_ring_that_never_filled_keeps_all(lab):
    phases(lab)
    lab.sh(f"{RECORD} --overwrite ./app")
    found = leaves(lab)
    assert found["early"] > 150 and found["late"] > 60


def test_each_switch_saves_what_is_new(lab):
    phases(lab)
    lab.sh(f"{FLIGHT} -m 64 --overwrite --switch-output ./app 'ls perf.data.2* >/dev/null 2>&1'")
    first, second = (leaves(lab, path.name) for path in sorted(lab.dir.glob("perf.data.2*")))
    assert first["early"] > 150 and not first["late"]
    assert second["late"] > 60 and not second["early"]


def test_one_event_overwrites_and_another_does_not(lab):
    phases(lab)
    lab.sh("taskset -c 0 $PERFSYM record --all-user -m 1 -o perf.data "
           "-e cpu-clock/freq=2000,overwrite/ -e task-clock/freq=100/ ./app")
    lines = lab.perfsym("script", "-F", "event,ip,sym").stdout.splitlines()
    assert {line.split("/")[0].strip() for line in lines if "early" in line} == {"task-clock"}


@pytest.mark.parametrize("options, files", [
    ("--threads", os.cpu_count()), ("--threads=package -z", None), ("--threads=0/0", 1)])
def test_threads_write_a_directory_that_perf_reads(lab, options, files):
    spinner(lab, "app")
    lab.sh(f"{RECORD} -m 1 -N {options} true")
    said = lab.sh(f"{RECORD} -m 2 {options} sh -c 'taskset -c 0 ./app 100 app & ./app 100; wait; "
                  "rm app'").stderr
    found = leaves(lab)
    # Threads that get no CPU in time save only what the rings hold.
    assert found["ran"] > 40 and f"({found.total()} samples)" in said
    assert perfs_leaves(lab)["ran"] == found["ran"]
    assert (lab.dir / "perf.data/data.0").stat().st_size
    assert not files or len(list(lab.dir.glob("perf.data/data.*"))) == files
    assert (lab.dir / "perf.data.old/data").exists()


@pytest.mark.parametrize("name", ["data.csv", "data", "data.1", ".data"])
def test_a_folder_of_the_users_is_not_taken_for_a_recording(lab, name):
    lab.sh(f"mkdir out mine.old; echo kept | tee out/{name} >mine.old/{name}; echo x >mine")
    assert "not a recording" in lab.sh(f"{RECORD} -o out true", check=False).stderr
    assert "cannot rename" in lab.sh(f"{RECORD} -o mine true", check=False).stderr
    assert lab.sh(f"cat out/{name} mine.old/{name}").stdout == "kept\nkept\n"


def test_the_summary_counts_what_all_threads_compressed(lab):
    spinner(lab, "app")
    said = lab.sh(f"{RECORD} -N --threads -z ./app 200").stderr
    samples, megabytes = re.search(r"\((\d+) samples\).*original (\S+) MB", said).groups()
    assert (float(megabytes) + 0.001) * 2**20 >= 32 * int(samples)


def test_a_directory_may_be_named_with_a_slash(lab):
    lab.sh(f"mkdir out; for _ in 1 2 3; do {RECORD} -N --threads -o out/ true; done")
    assert (lab.dir / "out/data").exists() and (lab.dir / "out.old/data").exists()
    assert "names a directory" in lab.sh(f"{RECORD} -o out/ true", check=False).stderr


def test_threads_end_with_the_tasks(lab):
    spinner(lab, "app")
    with Background(lab, "./app 60000") as app:
        with Background(lab, f"{RECORD} --threads -p {app.pid}") as recorder:
            wait_until(lambda: any(path.stat().st_size > 8000
                                   for path in lab.dir.glob("perf.data/data.*")))
            app.send_signal(signal.SIGKILL)
            assert recorder.wait(60) == 0
    assert leaves(lab)["ran"]


def test_a_full_disk_leaves_the_threads_files_valid(lab):
    spinner(lab, "app")
    done = lab.sh(f"ulimit -f 100; {RECORD} -N --threads -m 8 --call-graph dwarf,512 ./app 60000",
                  check=False)
    assert done.returncode and "ends early, but is valid" in done.stderr
    assert leaves(lab, "perf.data", "--strict")["ran"]
