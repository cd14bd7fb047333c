import gzip
import json
import random
from collections import Counter, defaultdict

import pytest

from support import known_stacks
from support.perfdata import USER, Event, Recording
from support.programs import PID
from support.known_stacks import HOSTILE, HOSTILE_SHOWN, KERNEL_OPTIONS, STACKS


@pytest.fixture(scope="module")
def program(module_lab):
    program = known_stacks.build(module_lab)
    known_stacks.record(program).write(module_lab.dir / "perf.data")
    return program


def export(program, format, *arguments, **options):
    return program.lab.perfsym("export", "--format", format, *KERNEL_OPTIONS, *arguments,
                               **options).stdout


def test_folded(program):
    assert export(program, "folded").splitlines() == [
        "app;main;cold;cold 100", "app;main;hot;tucked 300", "helper;[unknown];cold;do_read 600"]
    assert export(program, "folded", "--no-inline", "--weight=samples", "--comms=app") == (
        "app;main;cold;cold 2\napp;main;hot 3\n")
    assert export(program, "folded", "--event", "faults") == "app;main 4\n"


def test_stacks_that_print_alike_are_one_line(lab):
    rec = Recording(Event(fields="ip tid time period callchain"))
    for pid, comm in enumerate(["a;b", "a:b"], PID):
        rec.comm(pid, comm)
        for name in "one", "two":
            program = known_stacks.build(lab, f"{name}{pid}")
            base = 0x10000000 * (1 + (name == "two"))
            rec.mmap(pid, base, 0x10000, str(program.path), 0, program.build_id)
            ip = base + program.symbols()["hot"].start
            rec.sample(pid, ip, callchain=[USER, ip], period=5)
    rec.write(lab.dir / "perf.data")
    assert lab.perfsym("export", "--format", "folded", "--no-inline").stdout == "a:b;hot 20\n"


def test_several_inputs_add_up(program):
    assert export(program, "folded", "-e", "faults", *["-i", "perf.data"] * 3) == "app;main 12\n"


def test_events_of_one_name_stay_apart(lab):
    rec = Recording(*(Event("cpu-clock", fields="identifier ip tid time period") for _ in "12"))
    for period, event in enumerate(rec.events, 2):
        rec.sample(7, 0x1000, event=event, period=period)
    rec.write(lab.dir / "perf.data")
    folded = "export", "--format", "folded", "-i", "perf.data", "-i", "perf.data"
    assert lab.perfsym(*folded).stdout.split()[-1] == "4"
    assert lab.perfsym(*folded, "-e", "cpu-clock#2").stdout.split()[-1] == "6"


def test_an_event_can_be_named_without_its_modifiers(lab):
    rec = Recording(*(Event(name, fields="identifier ip tid time period")
                      for name in ("cycles:u", "cycles:k", "faults:u")))
    for period, event in enumerate(rec.events, 1):
        rec.sample(7, 0x1000, event=event, period=period)
    rec.write(lab.dir / "perf.data")
    folded = "export", "--format", "folded", "-e"
    assert lab.perfsym(*folded, "faults").stdout.split()[-1] == "3"
    assert "cycles:u cycles:k" in lab.perfsym(*folded, "cycles", check=False).stderr


def test_jsonl(program):
    rows = [json.loads(line) for line in export(program, "jsonl").splitlines()]
    assert [(row["event"], row["comm"],
             [frame["function"] or "[unknown]" for frame in row["frames"]],
             row["samples"], row["period"] // row["samples"]) for row in rows] == STACKS
    assert rows[0]["frames"][0] == {
        "function": "tucked", "kind": "inlined", "reason": None, "object": str(program.path),
        "build_id": program.build_id.hex(), "address": hex(program.symbols()["spot"].start),
        "file": f"{program.path}.c", "line": known_stacks.TUCKED_LINE}
    assert [(frame["kind"], frame["reason"]) for frame in rows[2]["frames"]] == [
        ("kernel", None), ("user", None), ("unknown", "unmapped")]


def test_speedscope(program):
    file = json.loads(export(program, "speedscope"))
    names = [frame["name"] for frame in file["shared"]["frames"]]
    assert [([names[frame] for frame in reversed(stack)], weight) for profile in file["profiles"]
            for stack, weight in zip(profile["samples"], profile["weights"])] == [
                (stack, samples * period) for _, _, stack, samples, period in STACKS]


def firefox_stacks(thread):
    for node in thread["samples"]["stack"]:
        names = []
        while node is not None:
            function = thread["frameTable"]["func"][thread["stackTable"]["frame"][node]]
            names.append(thread["stringArray"][thread["funcTable"]["name"][function]])
            node = thread["stackTable"]["prefix"][node]
        yield names


def test_firefox(program):
    file = json.loads(export(program, "firefox"))
    found = Counter()
    for thread in file["threads"]:
        assert thread["samples"]["time"] == sorted(set(thread["samples"]["time"]))
        found.update((thread["name"], *names) for names in firefox_stacks(thread))
    assert found == {(f"{thread} ({event})", *stack): samples
                     for event, thread, stack, samples, _ in STACKS}
    assert len({thread["tid"] for thread in file["threads"]}) == 3
    assert program.build_id.hex() in [library["codeId"] for library in file["libs"]]


@pytest.mark.parametrize("jobs", [1, 8])
def test_firefox_keeps_the_order_of_many_busy_threads(program, jobs):
    addresses = {name: program.run_time_address(program.symbols()[name].start + 1)
                 for name in ("main", "cold")} | {"[unknown]": 0x1234}
    chance = random.Random(1)
    wanted = defaultdict(list)
    rec = Recording(Event(fields="ip tid time period callchain"))
    program.add_to(rec, [])
    for tid in chance.choices(range(PID, PID + 40), k=8000):
        names = chance.choices(list(addresses), k=chance.randint(1, 7))
        chain = [addresses[name] for name in names]
        rec.sample(PID, chain[0], tid=tid, callchain=[USER, *chain])
        wanted[str(tid)].append(names)
    rec.write(program.lab.dir / "busy.data")
    file = json.loads(export(program, "firefox", "-i", "busy.data", "--no-inline", "--jobs", jobs))
    assert [(thread["tid"], list(firefox_stacks(thread))) for thread in file["threads"]] == list(
        wanted.items())
    for thread in file["threads"]:
        rows = list(zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]))
        assert len(set(rows)) == len(rows)


def varints(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 0x7f) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0


def protobuf(data):
    stream, fields = iter(data), defaultdict(list)
    for tag in varints(stream):
        value = next(varints(stream))
        fields[tag >> 3].append(bytes(next(stream) for _ in range(value)) if tag & 7 else value)
    return fields


def test_pprof(program):
    profile = protobuf(gzip.decompress(export(program, "pprof", text=False)))
    strings = [string.decode() for string in profile[6]]
    functions = {entry[1][0]: strings[entry[2][0]] for entry in map(protobuf, profile[5])}
    locations = {entry[1][0]: [functions[protobuf(line)[1][0]] for line in entry[4]]
                 for entry in map(protobuf, profile[4])}
    assert [strings[protobuf(kind)[1][0]] for kind in profile[1]] == [
        "cycles_samples", "cycles", "faults_samples", "faults"]
    assert [(sum((locations[id] for id in varints(sample[1][0])), []), list(varints(sample[2][0])))
            for sample in map(protobuf, profile[2])] == [
                (stack, [n, n * period, 0, 0] if event == "cycles" else [0, 0, n, n * period])
                for event, _, stack, n, period in STACKS]
    assert program.build_id.hex() in strings


def test_hostile_names_stay_text(program):
    known_stacks.record(program, helper_name=HOSTILE).write(program.lab.dir / "hostile.data")
    lines = export(program, "folded", "-i", "hostile.data").splitlines()
    assert lines[0] == HOSTILE_SHOWN.replace(";", ":") + ";[unknown];cold;do_read 600"
    rows = export(program, "jsonl", "-i", "hostile.data", text=False).decode().splitlines()
    assert json.loads(rows[2])["comm"] == HOSTILE_SHOWN


@pytest.mark.parametrize("format", ["folded", "pprof", "firefox", "speedscope", "jsonl"])
def test_same_for_any_jobs_and_for_no_samples(program, format):
    assert len({export(program, format, "--jobs", jobs, text=False,
                       env={"PERFSYM_BATCH_ITEMS": "1"}) for jobs in (1, 8)}) == 1
    Recording().write(program.lab.dir / "empty.data")
    done = program.lab.perfsym("export", "--format", format, "-i", "empty.data")
    assert "empty.data has no samples" in done.stderr


def test_an_empty_recording_spares_the_others(program):
    lab, wanted = program.lab, export(program, "folded")
    Recording().write(lab.dir / "idle")
    (lab.dir / "nothing").write_bytes(b"")
    for name, status, said in ("idle", 0, "idle has no samples"), ("nothing", 255, "nothing: not"):
        done = lab.perfsym("export", "--format=folded", "-i", name, "-iperf.data", check=False)
        assert done.returncode == status and said in done.stderr
        assert len(done.stdout.splitlines()) == len(wanted.splitlines()) > 0
    lab.perfsym("export", "--format=folded", "-inothing", "-iperf.data", "-onothing", check=False)
    assert not (lab.dir / "nothing").read_bytes()


@pytest.mark.parametrize("command", ["flamegraph", "diff perf.data perf.data"])
def test_an_extension_in_capitals(program, command):
    for name in "x.svg", "X.SVG":
        program.lab.perfsym(*command.split(), "-o", name)
    assert (program.lab.dir / "X.SVG").read_bytes() == (program.lab.dir / "x.svg").read_bytes()


@pytest.mark.parametrize("arguments, message", [
    ([], "choose a format"), (["--format", "xml"], "not 'xml'"),
    (["--format", "folded", "-e", "misses"], "those with samples are: cycles faults"),
    (["--format", "folded", "-e", "cycles", "--comms", "none"], "no event has any"),
    (["--format", "folded", "-o", "./perf.data"], "would overwrite the input"),
    (["--format", "folded", "-o", "/dev/full"], "No space left"),
])
def test_refusals(program, arguments, message):
    done = program.lab.perfsym("export", *arguments, check=False)
    assert done.returncode != 0 and message in done.stderr


def test_perfs_sums_of_off_cpu_time_do_not_stretch_the_run(lab):
    rec, late = Recording(), 0xffffffff00000000
    for time in 1_000_000, 3_000_000, late:
        rec.sample(7, 0x1000, time=time)
    rec.features[21] = rec.words([1_000_000, late])
    rec.write(lab.dir / "perf.data")
    firefox = json.loads(lab.perfsym("export", "--format", "firefox").stdout)
    assert firefox["threads"][0]["samples"]["time"] == [0, 2, 2]
    pprof = protobuf(gzip.decompress(lab.perfsym("export", "--format", "pprof", text=False).stdout))
    assert pprof[2] and not pprof[10]


@pytest.mark.parametrize("command, notes", [
    ("export --format folded", True), ("flamegraph -o a.svg", True), ("diff -i perf.data", True),
    ("diff -i perf.data --compute ratio", True), ("diff -i perf.data -e faults", False),
    ("diff -i perf.data -o a.html", False)])
def test_an_output_of_one_event_says_that_there_are_others(program, command, notes):
    said = program.lab.perfsym(*command.split(), "-i", "perf.data", *KERNEL_OPTIONS).stderr
    assert ("cycles, the first of 2 events; --event chooses another" in said) == notes


def write_damaged(path, samples):
    rec = Recording()
    for _ in range(samples):
        rec.sample(7, 0x1000)
    rec.records.append(bytes(64))
    rec.write(path)


@pytest.mark.parametrize("command", ["export --format pprof -o", "flamegraph -o",
                                     "data convert -f --to-json", "diff -i some.data -o"])
def test_a_recording_that_is_all_damage_leaves_the_output_alone(lab, command):
    write_damaged(lab.dir / "some.data", 2)
    write_damaged(lab.dir / "none.data", 0)
    (lab.dir / "out").write_bytes(b"earlier")
    for name, is_kept in ("none.data", True), ("some.data", False):
        done = lab.perfsym(*command.split(), "out", "-i", name, check=False)
        assert done.returncode == 255 and f"{name}: damaged at offset" in done.stderr
        assert ((lab.dir / "out").read_bytes() == b"earlier") == is_kept


def test_the_damage_of_each_input_is_named(lab):
    for name in "ab":
        write_damaged(lab.dir / name, 2)
    done = lab.perfsym("export", "--format", "folded", "-i", "a", "-i", "b", check=False)
    assert done.stdout.split()[-1] == "4000"
    assert " a: damaged at" in done.stderr and " b: damaged at" in done.stderr
