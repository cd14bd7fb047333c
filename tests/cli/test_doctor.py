import json

import pytest

from support import known_stacks
from support.perfdata import USER, Event, Recording
from support.known_stacks import KERNEL_OPTIONS, TEXT
from support.programs import PID


@pytest.fixture(scope="module")
def program(module_lab):
    return known_stacks.build(module_lab)


def diagnose(lab, rec, *arguments):
    rec.write(lab.dir / "perf.data")
    return json.loads(lab.perfsym("doctor", "--json", *arguments).stdout)


def summary(report):
    return [(finding["reason"], finding["object"], finding["samples"])
            for finding in report["findings"]]


def test_healthy_recording(program):
    known_stacks.record(program, known_stacks.STACKS[:2]).write(program.lab.dir / "perf.data")
    text = " ".join(program.lab.perfsym("doctor").stdout.split())
    assert text == ("perf.data: 5 samples frames named 100.00% (12 of 12) "
                    "stacks complete 100.00% (5 of 5) Nothing is wrong.")


@pytest.mark.parametrize("stacks, options, cause", [
    ([], [], "it has no samples"),
    (known_stacks.STACKS[:2], ["--comms=absent"], "no sample was selected")])
def test_no_samples_is_a_finding(program, stacks, options, cause):
    report = diagnose(program.lab, known_stacks.record(program, stacks), *options)
    assert summary(report) == [("no-samples", None, 0)]
    text = program.lab.perfsym("doctor", *options).stdout
    assert cause in text and "no stacks" not in text and "Nothing is wrong" not in text


def test_chain_that_breaks_off_is_laid_at_its_last_object(program):
    report = diagnose(program.lab, known_stacks.record(program), *KERNEL_OPTIONS)
    assert [report[key] for key in ("frames", "named_frames", "stacks", "complete_stacks")] == [
        19, 18, 10, 9]
    assert summary(report) == [("unmapped", None, 1), ("no-frame-pointer", str(program.path), 1)]


def test_objects_without_names_come_worst_first(program):
    lab, hot = program.lab, program.symbols()["hot"].start
    rec = Recording()
    program.add_to(rec, [hot] * 2, build_id=b"\x11" * 20)
    program.add_to(rec, [hot] * 3, path="/gone/it's; here", build_id=b"\x22" * 20)
    rec.mmap(PID, 0x5000, 0x1000, "//anon")
    rec.sample(PID, 0x5000)
    report = diagnose(lab, rec)
    assert summary(report) == [("file-missing", "/gone/it's; here", 3),
                               ("build-id-mismatch", str(program.path), 2),
                               ("no-jit-map", f"/tmp/perf-{PID}.map", 1)]
    missing, other, _ = report["findings"]
    words = lab.sh(f"printf '%s\\n' {missing['command']}").stdout.splitlines()
    assert words == ["perfsym", "buildid-cache", "--add", "RECORDED_BUILD_OF/it's; here"]
    assert other["build_id"] == "11" * 20
    refusal, = [tried["refused"] for tried in other["tried"] if tried["path"] == str(program.path)]
    assert program.build_id.hex() in refusal and refusal in lab.perfsym("doctor").stdout


def test_restricted_kallsyms_and_losses(lab):
    (lab.dir / "zeros").write_text("0000000000000000 T _text\n0000000000000000 T do_read\n")
    rec = Recording()
    rec.mmap(-1, TEXT, 0x1000, "[kernel.kallsyms]_text", TEXT, mode="kernel")
    rec.sample(7, TEXT, mode="kernel")
    rec.kernel_record(2, rec.words([100, 42]))
    report = diagnose(lab, rec, "--kallsyms", "zeros")
    assert summary(report) == [("kernel-restricted", "[kernel.kallsyms]", 1), ("lost", None, 42)]
    assert "kptr_restrict" in report["findings"][0]["command"]


@pytest.mark.parametrize("had, advised", [("8", "4096"), ("8192", "32768"), ("1G", None)])
def test_advised_rings_are_larger_than_the_recorded_ones(lab, had, advised):
    rec, words = Recording(), ["perf", "record", "-m", had, "true"]
    rec.features[11] = rec.pack("I", len(words)) + b"".join(map(rec.string, words))
    rec.kernel_record(2, rec.words([100, 42]))
    lost, = (found for found in diagnose(lab, rec)["findings"] if found["reason"] == "lost")
    assert lost["command"] == (advised and f"perfsym record -m {advised} -o perf.data -- true")


@pytest.mark.parametrize("path", ["-", "cut"])
def test_a_cut_pipe(program, path):
    whole = known_stacks.record(program, known_stacks.STACKS[:2]).as_pipe()
    for contents, wanted in (whole, []), (whole[:-8], [("unfinished", None, 0)]):
        (program.lab.dir / "cut").write_bytes(contents)
        done = program.lab.perfsym("doctor", "--json", "-i", path, input=contents)
        assert summary(json.loads(done.stdout)) == wanted


def test_damage_is_a_finding(program):
    rec = known_stacks.record(program, known_stacks.STACKS[:2])
    rec.records.insert(-1, bytes(16))
    rec.write(program.lab.dir / "bad")
    done = program.lab.perfsym("doctor", "-i", "bad", check=False)
    assert done.returncode and "damaged at offset" in done.stdout
    assert "Nothing is wrong" not in done.stdout


def test_suggested_copy_reaches_the_top_of_the_stack(lab):
    program = known_stacks.build(lab, source=r"""
        void deep(void) { volatile char big[9000]; big[0] = 1; __asm__(".globl spot\nspot: nop"); }
        int main(void) {}""")
    ip, top = program.run_time_address(program.symbols()["spot"].start), 0x7f0000100000
    rec = Recording(Event(fields="ip tid time callchain regs_user stack_user",
                          user_regs=0b111000000, stack_size=1024))
    program.add_to(rec, [])
    rec.mmap(PID, top - 0x100000, 0x100000, "[stack]", protection=3)
    rec.sample(PID, ip, regs=[0, top - 20000, ip], stack=bytes(1024))
    finding, = diagnose(lab, rec)["findings"]
    assert (finding["reason"], finding["stack_size"]) == ("copy-exhausted", 20480)
    assert "dwarf,20480" in finding["command"]


def test_no_option_lengthens_a_chain_that_filled_its_record(program):
    rec = Recording(Event(fields="ip tid time callchain", stack_size=8))
    program.add_to(rec, [])
    address = program.run_time_address(program.symbols()["cold"].start)
    rec.sample(PID, address, callchain=[USER, address], misc=7 << 4)
    finding, = diagnose(program.lab, rec)["findings"]
    assert (finding["reason"], finding["remedy"]) == ("too-deep", None)


@pytest.mark.parametrize("depth, advised", [(127, 1024), (1024, 4096), (4096, None)])
def test_chain_at_the_kernels_limit(program, depth, advised):
    rec = program.recording([])
    address = program.run_time_address(program.symbols()["cold"].start)
    rec.sample(PID, address, callchain=[USER] + [address] * depth)
    report = diagnose(program.lab, rec)
    assert summary(report) == [("kernel-limit", None, 1)]
    assert report["findings"][0]["command"] == (
        advised and f"sudo sysctl kernel.perf_event_max_stack={advised}")
