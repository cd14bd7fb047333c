"""`stat`, on real software events, and on a mocked PMU whose counts are known (support/pmu.c)."""
import json
import os
import re
import signal
from pathlib import Path

import pytest

from support.live import Background, build, need_recording, need_root, wait_until
from support.mock_pmu import mock_pmu_fixture

machine = mock_pmu_fixture()
MILLION = 1000000
# Each of its threads touches as many new pages as the first argument says.
TOUCHER = """
static void *touch(void *pages) {
    for (long i = 0; i < (long)pages; i++)
        *(char *)mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    return 0;
}
int main(int count, char **words) {
    pthread_t thread;
    if (count > 2) puts("ready"), fflush(stdout), getchar();
    pthread_create(&thread, 0, touch, (void *)atol(words[1]));
    touch((void *)atol(words[1]));
    pthread_join(thread, 0);
}"""


@pytest.fixture(autouse=True)
def can_count():
    need_recording()


@pytest.fixture(scope="module")
def toucher(module_lab):
    build(module_lab, "toucher", TOUCHER, "-pthread")
    return module_lab.dir / "toucher"


def rows(text):
    return [line.split(",") for line in text.splitlines() if "," in line]


def counts(runner, *arguments):
    """The values by the events' names, where there is one place."""
    done = runner.perfsym("stat", "-x,", *arguments)
    return {row[2].removesuffix(":u"): row[0] for row in rows(done.stderr)}


def mocked(machine, options, command="true"):
    return rows(machine.set(counts=1).perfsym("stat", "-x,", *options.split(), *command.split())
                .stderr)


@pytest.mark.parametrize("options, threads", [([], 2), (["-i"], 1)])
def test_page_faults_of_a_command(lab, toucher, options, threads):
    faults = int(counts(lab, *options, "-e", "faults", toucher, "2000")["faults"])
    assert 0 <= faults - threads * 2000 < 300


def test_a_running_process_is_counted_until_it_ends(lab, toucher):
    os.mkfifo(lab.dir / "control")
    os.mkfifo(lab.dir / "ack")
    with Background(lab, f"{toucher} 2000 waits") as app:
        app.stdout.readline()
        with Background(lab, f"$PERFSYM stat -x, -e faults -D -1 --control fifo:control,ack "
                             f"-p {app.pid}") as counter:
            lab.sh("echo enable >control; head -c 5 ack")
            app.stdin.close()
            assert counter.wait(60) == 0
            assert 0 <= int(rows(counter.stderr.read())[0][0]) - 4000 < 300


def test_the_default_set_and_its_figures(machine):
    shown = {row[2].removesuffix(":u"): row for row in mocked(machine.plain(), "-d")}
    assert shown["task-clock"][:2] == ["2000.00", "msec"]
    assert shown["page-faults"][5:] == ["1500000.0", "faults/sec  page_faults_per_second"]
    assert shown["instructions"][5:] == ["2.0", "instructions  insn_per_cycle"]
    assert shown["branch-misses"][5] == "120.0" and shown["LLC-loads"][5] == "133.3"


def test_cpus_utilized_is_cpu_time_over_elapsed_time(machine):
    text = machine.plain().set(counts=1).perfsym("stat", "sleep", "0.1").stderr
    elapsed = float(re.search(r"([\d.]+) seconds time elapsed", text)[1])
    assert float(re.search(r"([\d.]+) CPUs ", text)[1]) == pytest.approx(2 / elapsed, abs=0.06)


def test_named_metrics(machine):
    assert [row[2].removesuffix(":u") for row in mocked(machine.plain(), "-M insn_per_cycle")] == [
        "instructions", "cpu-cycles"]
    assert mocked(machine, "-M insn_per_cycle -M branch_miss_rate --metric-only") == [
        ["%  branch_miss_rate", "instructions  insn_per_cycle", ""], ["120.0", "2.0", ""]]


def test_multiplexed_counts_are_scaled(machine):
    scaled, never = mocked(machine.plain(), "-e cache-misses,bus-cycles")
    assert (scaled[0], scaled[4], never[0]) == (str(16 * MILLION), "25.00", "<not counted>")
    assert mocked(machine, "-e cache-misses --no-scale")[0][0] == str(4 * MILLION)


def test_groups(machine):
    five = "{cycles,instructions,branches,branch-misses,ref-cycles}"
    expected = [str(number * MILLION) for number in (1, 2, 5, 6, 10)]
    assert [row[0] for row in mocked(machine.plain(), f"-e {five}:W")] == expected
    done = machine.perfsym("stat", "-x;", "-e", five, "true")
    assert re.findall(r"(?m)^(.*?);;", done.stderr) == expected[:4] + ["<not supported>"]
    assert "does not fit into its group" in done.stderr


@pytest.mark.parametrize("events", [
    "topdown-retiring", "cycles,topdown-retiring,slots", "{cycles,slots},cs,topdown-retiring",
    "{slots,topdown-retiring,cycles,branches,branch-misses,ref-cycles,cache-references}:W"])
def test_top_down_metrics_get_their_leader(machine, events):
    shown = {row[2].removesuffix(":u"): row[0]
             for row in mocked(machine.top_down(), f"-e {events}")}
    assert shown["slots"] == str(5 * MILLION) and shown["topdown-retiring"] == str(129 * MILLION)
    assert "<not supported>" not in shown.values()


def test_hybrid_cpus(lab, machine):
    need_root(lab)
    machine.hybrid().set(lacks="10:3:0x10000")
    assert [(row[2], row[0]) for row in mocked(machine, "-e cycles,L1-dcache-load-misses")] == [
        ("cpu_atom/cycles/", "2000000"), ("cpu_core/cycles/", "1000000"),
        ("cpu_atom/L1-dcache-load-misses/", "<not supported>"),
        ("cpu_core/L1-dcache-load-misses/", "2000000")]
    assert mocked(machine, "-e cycles --hybrid-merge")[0][:3] == ["3000000", "", "cycles"]
    assert [row[2] for row in mocked(machine, "-e cycles --cputype core")] == ["cpu_core/cycles/"]


@pytest.mark.parametrize("options, expected", [
    ("-a", "12000000"), ("-C 1", "8000000"), ("-a -A", "CPU0 4000000 CPU1 8000000"),
    ("-a --per-core", "S0-D0-C0 1 4000000 S0-D0-C1 1 8000000"),
    ("-a --per-socket", "S0 2 12000000"), ("-a --per-cache", "S0-D0-L3-ID0 2 12000000")])
def test_places(lab, machine, options, expected):
    need_root(lab)
    shown = mocked(machine.topology(), f"-e cs {options}")
    assert " ".join(" ".join(row[:row.index("cs") - 1]) for row in shown) == expected


def test_uncore_events_have_units_and_are_summed(lab, machine):
    need_root(lab)
    assert [row[:3] for row in mocked(machine.uncore(), "-e power/energy-pkg/,cas")] == [
        ["0.75", "Joules", "power/energy-pkg/"], ["10000000", "", "cas"]]
    assert [row[3] for row in mocked(machine, "-A -e imc/cas/")] == [
        "uncore_imc_0/cas/", "uncore_imc_1/cas/"]


def test_intervals_show_differences_and_the_summary_their_sum(machine):
    machine.set(counts=1).perfsym(
        *"stat -x, -o out -e cs -I 5 --interval-count 3 --summary --timeout 60000 sh -c".split(),
        "until [ $(grep -c ,cs out) -ge 3 ]; do sleep 0.01; done")
    shown = rows((machine.lab.dir / "out").read_text())
    assert [row[1] for row in shown] == ["4000000"] * 3 + ["12000000"]
    assert 0.005 <= float(shown[0][0]) < float(shown[1][0]) and shown[3][0] == "summary"


def test_separated_columns_follow_the_options_alone(machine):
    def first(options):
        return machine.plain().perfsym("stat", "-e", "cs:u", *options.split(), "true").stderr

    assert rows(first("-x, -I 60000 -r 2"))[0][3:5] == ["cs:u", "0.00%"]
    assert json.loads(first("-j -I 60000 -r 2").splitlines()[0])["variance"] == 0
    assert first("-x, --summary").startswith("summary,")
    assert "summary" not in first("-x, --summary --no-csv-summary")


def test_repeated_runs(lab, toucher):
    """The runs have 2,000 and 6,000 faults more than a bare one: the error is 2,000."""
    (lab.dir / "n").write_text("0\n")
    done = lab.sh("$PERFSYM stat -j -e faults -r 2 --pre 'echo $((1000 + 2 * $(cat n))) >n' "
                  f"--post 'echo >>after' -- sh -c 'read n <n; exec {toucher} $n'")
    line = json.loads(done.stderr)
    mean = float(line["counter-value"])
    assert 4000 <= mean < 4500 and line["variance"] == pytest.approx(2000 / mean * 100, abs=3)
    assert (lab.dir / "after").read_text() == "\n\n"


@pytest.mark.parametrize("option", ["--pre", "--post"])
def test_a_failing_shell_command_spares_the_finished_runs(lab, option):
    done = lab.perfsym("stat", "-x,", "-e", "faults", "-r", "3", option, "mkdir once",
                       "true", check=False)
    assert done.returncode and "'mkdir once' failed" in done.stderr
    assert int(rows(done.stderr)[0][0]) > 0


def test_each_run_gets_the_users_limit_of_descriptors(lab):
    assert lab.sh("ulimit -Sn 99; $PERFSYM stat -r 2 -- sh -c 'ulimit -n'").stdout == "99\n99\n"


def test_timers(lab):
    build(lab, "app", "SPINNER(ran) int main(void) { ran(50); usleep(200000); }")
    times = {name: int(value) / 1e6 for name, value in
             counts(lab, "-e", "duration_time,user_time,system_time", "./app").items()}
    assert 45 < times["user_time"] + times["system_time"] < times["duration_time"] - 100


def test_the_times_of_a_process_outlast_it(lab):
    build(lab, "app", "SPINNER(ran) int main(void) { getchar(); ran(100); puts(\"ran\"); "
                      "fflush(stdout); getchar(); }")
    with Background(lab, "./app") as app, Background(
            lab, f"$PERFSYM stat -x, -e user_time,system_time -p {app.pid} "
                 "-- sh -c 'echo counting; read line'") as stat:
        assert stat.stdout.readline() == "counting\n"
        print(file=app.stdin, flush=True)
        assert app.stdout.readline() == "ran\n"

        def naps():
            status = Path(f"/proc/{stat.pid}/status").read_text()
            return int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", status)[1])

        # It sleeps between two looks at the process.
        for _ in range(4):
            before = naps()
            wait_until(lambda: naps() > before)
        app.kill()
        app.wait()
        assert sum(int(row[0]) for row in rows(stat.communicate("\n")[1])) > 50 * MILLION


def test_a_timer_leads_no_group(lab):
    assert int(counts(lab, "-e", "{duration_time,faults,cs}", "true")["faults"]) > 10


def test_a_threads_name_stays_text(lab):
    build(lab, "app", '#include <sys/prctl.h>\nSPINNER(ran) int main(void) '
                      '{ prctl(PR_SET_NAME, "a\\"\\033[1m"); creat("ready", 0600); ran(60000); }')
    with Background(lab, "./app") as app:
        wait_until((lab.dir / "ready").exists)
        options = ["--per-thread", "-p", app.pid, "-e", "cs", "true"]
        assert "\033" not in lab.perfsym("stat", *options).stderr
        line = json.loads(lab.perfsym("stat", "-j", *options).stderr)
    assert line["thread"] == f'a"\\x1b[1m-{app.pid}'


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 3"], 3), (["sh", "-c", "kill -SEGV $$"], 139),
    (["--timeout", "20", "sleep", "60"], 143)])
def test_the_commands_status_is_ours(lab, command, status):
    done = lab.perfsym("stat", "-e", "cs", *command, check=False)
    assert done.returncode == status and "seconds time elapsed" in done.stderr


def test_ctrl_c_prints_the_counts(lab):
    with Background(lab, "$PERFSYM stat -e cs sh -c 'touch ready; exec sleep 60'") as counter:
        wait_until((lab.dir / "ready").exists)
        counter.send_signal(signal.SIGINT)
        assert counter.wait(60) == -signal.SIGINT and "elapsed" in counter.stderr.read()


def test_outputs(lab):
    lab.sh("for i in 1 2; do $PERFSYM stat -e cs -o out --append true; done")
    assert (lab.dir / "out").read_text().count("# started on") == 2
    done = lab.sh("$PERFSYM stat -e cs -x '\\t' --log-fd 1 true")
    assert "\tcs" in done.stdout and not done.stderr


@pytest.mark.parametrize("arguments, message", [
    ("-M TopdownL1", "-M has the metrics of"), ("--topdown", "--topdown is not supported"),
    ("-A", "the others -a or -C"), ("--per-thread", "--per-thread needs"),
    ("-e nonesuch", "no event named"), ("-j -x,", "exclude each other"),
    ("--table", "needs -r"), ("--cputype 123", "no PMU named"), ("-o no/out", "cannot write"),
    ("--pre false", "'false' failed"), ("report", "unexpected argument"),
    ("-e ref-cycles", "does not have it"), ("./nonesuch", "cannot run ./nonesuch")])
def test_mistakes_are_explained(lab, machine, arguments, message):
    machine.plain().set(lacks="4:0:0x9")
    done = machine.perfsym("stat", *arguments.split(), "touch", "ran", check=False)
    assert done.returncode and message in done.stderr
    assert "elapsed" not in done.stderr and not (lab.dir / "ran").exists()


def test_list_as_json(lab, machine):
    machine.intel().uncore()
    lab.env["LIBPFM_FORCE_PMU"] = "skl"
    lab.perfsym("list", "-j", "-o", "out")
    listed = {entry.get("EventName") or entry["MetricName"]: entry
              for entry in json.loads((lab.dir / "out").read_text())}
    assert listed["power/energy-pkg/"]["ScaleUnit"] == "2.5E-07Joules"
    assert listed["mem-loads"]["Encoding"] == "cpu/event=0xcd,umask=0x1,ldlat=3/"
    assert listed["mem_load_retired.l3_miss"]["Encoding"] == "cpu/config=0x20d1/"
    assert listed["insn_per_cycle"]["MetricExpr"] == "instructions / cpu-cycles"
    assert json.loads(lab.perfsym("list", "-j", "no such name").stdout) == []
    assert lab.perfsym("list", "--raw-dump", "--unit", "power").stdout == "power/energy-pkg/ \n"
    described, bare = (lab.perfsym("list", *more, "retired.l3_miss").stdout
                       for more in ([], ["--no-desc"]))
    assert len(described.splitlines()) == 2 * len(bare.splitlines()) > 0


def test_all_filters_of_an_event_must_hold(lab):
    need_root(lab, "unshare -m grep -q tracefs /proc/filesystems")
    done = lab.sh("unshare -m $PERFSYM stat -x, -e sched:sched_process_exec "
                  """--filter 'filename ~ "*env" || filename ~ "*true"' """
                  """--filter 'filename ~ "*true" || filename ~ "*sh"' sh -c 'env true; :'""")
    assert rows(done.stderr)[0][0] == "1"


def test_a_filter_is_for_all_tracepoints_of_its_list(lab):
    need_root(lab, "unshare -m grep -q tracefs /proc/filesystems")
    done = lab.sh("unshare -m $PERFSYM stat -x, -e sched:sched_process_exit "
                  "-e faults,task:task_rename,sched:sched_process_exec,sched:sched_process_exit "
                  "--filter 'pid == 0 && prio == 0' -e sched:sched_process_exec,"
                  "sched:sched_process_exit --filter 'pid == 0' sh -c 'env true; :'")
    seen = [int(row[0]) > 0 for row in rows(done.stderr) if row[0].isdigit()]
    assert seen == [True, True, True, True, False, False, False]
    assert done.stderr.count("sched:sched_process_exec is not filtered") == 1
