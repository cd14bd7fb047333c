"""`record` on the running kernel: targets, forms of output, control and faults."""
import os
import re
import resource
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from conftest import PERFSYM, Lab
from support.live import (LONE_UID, RECORD, Background, build, leaves, need_recording, need_root,
                          spinner, wait_until, while_it_runs)

ENOUGH = 20  # of the 120 samples that 60 ms give


@pytest.fixture(scope="module")
def app(module_lab):
    spinner(module_lab, "app")
    return module_lab.dir / "app"


@pytest.fixture(autouse=True)
def prepared(lab, app):
    need_recording()
    shutil.copy(app, lab.dir)
    # One cache for all, so that kallsyms and the C library are copied once.
    lab.env["PERF_BUILDID_DIR"] = str(app.parent / "cache")


def has_samples(lab, path="perf.data"):
    text = lab.perfsym("script", "-i", path, "-F", "ip,sym", check=False).stdout
    return text.split().count("ran") > ENOUGH


@pytest.mark.parametrize("options", [
    "-g", "-z --call-graph dwarf,64000 -g", "--per-thread --aio -m 64", "--no-buildid-mmap -k mono",
    "-e '{task-clock,faults}:S' --switch-events --sample-cpu -d", "-o - -z >perf.data",
    "--latency"])
def test_perf_reads_what_we_read(lab, options):
    done = lab.sh(f"{RECORD} {options} ./app")
    ours = leaves(lab)
    # A recorder that gets no CPU in time loses some of the largest samples.
    assert ours["ran"] > ENOUGH and not re.search("warning: (?!.*lost)", done.stderr)
    lab.need("perf")
    theirs = lab.sh("perf script -G -F ip,sym --no-inline -i perf.data")
    assert theirs.stdout.split().count("ran") == ours["ran"] and "order" not in theirs.stderr


def test_the_file_is_private_and_the_earlier_one_is_kept(lab):
    (lab.dir / "perf.data").write_text("earlier")
    said = lab.sh("umask 0; $PERFSYM record ./app >/dev/null").stderr
    assert (lab.dir / "perf.data.old").read_text() == "earlier"
    assert (lab.dir / "perf.data").stat().st_mode & 0o777 == 0o600
    assert f"perf.data ({sum(leaves(lab).values())} samples)" in said
    event = lab.perfsym("evlist").stdout
    assert "cycles" in event or ("cpu-clock" in event and "using cpu-clock" in said)


def test_an_empty_file_is_written_in_place(lab):
    """Hotspot makes one, so that it owns what root records."""
    with open(lab.dir / "perf.data", "x+b") as prepared:
        lab.sh(f"{RECORD} true")
        assert prepared.read(8) in (b"PERFILE2", b"2ELIFREP")
        assert os.fstat(prepared.fileno()).st_mode & 0o777 == 0o600


def test_a_pipe_keeps_the_commands_output_apart(lab):
    done = lab.sh("$PERFSYM record -e cpu-clock sh -c 'echo hello; ./app' | cat >perf.data")
    assert "hello" in done.stderr and has_samples(lab)


def test_threads_and_children_that_come_later(lab):
    build(lab, "family", """SPINNER(in_thread) SPINNER(in_child) SPINNER(in_elder)
        void *thread(void *unused) { in_thread(60); return 0; }
        void *elder(void *unused) { getchar(); in_elder(60); return 0; }
        int main(void) {
            pthread_t id;
            pthread_create(&id, 0, elder, 0);
            puts("ready"); fflush(stdout);
            pthread_join(id, 0);
            if (!fork()) { in_child(60); return 0; }
            pthread_create(&id, 0, thread, 0); pthread_join(id, 0); wait(0); }""", "-pthread")
    for option, expected in ("-p", {"in_elder", "in_thread", "in_child"}), ("-t", {"in_elder"}):
        lab.sh("rm -f control ack; mkfifo control ack")
        with Background(lab, "./family") as family:
            family.stdout.readline()
            tasks = set(map(int, os.listdir(f"/proc/{family.pid}/task")))
            task = family.pid if option == "-p" else min(tasks - {family.pid})
            command = f"{RECORD} --control fifo:control,ack {option} {task}"
            with Background(lab, command) as recorder:
                lab.sh("echo ping >control; head -c 5 ack")
                family.communicate("\n")
                assert recorder.wait(60) == 0  # by itself, once they have all ended
        assert leaves(lab).keys() & {"in_elder", "in_thread", "in_child"} == expected


def test_whole_cpus(lab):
    need_recording("-a", "-e", "cpu-clock")
    cpu = max(os.sched_getaffinity(0))
    lab.sh(f"{RECORD} -N -C {cpu} taskset -c {cpu} ./app")
    assert leaves(lab, "perf.data", "--comms", "app")["ran"] > ENOUGH
    assert set(lab.perfsym("script", "-F", "cpu").stdout.split()) == {f"[{cpu:03}]"}
    tasks = lab.perfsym("script", "-F", "pid", "--show-task-events", "--show-mmap-events").stdout
    assert re.search(rf"MMAP2 {os.getpid()}/.* <[0-9a-f]+>\]: r-xp .*libc", tasks)


def test_a_users_processes(lab):
    need_root(lab, f"setpriv --reuid {LONE_UID} true")
    with Background(lab, f"setpriv --reuid {LONE_UID} sh -c 'echo; while :; do :; done'") as loop:
        loop.stdout.readline()
        lab.sh(f"{RECORD} -N -u {LONE_UID} {while_it_runs(loop.pid)}")
    assert set(lab.perfsym("script", "-F", "pid").stdout.split()) == {str(loop.pid)}


def test_a_depth_beyond_the_kernels_limit_is_lowered(lab):
    limit = int(Path("/proc/sys/kernel/perf_event_max_stack").read_text())
    said = lab.sh(f"{RECORD} -N --call-graph fp,{limit + 1} true").stderr
    assert f"end after {limit} frames" in said


def test_tracepoints(lab):
    need_root(lab, "unshare -m grep -q tracefs /proc/filesystems")
    lab.sh("unshare -m $PERFSYM record -N -o perf.data -e 'sched:sched_process_exec' "
           "--filter 'filename ~ \"*app\"' sh -c './app 0; true'")
    lab.need("perf")
    for reader in "$PERFSYM", "perf":
        line, = lab.sh(f"{reader} script").stdout.splitlines()
        assert "sched:sched_process_exec: filename=./app" in line


def test_an_ordinary_user(lab, app):
    need_root(lab, f"setpriv --reuid {LONE_UID} true")
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("kernel.perf_event_paranoid is not 2")
    with tempfile.TemporaryDirectory() as folder:
        own = Lab(Path(folder))
        own.sh(f"cp {PERFSYM} {app} .; chown -R {LONE_UID} .")
        user = f"setpriv --reuid {LONE_UID} --regid 65534 --clear-groups ./perfsym"
        said = own.sh(f"{user} record -g -o perf.data sh -c './app 60 app; rm app'").stderr
        assert "user space only" in said and "warning" not in said
        assert own.sh(f"{user} script").stdout.count(" ran+") > ENOUGH
        for options, remedy in (("-a", "perf_event_paranoid=0"), ("-e cs:k", "paranoid=1"),
                                ("-p 1", "CAP_SYS_PTRACE"), ("-m 1G", "perf_event_mlock_kb")):
            done = own.sh(f"{user} record -o /dev/null {options} true", check=False)
            assert done.returncode == 255 and remedy in done.stderr


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 3"], 3), (["sh", "-c", "kill -USR1 $$"], -signal.SIGUSR1),
    (["./none"], 255)])
def test_the_commands_status_is_ours(lab, command, status):
    done = lab.run(PERFSYM, "record", "-q", "-o", "perf.data", *command, check=False)
    assert done.returncode == status and ("cannot run ./none" in done.stderr) == (status == 255)
    assert "warning" not in lab.perfsym("evlist").stderr


def test_ctrl_c(lab):
    with Background(lab, f"{RECORD} ./app 60000") as recorder:
        wait_until(lambda: has_samples(lab))
        os.killpg(recorder.pid, signal.SIGINT)
        assert recorder.wait(60) in (-signal.SIGINT, -signal.SIGTERM)
    assert "/app" in lab.perfsym("buildid-list").stdout
    assert "unfinished" not in lab.perfsym("script").stderr


@pytest.mark.parametrize("options", ["", "-z"])
def test_a_full_disk_leaves_a_valid_file(lab, options):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    limit = 40_000 if options else 200_000
    command = f"{RECORD} -N -g -F 10000 -m 16 {options} ./app 60000"
    with Background(lab, command, preexec_fn=small_disk) as recorder:
        assert recorder.wait(60) == 255 and "File too large" in recorder.stderr.read()
    assert has_samples(lab) and "cmdline" in lab.perfsym("script", "--header-only").stdout
    lab.need("perf")
    assert " ran" in lab.sh("perf script").stdout


def test_lost_samples_are_counted(lab):
    said = lab.sh(f"{RECORD} -m 1 -g sh -c 'kill -STOP $PPID; ./app 200; kill -CONT $PPID'").stderr
    lost = int(re.search(r"lost (\d+) samples", said)[1])
    assert lost > 100 and "lost" in lab.perfsym("script").stderr


def test_control_and_delay(lab):
    spinner(lab, "unseen", "never_seen")
    # It must not fork: a child that is born during the change may keep the former state.
    ask = "ask() { echo $1 >control; read reply <ack; test $reply = ack; }"
    done = lab.sh(f"mkfifo control ack; {RECORD} -D -1 --control fifo:control,ack sh -ec '{ask}\n"
                  "./unseen; ask enable; ./app; ask disable; ./unseen; trap exit TERM; ask stop\n"
                  "while sleep 0.01; do :; done'", check=False)
    assert "Captured" in done.stderr
    assert leaves(lab)["ran"] > ENOUGH and not leaves(lab)["never_seen"]
    lab.sh(f"{RECORD} -D 50000 ./app")
    assert not leaves(lab)


@pytest.mark.parametrize("command", ["record -N -o perf.data", "stat"])
def test_control_by_name(lab, command):
    need_recording()
    ask = 'ask() { echo "$1" >control; read reply <ack; }; ask "disable mine "; ask "disable bogus"'
    said = lab.sh(f"mkfifo control ack; $PERFSYM {command} -e cpu-clock/name=mine/u "
                  f"--control fifo:control,ack sh -ec '{ask}'").stderr
    assert "mine disabled" in said and "no event is named 'bogus'" in said
    assert "bogus disabled" not in said


def test_each_switched_file_stands_alone(lab):
    def stamped():
        return sorted(path.name for path in lab.dir.glob("perf.data.2*"))
    with Background(lab, f"{RECORD} --switch-output=1h,signal --switch-max-files=2 "
                         "sh -c './app 60000; true'") as recorder:
        seen = set()
        for count in 1, 2:
            wait_until(lambda: has_samples(lab))
            recorder.send_signal(signal.SIGUSR2)
            wait_until(lambda: len(stamped()) == count)
        seen.update(stamped())
        wait_until(lambda: has_samples(lab))
        recorder.terminate()
        recorder.wait(60)
    assert len(stamped()) == 2 and min(seen) not in stamped()
    assert all(re.fullmatch(r"perf\.data\.\d{16}", name) and has_samples(lab, name)
               for name in stamped())
    assert not (lab.dir / "perf.data").exists()


def test_max_size(lab):
    done = lab.sh(f"{RECORD} -m 16 --max-size 150K --call-graph dwarf,512 ./app 60000", check=False)
    assert "maximum size" in done.stderr and has_samples(lab)
    assert (lab.dir / "perf.data").stat().st_size < 200_000 + os.cpu_count() * 70_000
