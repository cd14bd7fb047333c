"""`stat record`, and what `stat report` and `script` make of such recordings."""
import pytest

from support.mock_pmu import mock_pmu_fixture
from support.live import need_recording, need_root
from support.perfdata import Event, Recording

machine = mock_pmu_fixture()
THREAD_MAP, STAT_CONFIG, STAT, STAT_ROUND, EVENT_UPDATE = 73, 75, 76, 77, 78
FEATURE_STAT = 19


def counted(interval=0, aggregation=(1,), order="<"):
    """Two rounds on two CPUs, which are one core. In the second, CPU 1 has half of the time."""
    rec = Recording(Event("joules", "identifier", ""), Event("cs", "identifier", "", config=3),
                    order=order)
    rec.features[FEATURE_STAT] = b""
    rec.features[7] = rec.pack("II", 2, 2)
    rec.features[13] = rec.pack("6I", 0, 0, 5, 1, 5, 1)
    rec.raw_record(EVENT_UPDATE, rec.words([0, 100]) + b"J" + bytes(7))
    rec.raw_record(EVENT_UPDATE, rec.words([1, 100]) + rec.pack("d", 0.25))
    rec.raw_record(THREAD_MAP, rec.pack("Qq16x", 1, -1))
    settings = [aggregation[0], interval, 1, *aggregation[1:]]
    rec.raw_record(STAT_CONFIG, rec.words([len(settings), *sum(enumerate(settings), ())]))
    rounds = [[(100, 0, 10, 8, 8), (101, 0, 1, 8, 8), (101, 1, 2, 8, 8)],
              [(100, 0, 30, 16, 16), (101, 0, 11, 16, 16), (101, 1, 22, 16, 12)]]
    for number, readings in enumerate(rounds if interval else rounds[:1], 1):
        for id, cpu, *totals in readings:
            rec.raw_record(STAT, rec.pack("QiI", id, cpu, 0) + rec.words(totals))
        rec.raw_record(STAT_ROUND, rec.words([not interval, number * 10**9]))
    return rec


def reported(lab, rec, *options):
    rec.write(lab.dir / "perf.data")
    return lab.perfsym("stat", "report", "-x,", *options).stderr.split()


@pytest.mark.parametrize("order", "<>")
def test_intervals_are_differences_scaled_and_in_their_units(lab, order):
    assert reported(lab, counted(1000, order=order)) == [
        "1.000000000,2.50,J,joules,8,100.00,,", "1.000000000,3,,cs,16,100.00,,",
        "2.000000000,5.00,J,joules,8,100.00,,", "2.000000000,50,,cs,12,75.00,,"]
    assert reported(lab, counted(1000), "--no-scale")[-1].startswith("2.000000000,30,")


@pytest.mark.parametrize("stored, options, last", [
    ((1,), ["-A"], "CPU1,2,"), ((0,), [], "CPU1,2,"), ((1,), ["--per-socket"], "S1,2,3,"),
    ((4,), [], "S1-D0-C5,2,3,"), ((6, 0), [], "S1-D0-C5,2,3,"), ((5, 2), [], "3,,cs")])
def test_places_are_those_of_the_recorded_machine(lab, stored, options, last):
    assert reported(lab, counted(aggregation=stored), *options)[-1].startswith(last)


def test_script_lists_each_reading(lab):
    lines = lab.script(counted(1000))
    assert lines[0] == "CPU THREAD VAL ENA RUN TIME EVENT"
    assert lines[1:2] + lines[-1:] == ["0 -1 10 8 8 1000000000 joules",
                                       "1 -1 40 8 4 2000000000 cs"]


def test_a_killed_recording_has_its_rounds_so_far(lab):
    rec = counted(1000)
    rec.raw_record(EVENT_UPDATE, rec.words([2, 101]) + b"named\0\0\0")
    rec.records.insert(0, rec.records.pop())
    (lab.dir / "perf.data").write_bytes(rec.as_file(finished=False))
    assert "1.000000000,3,,named," in lab.perfsym("stat", "report", "-x,").stderr


def test_a_pipe_without_features(lab):
    rec = counted()
    rec.features.clear()
    assert "for 'pipe'" in lab.perfsym("stat", "report", input=rec.as_pipe()).stderr


@pytest.mark.parametrize("arguments, message", [
    ("stat report --per-thread", "counts CPUs"), ("stat report --per-node", "does not say"),
    ("stat -e cs report", "--event cannot go"), ("stat report -o perf.data", "input"),
    ("stat report -i samples", "not from `stat record`"), ("stat report -i bad", "STAT"),
    ("stat record -r 2 true", "cannot go with"), ("report --stdio", "`perfsym stat report")])
def test_mistakes_are_explained(lab, arguments, message):
    Recording().write(lab.dir / "samples")
    rec = counted()
    rec.write(lab.dir / "perf.data")
    rec.raw_record(STAT, rec.pack("QiI24x", 100, 0, 1))
    rec.write(lab.dir / "bad")
    done = lab.perfsym(*arguments.split(), check=False)
    assert done.returncode and message in done.stderr


@pytest.mark.parametrize("options", [
    "-e cycles,cache-misses,task-clock,duration_time", "-e {cycles,cs} -I 60000",
    "-a -A -e cs,cache-misses", "-a --per-socket -e power/energy-pkg/,cas,cs"])
def test_a_report_repeats_the_table(lab, machine, options):
    if "-a" in options.split():
        need_root(lab)
    machine.plain().uncore().topology().set(counts=1).write("devices/system/cpu/present", "0-1")
    shown = machine.perfsym(*f"stat record -o perf.data -x, {options} true".split()).stderr
    table = [line for line in shown.splitlines() if "," in line and "perfsym" not in line]
    assert len(table) > 1
    assert lab.perfsym("stat", "-x,", "report").stderr.splitlines() == table


@pytest.mark.parametrize("output", ["-o -", ""])
def test_counts_on_standard_output_leave_no_room_for_the_command(lab, machine, output):
    done = machine.plain().perfsym(*f"stat record -e cs {output} echo hello".split(), text=False)
    assert done.stderr.endswith("hello\n") and "elapsed" not in done.stderr
    assert " cs" in lab.perfsym("stat", "report", input=done.stdout).stderr


def test_the_recording_behind_a_link_is_set_aside(lab):
    need_recording()
    (lab.dir / "kept.data").write_text("earlier")
    (lab.dir / "link").symlink_to("kept.data")
    lab.perfsym("stat", "record", "-o", "link", "-e", "cs", "true")
    assert (lab.dir / "kept.data.old").read_text() == "earlier"
    assert ",cs" in lab.perfsym("stat", "report", "-x,", "-i", "link").stderr


def test_what_pre_prints_stays_out_of_a_piped_recording(lab):
    need_recording()
    done = lab.sh("$PERFSYM stat record -o - --pre 'echo before' -e cs true |"
                  "$PERFSYM stat report -x, -i -")
    assert "before" in done.stderr and ",cs" in done.stderr
