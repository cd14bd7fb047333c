"""The instructions of hot functions, with their shares."""
import json
import re
import shutil

import pytest

from support.annotations import (build, by_objdump, figures, folded, instructions, offsets_by_line,
                                 return_offset)
from support.perfdata import Event
from support.profiles import CHAINS, Profile
from support.programs import compile_program


@pytest.fixture(scope="module")
def program(module_lab):
    return build(module_lab)


@pytest.fixture(scope="module")
def lines(program):
    return offsets_by_line(program, "work")


def usual(program, lines, *events, **fields):
    """Of 10 samples and a period of 20: work has 3 (6) and 1 (10), and leaf the rest."""
    profile = Profile(program, *events)
    call = f"work+{return_offset(program, 'work', 'leaf')}"
    leaf = f"leaf+{offsets_by_line(program, 'leaf')[7][0]}"
    profile.add(f"work+{lines[11][-1]}", 3, period=2, **fields)
    profile.add(f"work+{lines[4][-1]}", 1, period=10, tid=11, **fields)
    profile.add(f"{call} {leaf}", 4, **fields).add(f"{call} {leaf}", 2, period=0, **fields)
    return profile


def annotate(lab, profile, options="", **how):
    return lab.perfsym("annotate", *profile.write(lab), *options.split(), **how)


def test_instructions_are_objdumps(lab, program, lines):
    ours = instructions(annotate(lab, usual(program, lines), "work").stdout)
    theirs = by_objdump(program, "work")
    assert list(ours) == list(theirs)
    for name in "<leaf>", "<puts@plt>", "<work+":
        assert [at for at in ours if name in ours[at][1]] == [at for at in ours
                                                              if name in theirs[at]] != []
    assert any("<sink>" in text for _, text in ours.values())
    start = program.symbols()["work"].start
    assert ours[start + lines[11][-1]][0] == "37.50" and ours[start + lines[4][-1]][0] == "62.50"


@pytest.mark.parametrize("options, wanted", [
    ("--percent-type local-hits", ["75.00", "25.00"]),
    ("--percent-type global-period", ["30.00", "50.00"]),
    ("--percent-type global-hits", ["30.00", "10.00"]),
    ("-n", ["3", "1"]), ("--show-total-period", ["6", "10"]), ("--tid 11", ["100.00"])])
def test_figures(lab, program, lines, options, wanted):
    assert figures(annotate(lab, usual(program, lines), f"-s work {options}").stdout) == wanted


@pytest.mark.parametrize("options, wanted", [
    ("", ["work", "leaf"]), ("--percent-limit 25", ["work"]), ("leaf", ["leaf"]),
    ("twist", ["work"]), ("leaf --percent-limit 25", []), ("-S leaf", ["leaf"])])
def test_choosing_functions(lab, program, lines, options, wanted):
    text = annotate(lab, usual(program, lines), options).stdout
    assert re.findall(r" \w{16} <(.*)>:", text) == wanted


def test_a_limit_does_not_excuse_an_unknown_function(lab, program, lines):
    done = annotate(lab, usual(program, lines), "--percent-limit 1 nosuch", check=False)
    assert done.returncode and "has no samples in nosuch" in done.stderr


def test_a_typed_figure_beats_a_configured_one(lab, program, lines):
    (lab.home / ".perfconfig").write_text("[annotate]\nshow_total_period = true\n")
    assert figures(annotate(lab, usual(program, lines), "work").stdout) == ["6", "10"]
    done = annotate(lab, usual(program, lines), "work -n")
    assert figures(done.stdout) == ["3", "1"] and "no effect" not in done.stderr
    done = annotate(lab, usual(program, lines), "work --percent-type local-hits")
    assert figures(done.stdout) == ["75.00", "25.00"]


def test_a_filter_that_leaves_nothing_is_not_an_empty_recording(lab, program, lines):
    said = annotate(lab, usual(program, lines), "--comms absent").stderr
    assert "matches none of the 10 samples" in said and "has no samples" not in said


def test_a_limit_does_not_turn_a_function_into_its_inlined_copies(lab):
    both = compile_program(lab, "app", """volatile long sink;
        inline __attribute__((always_inline)) long twist(long x) { return x / sink; }
        extern long twist(long x);
        int main(int argc) { return twist(argc); }""", "-g")
    profile = Profile(both).add("twist+0", 1).add(f"main+{offsets_by_line(both, 'main')[2][0]}", 9)
    assert "<twist>:" in annotate(lab, profile, "twist").stdout
    assert annotate(lab, profile, "twist --percent-limit 50").stdout == ""


def test_source_and_inlining_come_before_their_instructions(lab, program, lines):
    text = annotate(lab, usual(program, lines), "work -l").stdout
    rows = folded(text)
    assert rows[4:6] == ["62.50 app.c:4", "37.50 app.c:11"]
    assert "& Disassembly of app for cpu-clock (4 samples, percent: local period)" in text
    at = rows.index(": twist() inlined at app.c:13 in work():")
    assert rows[at + 1] == ": 4 return x * sink; /* in twist */"
    assert f" {program.symbols()['work'].start + lines[4][0]:x}: " in rows[at + 2]
    assert re.search(r"^ +62\.50 .* // app\.c:4$", text, re.M)
    assert "sink =" not in annotate(lab, usual(program, lines), "work --no-source").stdout
    assert "inlined at" not in annotate(lab, usual(program, lines), "work --no-inline").stdout


def test_compact_layout(lab, program, lines):
    text = annotate(lab, usual(program, lines), "--stdio2 work").stdout
    assert text.startswith("Samples: 4  of event 'cpu-clock', Event count (approx.): 16, "
                           f"[percent: local period]\nwork() {program.path}\nPercent ")
    assert re.search(r"→ \w+ +leaf$", text, re.M) and "the hot line" not in text
    label = re.search(r"↑ .*[ ,](\w+)$", text, re.M)[1]
    assert f" {label}: " in text
    assert re.findall(r"^ +(\d+\.\d\d) ", text, re.M) == ["37.50", "62.50"]


def test_events_apart_and_side_by_side(lab, program, lines):
    first, second, silent = (Event(name, fields=CHAINS) for name in ("first", "second", "silent"))
    profile = usual(program, lines, first, second, silent).add(f"work+{lines[4][-1]}", event=second)
    assert figures(annotate(lab, profile, "work --group").stdout) == [
        "37.50 0.00 0.00", "62.50 100.00 0.00"]
    assert figures(annotate(lab, profile, "work --group --skip-empty").stdout) == [
        "37.50 0.00", "62.50 100.00"]
    assert re.findall(r"for (\w+) \((\d) samples", annotate(lab, profile, "work").stdout) == [
        ("first", "4"), ("second", "1")]


@pytest.mark.parametrize("sampled", [0, 1])
def test_a_group_with_one_member_left_is_still_a_group(lab, program, lines, sampled):
    events = [Event(name, fields=CHAINS) for name in ("first", "second")]
    profile = usual(program, lines, *events, event=events[sampled])
    rec, name = profile.recording, events[sampled].name
    rec.features[17] = rec.pack("I", 1) + rec.string("{anon_group}") + rec.pack("II", 0, 2)
    assert f"for anon group {{ {name} }} (" in annotate(
        lab, profile, "work --group --skip-empty").stdout
    assert f"for {name} (" in annotate(lab, profile, "work --no-group").stdout


def test_by_source_counts_calls_and_inlined_code_at_their_line(lab, program, lines):
    rows = folded(annotate(lab, usual(program, lines), "--by-source work").stdout)
    assert "30.00 30.00 11 sink = 12345 / (i | sink); /* the hot line */" in rows
    assert "20.00 12 long got = leaf(i); /* the call */" in rows
    assert "50.00 50.00 13 sink = twist(got); /* the inlined call */" in rows
    assert "10 for (long i = 1; i < 99; i++) {" in rows


def test_lines_of_a_file_and_of_an_inlined_function(lab, program, lines):
    def counted(options):
        return [row.split(" /*")[0] for row in folded(annotate(lab, profile, options).stdout)
                if re.match(r"\d+ \d+ ", row)]
    profile = usual(program, lines)
    assert counted("--by-source twist -n") == ["1 1 4 return x * sink;"]
    assert counted("--file ./app.c -n") == [
        "1 1 4 return x * sink;", "6 6 7 return x / (sink | 3);",
        "3 3 11 sink = 12345 / (i | sink);", "6 12 long got = leaf(i);",
        "1 13 sink = twist(got);"]


def test_recursion_counts_a_stack_once(lab, program):
    call = f"work+{return_offset(program, 'work', 'leaf')}"
    profile = Profile(program).add(f"{call} {call} {call} leaf")
    assert "1 12 long got = leaf(i); /* the call */" in folded(
        annotate(lab, profile, "--by-source work -n").stdout)


def test_json(lab, program, lines):
    work, leaf = map(json.loads, annotate(lab, usual(program, lines), "--json").stdout.splitlines())
    assert (work["function"], leaf["function"], work["object"]) == (
        "work", "leaf", str(program.path))
    assert work["self"] == {"samples": [4], "period": [16]} and work["total"]["samples"] == [10]
    by_offset = {int(row["address"], 16) - int(work["address"], 16): row
                 for row in work["instructions"]}
    assert [(frame["function"], frame["line"]) for frame in by_offset[lines[4][-1]]["frames"]] == [
        ("twist", 4), ("work", 13)]
    call, = (row for row in work["instructions"] if row.get("target", {}).get("name") == "leaf")
    assert call["total"]["samples"] == [6] and "self" not in call
    assert bytes.fromhex("".join(row["bytes"] for row in work["instructions"])) in (
        program.path.read_bytes())
    assert [line["line"] for line in work["files"][0]["lines"]] == [11, 12, 13]


def test_branch_counts(lab, program):
    code = by_objdump(program, "work")
    start = min(code)
    back, head = next((at, start + int(found[1], 16)) for at, text in reversed(code.items())
                      if (found := re.search(r"<work\+(\w+)>", text)))
    call, tail_call = (next(at for at in code if name in code[at]) for name in ("<leaf>", "<puts"))
    after = start + return_offset(program, "work", "leaf")
    leaf = list(by_objdump(program, "leaf"))
    turn = [(call, leaf[0], 2), (leaf[-1], after, 2)]
    history = [*turn, (back, head, 2), *turn, (back, head, 1), *turn, (back, head, 2), *turn,
               (tail_call, 0, 2)]
    profile = Profile(program, Event(fields=CHAINS + " branch_stack", branch_type=8))
    profile.add("work", branches=[(program.run_time_address(source),
                                   to and program.run_time_address(to), flags)
                                  for source, to, flags in reversed(history)])
    ours = instructions(annotate(lab, profile, "work").stdout)
    assert ours[back][1].endswith("# -75.00% (p:66.67%) taken 3")
    assert ours[call][1].endswith("# -100.00% (p:100.00%) taken 4")
    assert ours[head][1].endswith("# +100.00%")
    piped = lab.perfsym("annotate", "-i", "-", "work", input=profile.recording.as_pipe()).stdout
    assert instructions(piped) == ours


def test_stripped_code_is_cut_by_its_unwind_entries(lab, program, lines):
    profile, work = usual(program, lines), program.symbols()["work"]
    (lab.dir / "root").mkdir()
    lab.run("strip", program.path, "-o", "root/app")
    text = annotate(lab, profile, f"--symfs root,flat {work.start + 2:#x}").stdout
    assert f"<{work.start:#x}>:" in text and figures(text) == ["37.50", "62.50"]
    assert list(instructions(text)) == list(by_objdump(program, "work"))


def test_code_comes_from_the_cache_and_never_from_another_build(lab):
    program = build(lab)
    profile = Profile(program).add("work+0")
    wanted = annotate(lab, profile).stdout
    shutil.copy(program.path, lab.dir / "kept")
    lab.sh("gcc -O0 -Wl,--build-id app.c -o app")
    done = annotate(lab, profile, check=False)
    assert done.returncode and not done.stdout and "is another build" in done.stderr
    lab.perfsym("buildid-cache", "-a", "kept")
    assert annotate(lab, profile).stdout == wanted


def test_calls_through_the_got_are_named(lab):
    program = build(lab, "-fno-plt")
    assert "<puts@got>" in annotate(lab, Profile(program).add("work+0")).stdout


def test_functions_without_code(lab, program, lines):
    profile = usual(program, lines).add("sys_read").add("copy_page")
    done = annotate(lab, profile)
    assert "<work>:" in done.stdout
    assert "cannot annotate copy_page and 1 more in [kernel.kallsyms]: no file has" in done.stderr
    assert "--vmlinux" in done.stderr
    assert not annotate(lab, profile, "--skip-missing").stderr
    assert annotate(lab, profile, "sys_read", check=False).returncode == 255


@pytest.mark.parametrize("options, status, message", [
    ("nothing", 255, "has no samples in nothing"), ("--file b.c", 255, "cannot annotate b.c"),
    ("-s work leaf", 129, "only one function"), ("-M motorola", 129, "att or intel"),
    ("--percent-type local", 129, "not 'local'"),
    ("--source-map here", 129, "not OLD=NEW"), ("--tui", 129, "needs a terminal"),
    ("--objdump x", 129, "--objdump is not supported")])
def test_refusals(lab, program, lines, options, status, message):
    done = annotate(lab, usual(program, lines), options, check=False)
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


def test_jobs_change_nothing(lab):
    source = "".join(f"int f{n}(int x) {{ return x * {n}; }}\n" for n in range(70))
    profile = Profile(compile_program(lab, "many", source + "int main() {}", "-g"))
    for number in range(70):
        profile.add(f"f{number}+0", number % 3 + 1)
    one, many = (annotate(lab, profile, f"--jobs {jobs}").stdout for jobs in (1, 5))
    assert one == many and one.count("Percent") == 70
