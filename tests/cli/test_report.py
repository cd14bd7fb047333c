"""The rows and columns of `report --stdio`."""
import random
import re

import pytest

from support.perfdata import Event
from support.profiles import CHAINS, KERNEL_TEXT, Profile, build_program, usual_profile

SELF = "--no-children -g none"


@pytest.fixture(scope="module")
def program(module_lab):
    return build_program(module_lab)


@pytest.fixture(scope="module")
def usual(program):
    return usual_profile(program)


def test_the_layout_is_perfs(lab, usual):
    assert usual.report(lab, "-g none -n --percent-limit 15").split("#\n# (Tip")[0] == """\
# To display the perf.data header info, please use --header/--header-only options.
#
#
# Total Lost Samples: 0
#
# Samples: 20  of event 'cpu-clock'
# Event count (approx.): 20
#
# Children      Self       Samples  Command  Shared Object      Symbol       \n\
# ........  ........  ............  .......  .................  .............
#
    70.00%    10.00%             2  app      app                [.] parse
    70.00%     0.00%             0  app      app                [.] main
    40.00%    40.00%             8  app      app                [.] load
    20.00%    20.00%             4  app      app                [.] hash
    15.00%    15.00%             3  helper   app                [.] hash
    15.00%     0.00%             0  helper   app                [.] main
    15.00%     0.00%             0  helper   app                [.] store


"""


@pytest.mark.parametrize("options, rows", [
    ("-s comm", ["70.00% app", "15.00% helper", "15.00% other"]),
    ("-s pid", ["70.00% 10:app", "15.00% 11:helper", "15.00% 20:other"]),
    ("-s tid", ["70.00% 10:app", "15.00% 11:helper", "15.00% 20:other"]),
    ("-s tgid", ["85.00% 10:app", "15.00% 20:other"]),
    ("-s cpu", ["85.00% 000", "15.00% 001"]),
    ("-s dso --show-cpu-utilization",
     ["90.00% 0.00% 90.00% app", "10.00% 10.00% 0.00% [kernel.kallsyms]"]),
    ("-s sym --percent-limit 35", ["40.00% [.] load", "35.00% [.] hash"]),
    ("-s srcfile", ["90.00% app.c", "10.00%"]),
    ("-s srcline --percent-limit 10",
     ["40.00% app.c:11", "35.00% app.c:19", "10.00% app.c:7", "10.00% copy_page+8"]),
    ("-s symoff --percent-limit 40", ["40.00% [.] load+0x5"]),
    ("-s +cpu -S hash", ["20.00% app app 000", "15.00% helper app 001"]),
    ("-F comm,sample", ["app 14", "helper 3", "other 3"]),
    ("-F sample,comm -s dso", ["2 other [kernel.kallsyms]", "14 app app", "3 helper app",
                               "1 other app"]),
    ("-s comm -w 8,3", ["70.00% app", "15.00% hel", "15.00% oth"]),
    ("-s sym as", ["35.00% [.] hash"]),
    ("-s sym -C 1", ["100.00% [.] hash"]),
])
def test_keys(lab, usual, options, rows):
    assert usual.rows(lab, f"{SELF} {options}") == rows


def test_overhead_goes_by_period_and_not_by_count(lab, program):
    profile = Profile(program).add("load", 3, period=100).add("hash", 1, period=700)
    assert profile.rows(lab, f"{SELF} -s sym -n --show-total-period") == [
        "70.00% 1 700 [.] hash", "30.00% 3 300 [.] load"]


def test_recursion_counts_once(lab, program):
    profile = Profile(program).add("main walk parse walk+20 walk", 3).add("main walk hash", 1)
    assert profile.rows(lab, "-g none -s sym") == [
        "100.00% 75.00% [.] walk", "100.00% 0.00% [.] main", "75.00% 0.00% [.] parse",
        "25.00% 25.00% [.] hash"]


def test_each_privilege_level_has_its_mark(lab, program):
    profile = Profile(program).add("load", 5).add("sys_read", 4)
    for count, mode in ((3, "guest_kernel"), (2, "guest_user"), (1, "hypervisor")):
        profile.add(f"0x{count}0", count, mode=mode)
    assert re.findall(r"\[(.)\]", profile.report(lab, f"{SELF} -s sym")) == list(".kguH")


def test_a_caller_is_marked_by_its_own_mode(lab, program):
    assert Profile(program).add("main sys_read copy_page").rows(lab, "-g none -F sym") == [
        "[k] copy_page", "[.] main", "[k] sys_read"]


def test_a_filter_keeps_its_own_samples_of_a_shared_row(lab, usual):
    assert usual.rows(lab, f"{SELF} -s sym --tid 11") == ["15.00% [.] hash"]
    assert usual.rows(lab, f"{SELF} -s sym --pid 20 --percentage relative") == [
        "66.67% [k] copy_page", "33.33% [.] idle"]


def test_objects_and_functions_filter_rows(lab, usual):
    assert usual.rows(lab, "-g none -s sym -S load,store") == [
        "50.00% 40.00% [.] load", "15.00% 0.00% [.] store"]
    assert usual.rows(lab, "-g none -s sym -d [kernel.kallsyms]") == [
        "10.00% 10.00% [k] copy_page", "10.00% 0.00% [k] sys_read"]


def test_a_column_that_a_filter_makes_constant_moves_to_the_top(lab, usual):
    text = usual.report(lab, f"{SELF} -c helper")
    assert "# comm: helper\n" in text and "Command" not in text


def test_unnamed_frames_can_be_hidden(lab, program):
    profile = Profile(program).add("main 0x77 load").add("main 0x99")
    assert "50.00% 0.00% [.] 0x0000000000000077" in profile.rows(lab, "-g none -s sym")
    assert profile.rows(lab, "-U -g none -s sym") == [
        "100.00% 100.00% [.] load", "100.00% 0.00% [.] main"]


def test_hierarchy_counts_children_on_every_level(lab, usual):
    assert usual.report(lab, "-q -H -g none -s comm,dso --percent-limit 11").splitlines()[:6] == [
        "    70.00%    70.00%     app    ",
        "       70.00%    70.00%     app              ",
        "    15.00%    15.00%     helper ",
        "       15.00%    15.00%     app              ",
        "    15.00%    15.00%     other  ",
        "       15.00%     5.00%     app              "]
    assert usual.rows(lab, f"{SELF} -H -s {{comm,dso}},sym --percent-limit 50") == [
        "70.00% app app", "no entry >= 50.00%"]


def test_the_separator_is_kept_out_of_names(lab, usual):
    assert usual.report(lab, f"{SELF} -q -t _ -s comm,sym -S copy_page,idle").splitlines()[0] == \
        " 10.00% _other  _[k] copy.page"


def test_long_names_are_not_cut(lab, program):
    profile = Profile(program)
    profile.recording.comm(10, "a-long-command")
    assert profile.add("load").rows(lab, f"{SELF} -s tgid") == ["100.00% 10:a-long-command"]


def test_a_forked_process_has_its_parents_name(lab, program):
    profile = Profile(program)
    profile.recording.fork(30, 10)
    profile.recording.fork(30, 30, tid=31)
    profile.recording.exit(20)
    profile.recording.fork(20, 10)
    profile.add("load", 3, pid=30, tid=31).add("load", pid=20)
    assert profile.rows(lab, f"{SELF} -s tgid") == ["75.00% 30:app", "25.00% 20:app"]
    assert profile.rows(lab, f"{SELF} -s pid") == ["75.00% 31:app", "25.00% 20:app"]


def test_a_thread_has_its_first_name_from_the_start(lab, program):
    profile = Profile(program).add("0x10", 2, pid=30)
    for name in ("early", "late"):
        profile.recording.comm(30, name)
        profile.add("0x10", pid=30)
    assert profile.rows(lab, f"{SELF} -s comm,pid") == [
        "75.00% early 30:late", "25.00% late 30:late"]


def test_a_pipe_is_reported_as_a_file_is(lab, usual):
    wanted = usual.report(lab)
    assert "Children" in wanted
    assert lab.perfsym("report", "-i", "-", "--kallsyms", "kallsyms",
                       input=usual.recording.as_pipe()).stdout == wanted


def two_events(program, grouped):
    events = [Event(name, fields=CHAINS, config=number)
              for number, name in enumerate(["first", "second", "silent"])]
    profile = Profile(program, *events).add("load", 3).add("hash", 1)
    if grouped:
        recording = profile.recording
        recording.features[17] = (recording.pack("I", 1) + recording.string("{anon_group}")
                                  + recording.pack("II", 0, 2))
    return profile.add("hash", 4, event=events[1]).add("idle", 1, event=events[1])


APART = ["75.00% [.] load", "25.00% [.] hash", "80.00% [.] hash", "20.00% [.] idle"]
TOGETHER = ["75.00% 0.00% [.] load", "25.00% 80.00% [.] hash", "0.00% 20.00% [.] idle"]


@pytest.mark.parametrize("grouped, options, titles, rows", [
    (False, "", ["first", "second"], APART),
    (False, "--no-skip-empty", ["first", "second", "silent"], APART),
    (False, "--group", ["first, second"], TOGETHER),
    (True, "", ["anon group { first, second }"], TOGETHER),
    (True, "--group-sort-idx 1", ["anon group { first, second }"], TOGETHER[1:] + TOGETHER[:1]),
    (True, "--no-group", ["first", "second"], APART),
])
def test_several_events(lab, program, grouped, options, titles, rows):
    profile, options = two_events(program, grouped), f"{SELF} -s sym {options}"
    assert re.findall(r"of events? '(.*)'", profile.report(lab, options)) == titles
    assert profile.rows(lab, options) == rows


@pytest.fixture(scope="module")
def branches(program):
    profile = Profile(program, Event(fields="ip tid time period branch_stack", branch_type=8))
    profile.recording.features[15] = b""
    mispredicted, predicted, call, back = 1, 2, 4 << 20, 6 << 20
    main, load, walk = map(profile.address, ["main", "load", "walk"])
    return profile.add("idle", branches=[
        (main, load, predicted | 7 << 4 | call), (main, load, predicted | 7 << 4 | back),
        (load, walk, mispredicted | call), (0x30, main, call)])


@pytest.mark.parametrize("options, rows", [
    ("", ["50.00% app app [.] main [.] load 7", "25.00% app [unknown] [.] 0x0000000000000030 "
          "[.] main -", "25.00% app app [.] load [.] walk -"]),
    ("-s mispredict", ["50.00% N", "25.00% Y", "25.00% N/A"]),
    ("-s dso_to,srcline_to -U", ["66.67% app app.c:11", "33.33% app app.c:23"]),
    ("--no-branch-stack -s sym", ["100.00% [.] idle"]),
])
def test_branch_stacks(lab, branches, options, rows):
    assert [row for row in branches.rows(lab, options) if row[0].isdigit()] == rows


def test_a_kernel_mapped_from_zero_does_not_take_user_branches(lab, program):
    profile = Profile(program, Event(fields="ip tid time period branch_stack", branch_type=8))
    profile.recording.records.pop(0)
    profile.recording.mmap(-1, 0, 2**64 - 2**30, "[kernel.kallsyms]_text", KERNEL_TEXT,
                           mode="kernel", version=1, time=0)
    profile.add("sys_read", branches=[(profile.address("main"), profile.address("sys_read"))])
    assert profile.rows(lab, "-b -s sym_from,dso_to --kallsyms /dev/null") == [
        "100.00% [.] main [kernel.kallsyms]"]


def test_each_branch_counts_for_its_own_type(lab, branches):
    assert branches.rows(lab, "-s comm")[-2:] == ["CALL: 75.0%", "RET: 25.0%"]


def test_an_inlined_function_has_a_row_in_each_host(lab):
    program = build_program(lab, """
        volatile int sink;
        static inline __attribute__((always_inline)) void step(void) { sink = 1; sink = 2; }
        void load(void) { step(); }
        void store(void) { step(); }
        int main(void) { return 0; }""")
    profile = Profile(program).add("main load+8", 3).add("main store+8")
    assert profile.rows(lab, "-g none -s sym") == [
        "100.00% 0.00% [.] main", "75.00% 75.00% [.] load", "75.00% 0.00% [.] step (inlined)",
        "25.00% 25.00% [.] store", "25.00% 0.00% [.] step (inlined)"]
    assert "inlined" not in profile.report(lab, "--no-inline")


def test_names_stay_text(lab, program):
    profile = Profile(program)
    profile.recording.comm(10, b"a\x1b[2J\n\xff\xc2\x9b")
    assert profile.add("load").rows(lab, f"{SELF} -s comm") == [
        r"100.00% a\x1b[2J\x0a\xff\xc2\x9b"]


def test_the_configuration_gives_defaults(lab, usual):
    (lab.home / ".perfconfig").write_text(
        "[report]\nchildren = false\nsort_order = sym\npercent-limit = 36\n"
        "[call-graph]\nprint-type = folded\norder = caller\nthreshold = 1\n")
    assert usual.rows(lab) == ["40.00% [.] load", "40.00% main;parse;load"]
    assert usual.rows(lab, "--children -g none --percent-limit 90") == ["95.00% 0.00% [.] main"]


@pytest.mark.parametrize("options", ["", "-H -g fractal,0", "-s pid,sym -g folded,0,address"])
def test_jobs_and_batches_change_nothing(lab, program, options):
    profile, names = Profile(program), "parse load store hash walk 0x55".split()
    generator = random.Random(1)
    for number in range(1500):
        profile.add(" ".join(generator.choices(names, k=1 + number % 7)), tid=10 + number % 2)
    assert len({profile.report(lab, f"{options} --jobs {jobs}", env={"PERFSYM_BATCH_ITEMS": items})
                for jobs, items in ((1, "0"), (2, "7"), (8, "1"))}) == 1


def test_a_recording_without_samples_says_so(lab, program):
    done = lab.perfsym("report", *Profile(program).write(lab))
    assert "has no samples" in done.stderr


def test_a_corrupt_recording_gives_its_intact_samples_and_fails(lab, program):
    profile = Profile(program).add("load")
    profile.recording.records.append(profile.recording.pack("IHH", 9, 0, 3))
    done = lab.perfsym("report", *profile.write(lab), check=False)
    assert done.returncode and "[.] load" in done.stdout


@pytest.mark.parametrize("options, message", [
    ("-s typeoff", "--sort: the key 'typeoff' is not supported"),
    ("-F overhead,simd", "--fields: the key 'simd' is not supported"),
    ("-F ,", "names no column"),
    ("-s dso_from", "only for branch stacks"),
    ("-b", "has no branch stacks"),
    ("-g", "has no call chains"),
    ("-g sideways", "'sideways' is no style"),
    ("--percent-limit many", "expected a percentage"),
    ("-w 5,x", "expected column widths"),
    ("-t .", "cannot separate"),
    ("--tui", "needs a terminal"),
    ("--branch-history", "has no branch stacks"),
])
def test_refusals(lab, program, options, message):
    arguments = Profile(program, Event()).add("load").write(lab)
    done = lab.perfsym("report", *arguments, *options.split(), check=False)
    assert done.returncode and message in done.stderr and not done.stdout


def test_the_name_above_the_table_stays_text(lab, usual):
    text = lab.perfsym("report", *usual.write(lab), "-c", "a\n\x1b[2J").stdout
    assert "# comm: a\\x0a\\x1b[2J\n" in text


def test_stats_with_what_is_empty(lab, program):
    profile = Profile(program, Event("used", CHAINS), Event("idle", CHAINS)).add("main")
    lines = profile.rows(lab, "--stats --no-skip-empty")
    assert "LOST events: 0 ( 0.0%)" in lines
    assert lines[-3:] == ["used stats:", "SAMPLE events: 1", "idle stats:"]


@pytest.mark.parametrize("options", ["--tasks --stats", "-D --mmaps", "--header-only --stats",
                                     "--stats --group", "--tasks --branch-history"])
def test_an_option_that_a_mode_overrides_is_named(lab, usual, options):
    said = lab.perfsym("report", *usual.write(lab), *options.split()).stderr
    assert f"{options.split()[-1]} has no effect" in said


@pytest.mark.parametrize("option, use", [("--reltime", "--time=0,9"), ("--reltime", "-stime"),
                                         ("--full-source-path", "-ssrcfile")])
def test_an_option_that_lacks_its_key_is_named(lab, usual, option, use):
    assert f"{option} has no effect" in lab.perfsym("report", *usual.write(lab), option).stderr
    assert "no effect" not in lab.perfsym("report", *usual.write(lab), option, use).stderr
