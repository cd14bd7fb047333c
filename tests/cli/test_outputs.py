"""Links, descriptors, signals and odd names: the ways of a Unix tool.

Links of the tests' own stand in for /dev/stderr, so that a fault cannot replace the real one.
"""
import fcntl
import os
import pty
import select
import signal
import subprocess
from pathlib import Path

import pytest

from conftest import PERFSYM
from support import known_stacks, live
from support.perfdata import Recording

WRITERS = {"export": "export -q --format folded", "flamegraph": "flamegraph -q",
           "inject": "inject -b", "archive": "archive -q"}
RECORD = "$PERFSYM record -q -N -e cpu-clock:u"


@pytest.fixture(scope="module")
def program(module_lab):
    return known_stacks.build(module_lab)


@pytest.fixture
def recorded(lab, program):
    known_stacks.record(program, known_stacks.STACKS[:2]).write(lab.dir / "perf.data")
    return lab


def samples(lab, path):
    return lab.perfsym("script", "-i", path, "-F", "tid").stdout.split()


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_output_goes_through_links_and_descriptors(recorded, command):
    lab = recorded
    lab.sh(f"""mkdir far; echo old >far/real; ln -s real far/hop; ln -s far/hop link
        ln -s far/new dangling; ln -s /proc/self/fd/2 stderr
        for output in plain link dangling; do $PERFSYM {command} -o $output; done
        $PERFSYM {command} -o stderr 2>from-stderr
        $PERFSYM {command} -o /dev/fd/3 3>from-fd
        test -L link -a -L far/hop -a -L dangling -a -L stderr""")
    wanted = (lab.dir / "plain").read_bytes()
    for name in "far/real", "far/new", "from-stderr", "from-fd":
        found = (lab.dir / name).read_bytes()
        # An archive has times in it.
        size = 4 if "archive" in command else None
        assert wanted and found[:size] == wanted[:size], name


def test_a_descriptor_keeps_its_position(recorded):
    text = recorded.sh(f"""echo first >log; $PERFSYM {WRITERS['export']} -o /dev/fd/3 3>>log
        $PERFSYM inject -i perf.data -o /dev/fd/3 3>>appended; cat log""").stdout
    assert text.startswith("first\n") and "hot" in text
    assert samples(recorded, "appended") == samples(recorded, "perf.data") != []


@pytest.mark.parametrize("output, message", [
    ("/dev/fd/3 3>&-", "/dev/fd/3"), ("/dev/fd/99", "Bad file descriptor"),
    ("loop", "Too many levels"), ("to-input", "would overwrite the input"),
    ("/dev/fd/3 3>>perf.data", "would overwrite the input"), (".", "Is a directory")])
def test_outputs_that_cannot_be(recorded, output, message):
    before = (recorded.dir / "perf.data").read_bytes()
    done = recorded.sh("ln -s loop loop; ln -s perf.data to-input;"
                       f"$PERFSYM inject -i perf.data -o {output}", check=False)
    assert done.returncode and message in done.stderr
    assert (recorded.dir / "perf.data").read_bytes() == before


def test_record_through_links_and_descriptors(lab):
    live.need_recording()
    live.spinner(lab, "app")
    lab.sh(f"""mkdir far; echo old >far/real; ln -s far/real link; ln -s /proc/self/fd/3 three
        {RECORD} -o link ./app 20; {RECORD} -o three ./app 20 3>from-fd
        {RECORD} -o three --timestamp-filename ./app 3>refused && exit 1
        test -L link -a -L three""")
    assert (lab.dir / "far/real.old").read_text() == "old\n"
    assert samples(lab, "far/real") and samples(lab, "from-fd")


@pytest.mark.parametrize("closed", ["2>&-", ">&- 2>&-", "<&- >&- 2>&-"])
def test_closed_standard_descriptors_spoil_no_output(recorded, closed):
    recorded.sh(f"""$PERFSYM inject -v -b -i perf.data -o open
        $PERFSYM inject -v -b -i perf.data -o closed {closed}; cmp open closed""")


def test_a_closed_standard_output_is_an_error(recorded):
    done = recorded.sh("$PERFSYM script >&-", check=False)
    assert done.returncode == 255 and "standard output: Bad file descriptor" in done.stderr


def test_the_command_inherits_closed_descriptors_as_closed(lab):
    live.need_recording()
    lab.sh(f"{RECORD} -v -o perf.data sh -c 'test ! -e /proc/$$/fd/1' >&- 2>&-")
    assert "COMM events" in lab.perfsym("report", "--stats").stdout


def test_stat_keeps_what_a_descriptor_holds(lab):
    live.need_recording()
    (lab.dir / "err").symlink_to("/proc/self/fd/2")
    lab.sh("echo earlier >log; $PERFSYM stat -e task-clock -o err true 2>>log")
    text = (lab.dir / "log").read_text()
    assert text.startswith("earlier\n") and "task-clock" in text


@pytest.mark.parametrize("command", ["record", "stat record"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_wait_for_a_fifos_reader(lab, command, number):
    live.need_recording()
    os.mkfifo(lab.dir / "fifo")
    line = f"env --default-signal $PERFSYM {command} -e cpu-clock:u -vv -o fifo true"
    with live.Background(lab, line) as process:
        assert select.select([process.stderr], [], [], 60)[0]
        live.wait_until_stalled(process.pid)
        process.send_signal(number)
        assert process.wait(60) == -number


def test_a_signal_ends_the_wait_for_a_reader_that_has_stopped(lab):
    live.need_recording()
    reading, writing = os.pipe()
    line = f"{RECORD} --call-graph dwarf -o /dev/fd/{writing} sh -c 'echo $$; while :; do :; done'"
    with live.Background(lab, line, pass_fds=[writing]) as process:
        command = Path(f"/proc/{int(process.stdout.readline())}/cmdline")
        live.wait_until(lambda: not select.select([], [writing], [], 0)[1])

        def has_ended():
            process.terminate()
            return process.poll() is not None

        live.wait_until(has_ended)
        assert process.returncode == -signal.SIGTERM
        live.wait_until(lambda: not subprocess.run(["cat", command], capture_output=True).stdout)
    os.close(reading)
    os.close(writing)


def blocks_sigterm(pid):
    mask = Path(f"/proc/{pid}/status").read_text().split("SigBlk:")[1].split()[0]
    return int(mask, 16) >> signal.SIGTERM - 1 & 1


@pytest.mark.parametrize("command, fd", [
    ("top --stdio -d 0.1", 1), ("stat", 2), ("stat -I 100", 2), ("stat record -o -", 1)])
def test_one_signal_ends_a_measurement_whose_output_is_full(lab, command, fd):
    live.need_recording()
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 1 << 20)))
    with live.Background(lab, "sleep 120") as idle:
        line = f"$PERFSYM {command} -e cpu-clock:u -p {idle.pid} {fd}>&{writing}"
        with live.Background(lab, line, pass_fds=[writing]) as process:
            # A signal that is not yet blocked would end it too, and prove nothing.
            live.wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 1
                            and blocks_sigterm(process.pid))
            process.terminate()
            assert process.wait(60) == -signal.SIGTERM
    os.close(reading)
    os.close(writing)


def test_a_signal_ends_the_wait_for_the_pager(recorded):
    master, terminal = pty.openpty()
    with subprocess.Popen([PERFSYM, "script"], cwd=recorded.dir, stdin=subprocess.DEVNULL,
                          stdout=terminal,
                          env=recorded.env | {"PAGER": "head -c1; exec sleep 120"}) as process:
        os.read(master, 1)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    os.close(master)
    os.close(terminal)


def named(*comms):
    rec = Recording()
    for pid, comm in enumerate(comms, 1):
        rec.comm(pid, comm)
        rec.mmap(pid, 0x1000, 0x1000, f"/no/{comm}", build_id=bytes([pid]) * 20)
        rec.sample(pid, 0x1000)
    return rec


@pytest.mark.parametrize("command", [
    "script", "script -D", "script --show-task-events --show-mmap-events", "buildid-list", "doctor",
    "report --stdio", "export --format folded", "diff perf.data perf.data"])
def test_no_name_steers_a_terminal(lab, command):
    contents = named("a\u009b31mé@@").as_file()
    (lab.dir / "perf.data").write_bytes(contents.replace(b"@@", b"\xff@"))
    done = lab.perfsym(*command.split(), text=False)
    assert r"a\xc2\x9b31mé\xff" in done.stdout.decode()
    assert "\u009b" not in done.stdout.decode() + done.stderr and "\ufffd" not in done.stderr


def test_script_pads_by_columns(lab):
    named("abcd", "éèêë", "日本", "abce\u0301").write(lab.dir / "perf.data")
    lines = lab.perfsym("script", "-F", "comm", env={"LC_ALL": "C"}).stdout.splitlines()
    assert [len(line) - len(line.lstrip()) for line in lines] == [12] * 4


def test_report_pads_and_cuts_by_columns(lab):
    named("abcde", "éèêëe", "日本語").write(lab.dir / "perf.data")
    text = lab.perfsym("report", "-q", "-F", "comm,sample", "-w", "3").stdout
    assert {line.split()[0] for line in text.splitlines() if line} == {"abc", "éèê", "日"}


@pytest.mark.parametrize("separator", [",", "→"])
def test_separated_fields_stay_text_in_a_spreadsheet(lab, separator):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", '"=1"']
    named(*risky, f"a{separator}=1", "-1", "←").write(lab.dir / "perf.data")
    text = lab.perfsym("report", "-q", "-t", separator, "-F", "sample,comm", text=False).stdout
    assert {line.split(separator, 1)[1].rstrip() for line in text.decode().splitlines() if line} \
        == {f"'{name}" for name in risky} | {"a.=1", "-1", "←"}


@pytest.mark.parametrize("style", ["graph", "flat", "folded"])
def test_so_do_the_names_in_call_graphs(lab, style):
    program = known_stacks.build(lab)
    rec = known_stacks.record(program, known_stacks.STACKS[:2])
    lab.run("objcopy", "--redefine-sym", "main=a,=1+1", program.path)
    rec.write(lab.dir / "perf.data")
    text = lab.perfsym("report", "-t", ",", "-g", style).stdout
    assert text.count("a.=1+1") > 1 and ",=" not in text
