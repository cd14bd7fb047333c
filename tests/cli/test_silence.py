"""Nothing is dropped in silence: no data, no option, no setting."""
import os
import subprocess

import pytest

from conftest import PERFSYM
from support.perfdata import Recording
from support.terminal import BareTerminal


def recording(lost=0):
    rec = Recording()
    rec.mmap(7, 0x1000, 0x1000, "/no/app")
    for _ in range(3):
        rec.sample(7, 0x1000)
    if lost:
        rec.kernel_record(2, rec.words([100, lost]))
    return rec


@pytest.mark.parametrize("command", ["script", "report --stdio", "doctor", "export --format jsonl"])
def test_strict_makes_a_loss_a_failure(lab, command):
    recording().write(lab.dir / "whole")
    recording(lost=42).write(lab.dir / "lossy")
    lab.perfsym(*command.split(), "--strict", "-i", "whole")
    wanted = lab.perfsym(*command.split(), "-q", "-i", "lossy").stdout
    done = lab.perfsym(*command.split(), "-q", "--strict", "-i", "lossy", check=False)
    assert wanted and (done.returncode, done.stdout) == (255, wanted)
    assert "--strict allows no loss: 42 records were lost" in done.stderr
    assert "; record with a larger -m" in done.stderr


@pytest.mark.parametrize("command", ["report -D", "report --stats", "inject -b -o copy"])
def test_a_dump_or_a_copy_of_a_lossy_recording_loses_nothing(lab, command):
    recording(lost=42).write(lab.dir / "perf.data")
    said = lab.perfsym(*command.split(), "--strict").stdout
    assert "LOST" in (said or lab.perfsym("report", "--stats", "-i", "copy").stdout)


@pytest.mark.parametrize("command, warning", [
    ("script -I", "--show-info has no effect without --header"),
    ("script --addr-r=4", "--addr-range has no effect without --symbols"),
    ("script -G --stop-bt main", "--stop-bt has no effect with --hide-call-graph"),
    ("script --header-only --pid 7", "--pid has no effect with --header-only"),
    ("script --prefix src", "--prefix has no effect without -F +srccode"),
    ("script -F +srccode --prefix-strip 1", "--prefix-strip has no effect without --prefix"),
    ("script --full-source-path", "--full-source-path has no effect without -F +srcline"),
    ("script --max-blocks 2", "--max-blocks has no effect"),
    ("annotate --file a.c --percent-limit 9", "--percent-limit has no effect with --file"),
    ("annotate --json --no-source", "--no-source has no effect"),
    ("annotate --stdio2 --prefix src", "--prefix has no effect where no source text is shown"),
    ("evlist -g --trace-fields", "--trace-fields has no effect with --group"),
    ("evlist -v -F", "--freq has no effect with --verbose"),
    ("inject -o out --no-demangle", "--no-demangle has no effect"),
    ("buildid-cache -l --no-inline", "--no-inline has no effect"),
    ("script --itrace=b", "--itrace has no effect"),
    ("report --symbol-filter nothing", "no function in the 3 samples has 'nothing' in its name"),
    ("report --stats main", "'main' has no effect where no functions are listed"),
    ("report --stats -C 0", "--cpu has no effect with --stats"),
    ("export --format jsonl --title x", "--title has no effect in this format"),
    ("diff perf.data perf.data --title x", "--title has no effect on the table"),
    ("diff perf.data perf.data -o 1", "-o names the output here, unlike in perf"),
    ("report --group-sort-idx 1", "--group-sort-idx has no effect without a group"),
    ("report --prefix src", "--prefix has no effect outside the browser"),
    ("report --stats -H", "--hierarchy has no effect with --stats"),
    ("buildid-cache -l --inline", "--inline has no effect"),
    ("record --dry-run -e cs --user-callchains true", "--user-callchains has no effect without -g"),
    ("run --dry-run -e cs -c 9 --no-wall --strict-freq true", "--strict-freq has no effect"),
    ("annotate --json --stdio-color=always", "--stdio-color has no effect"),
    ("annotate --by-source -M intel", "--disassembler-style has no effect"),
    ("annotate -n --show-total-period", "--show-nr-samples has no effect"),
    ("stat -n --append true", "--append has no effect without -o"),
    ("stat -n -r 2 -j --table true", "--table has no effect with -j or -x"),
    ("stat record -e cs --append true", "--append has no effect without -o before `record`"),
    ("stat record -e cs -x, -B true", "--big-num has no effect with -j or -x"),
    ("inject -o out --merge-tiers", "--merge-tiers has no effect"),
    ("buildid-cache -l --hide-interpreter", "--hide-interpreter has no effect"),
    ("annotate --prefix-strip 1", "--prefix-strip has no effect without --prefix"),
    ("flamegraph --source --prefix-strip 1", "--prefix-strip has no effect without --prefix"),
    ("doctor --inline", "--inline has no effect"),
    ("top -e cs -p 0x --max-stack 3", "--max-stack has no effect without -g"),
    ("diff perf.data perf.data --inline", "--inline has no effect on the table"),
    ("diff perf.data perf.data --no-inline", None),
    ("stat -n -x, --no-big-num true", None),
    ("annotate -q --json --asm-raw", None),
    ("record --dry-run -e cs/call-graph=fp/ --user-callchains true", None),
    ("script -I --header", None),
])
def test_an_option_without_effect_is_named(lab, command, warning):
    recording().write(lab.dir / "perf.data")
    may_fail = command.startswith(("annotate", "top"))  # for want of code, or of a process
    said = lab.perfsym(*command.split(), check=not may_fail).stderr
    assert warning in said if warning else "no effect" not in said


@pytest.mark.parametrize("command, keys", [
    ("report --stdio", ["report.queue-size", "report.children", "call-graph.print-limit",
                        "intel-pt.max-loops"]),
    ("script", ["intel-pt.max-loops"]),
    ("evlist", []),
    ("record --dry-run -e cpu-clock:u true", ["record.unheard-of"]),
])
def test_a_setting_without_effect_is_named(lab, command, keys):
    recording().write(lab.dir / "perf.data")
    (lab.home / ".perfconfig").write_text("""[report]
        queue-size = 1
        children = perhaps
        group = false
        [call-graph]
        record-mode = fp
        order = callee
        print-limit = 3x
        [intel-pt]
        max-loops = 1
        [record]
        unheard-of = 1
        [trace]
        show_zeros = yes
        [tui]
        report = off""")
    said = lab.perfsym(*command.split()).stderr
    assert [line.split()[3] for line in said.splitlines() if "no effect" in line] == keys


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_settings_are_named(lab):
    recording().write(lab.dir / "perf.data")
    (lab.home / ".perfconfig").write_text("")
    os.chown(lab.home / ".perfconfig", 65534, 65534)
    assert ".perfconfig is not read" in lab.perfsym("evlist").stderr


def test_perfs_way_to_compute_a_diff_gets_a_hint(lab):
    recording().write(lab.dir / "perf.data")
    done = lab.perfsym("diff", "-c", "ratio", "perf.data", "perf.data", check=False)
    assert done.returncode and "-c selects threads by name here, unlike in perf" in done.stderr


def test_settings_turn_off_the_browser_and_the_pager(lab):
    recording().write(lab.dir / "perf.data")
    (lab.home / ".perfconfig").write_text("[tui]\nreport = off\n[pager]\nreport = false\n"
                                          "[colors]\ntop = red")
    with BareTerminal() as terminal:
        subprocess.run([PERFSYM, "report"], cwd=lab.dir, check=True, timeout=60, stdin=terminal.fd,
                       stdout=terminal.fd, stderr=terminal.fd,
                       env=lab.env | {"TERM": "xterm", "PAGER": "sed s/^/paged:/"})
        shown = terminal.written()
    assert b"# Samples: 3" in shown and b"paged:" not in shown
    assert b"colors.top is not supported" in shown


@pytest.mark.parametrize("command", ["script", "report --stdio", "report --stats", "doctor",
                                     "flamegraph", "inject -o out"])
@pytest.mark.parametrize("form", ["killed", "pipe"])
def test_a_cut_recording_fails_if_no_sample_is_left_or_if_strict(lab, command, form):
    rec = recording()
    contents = rec.as_pipe() if form == "pipe" else rec.as_file(finished=False)
    (lab.dir / "some").write_bytes(contents[:-8])
    (lab.dir / "none").write_bytes(contents[:-8 - 2 * len(rec.records[-1])])
    assert [lab.perfsym(*command.split(), "-i", *rest.split(), check=False).returncode
            for rest in ("some", "some --strict", "none")] == [0, 255, 255]
