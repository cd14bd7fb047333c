"""`record --wall` and `--off-cpu`, on programs that time their own waits."""
import collections
import os
import platform
import re
import signal
import time

import pytest

from support.live import Background, build, expect, need_recording, patient, wait_until

# Without the kernel's samples every stack is read from outside, as for an ordinary user.
LEVELS = pytest.mark.parametrize("level", ["", "--all-user"])
FLAGS = "-O2 -fomit-frame-pointer -pthread"
WAITER = r"""
static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}
#define TIMED(call) { double t = now(); call; printf("%s %f\n", #call, now() - t); }
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
SPINNER(compute)
__attribute__((noipa)) void contend(void) { pthread_mutex_lock(&lock); sink++; }
__attribute__((noipa)) void nap(void) { if (usleep(300000)) abort(); sink++; }
void *waiter(void *unused) { TIMED(contend()) TIMED(nap()) compute(30); return 0; }
int main(int count, char **words) {
    pthread_t thread;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, 0, waiter, 0);
    if (count > 1) getchar(); else usleep(400000);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, 0);
}"""
PING_PONG = r"""
int there[2], back[2];
void *echo(void *unused) { for (char c; read(there[0], &c, 1) == 1;) write(back[1], &c, 1); }
int main(void) {
    pthread_t thread;
    char c;
    pipe(there), pipe(back), pthread_create(&thread, 0, echo, 0);
    for (int i = 0; i < 30000; i++) write(there[1], &c, 1), read(back[0], &c, 1);
}"""
DEEP = r"""
__attribute__((noipa)) void descend(int depth, long us) {
    volatile char frame[1000];
    frame[0] = 1;
    if (depth) descend(depth - 1, us); else usleep(us);
    sink += frame[0];
}
int main(int count, char **words) { descend(100, atol(words[1])); sink++; }"""
FRAMED = r"""
__asm__(".type rest, @function; rest: .cfi_startproc; mov $35, %eax; xor %esi, %esi; syscall; ret;"
        ".cfi_endproc; .size rest, . - rest");
void rest(struct timespec *);
#define NAP {NS / 1e9, NS % 1000000000}
__attribute__((noipa)) void fixed(void) { struct timespec t[9] = {NAP}; rest(t); sink++; }
__attribute__((noipa)) void growing(int n) {
    struct timespec t[n];
    t[0] = (struct timespec)NAP;
    rest(t);
}
__attribute__((noipa)) void outer(void) { fixed(); growing(5); sink++; }
int main(void) { outer(); sink++; }"""
MIGRANTS = r"""
static void move(int cpu) {
    cpu_set_t set = {};
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}
void *migrant(void *unused) { move(LAST); usleep(100); move(FIRST); return 0; }
int main(void) {
    pthread_t thread;
    for (int i = 0; i < 100; i++) pthread_create(&thread, 0, migrant, 0), pthread_join(thread, 0);
}"""
# Maps a file right above a thread's stack, and prints whether its first page was brought in.
NEIGHBOUR = r"""
void *nap(void *unused) { usleep(200000); sink++; return 0; }
int main(void) {
    long size = 1 << 20;
    unsigned long long entry = -1;
    char *stack = mmap(0, 2 * size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attr;
    pthread_t thread;
    mmap(stack + size, size, 1, MAP_SHARED | MAP_FIXED, open("neighbour", 0), 0);
    pthread_attr_init(&attr), pthread_attr_setstack(&attr, stack, size);
    pthread_create(&thread, &attr, nap, 0), pthread_join(thread, 0);
    pread(open("/proc/self/pagemap", 0), &entry, 8, (size_t)(stack + size) / getpagesize() * 8);
    printf("%llu\n", entry >> 63);
}"""


@pytest.fixture(scope="module")
def studio(module_lab):
    need_recording()
    build(module_lab, "app", WAITER, FLAGS)
    return module_lab


def seconds(lab, *options):
    """How long each function was on the stack."""
    found = collections.Counter()
    for line in lab.perfsym("export", "--format", "folded", *options).stdout.splitlines():
        stack, _, weight = line.rpartition(" ")
        found.update({name: int(weight) / 1e9 for name in stack.split(";")})
    return found


def assert_waits(done, found):
    """The program's own timing includes any wait for a CPU before and after."""
    timed = re.findall(r"(\w+)\(\) (\S+)", done.stdout)
    assert len(timed) == 2
    for name, measured in timed:
        unplaced = found["[waiting for a CPU]"] + 0.03
        expect(float(measured) * 0.7 - unplaced < found[name] < float(measured) + 0.01, found)
        expect(found[name] > 0.2 or name == "contend", found)


@LEVELS
@patient
def test_wall(_, studio, level):
    done = studio.sh(f"$PERFSYM record -F 1000 --wall {level} -o perf.data ./app")
    assert_waits(done, seconds(studio))
    on_cpu = seconds(studio, "--clock", "cpu")
    expect(on_cpu["compute"] > 0.01 and on_cpu["contend"] < 0.01, on_cpu)
    advice = studio.perfsym("script").stderr
    expect("stacks" not in advice, advice)


@LEVELS
@patient
def test_off_cpu(_, studio, level):
    done = studio.sh(f"$PERFSYM record --off-cpu {level} -o perf.data ./app")
    event = re.search(r"offcpu-time(:u)?", studio.perfsym("evlist").stdout)[0]
    assert_waits(done, seconds(studio, "-e", event))
    assert_waits(done, seconds(studio, "--clock", "off-cpu"))
    assert "SWITCH" not in studio.perfsym("script", "--show-switch-events").stdout


@pytest.mark.parametrize("options", ["", "-z"])
def test_a_killed_recording_keeps_its_events_names(lab, options):
    """Without its name, the event would be taken for that of --wall."""
    need_recording()
    line = (f"$PERFSYM record -N --off-cpu --all-user {options} -e cpu-clock/name=ticks/ "
            "-o perf.data sh -c 'while kill -0 $PPID; do sleep 0.05; done'")
    with Background(lab, line) as recorder:
        wait_until(lambda: "sleep" in lab.perfsym("script", check=False).stdout)
        recorder.send_signal(signal.SIGKILL)
    assert re.match(r"ticks\S*\noffcpu-time", lab.perfsym("evlist").stdout)


def test_threads_that_are_blocked_throughout(studio):
    (studio.dir / "perf.data").unlink(missing_ok=True)
    with Background(studio, "./app hold") as app:
        wait_until(lambda: studio.sh(f"cat /proc/{app.pid}/task/*/stat").stdout.count(") S") == 2)
        began = time.monotonic()
        with Background(studio, f"$PERFSYM record --wall -p {app.pid} -o perf.data") as recorder:
            for function in " contend", " main":
                wait_until(lambda: function in studio.perfsym("script", check=False).stdout)
            time.sleep(0.2)
            recorder.send_signal(signal.SIGINT)
            recorder.wait()
        found = seconds(studio)
    for function in "contend", "main":
        assert 0.2 < found[function] < time.monotonic() - began


@patient
def test_many_switches_take_few_samples(_, studio):
    build(studio, "pingpong", PING_PONG, "-w -pthread")
    began = time.monotonic()
    studio.sh("$PERFSYM record -F 100 --wall -o perf.data ./pingpong")
    elapsed = time.monotonic() - began
    events = studio.perfsym("script", "-G", "-F", "event").stdout
    # The budget, a burst, and what fits in the rings before the recorder gets to look.
    expect(events.count("context-switches") < 4000 * elapsed + 5000)
    # The program's 120,000 records: two for each sample, the budget and a burst, and some sums.
    records = studio.perfsym("script", "--show-switch-events", "-G", "-F", "tid").stdout
    expect(records.count("SWITCH") < 6 * len(events.split()) + 8000 * elapsed + 3000)
    found = seconds(studio)
    expect(found["[waits too short to be seen]"] + found["[estimated from like waits]"] > 0)
    # Each of the two threads' samples may lead by nine periods.
    expect(found["pingpong"] < 2 * (elapsed + 0.09), found)


@LEVELS
@patient
def test_a_deep_stack_at_rest(scale, studio, level):
    build(studio, "deep", DEEP, FLAGS)
    studio.sh(f"$PERFSYM record --wall {level} -o perf.data ./deep {200_000 * scale}")
    expect(seconds(studio, "--clock", "off-cpu")["main"] > 0.19 * scale)


@LEVELS
@patient
def test_pauses_are_left_out(_, studio, level):
    studio.sh("rm -f perf.data orders answers; mkfifo orders answers")
    with Background(studio, f"$PERFSYM record --wall {level} -D -1 --control fifo:orders,answers "
                            "-o perf.data ./app hold") as recorder:
        def order(word):
            studio.sh(f"echo {word} >orders; read <answers")

        recorded = 0
        for stretch in 1, 2:
            time.sleep(0.4)
            began = time.monotonic()
            order("enable")
            wait_until(lambda: stretch <= studio.perfsym("script", check=False)
                       .stdout.count(" contend"))
            time.sleep(0.1)
            order("disable")
            recorded += time.monotonic() - began
        recorder.communicate("\n")
    found = seconds(studio)
    assert found["contend"] <= recorded and found["app"] <= 2 * recorded and not found["nap"]
    expect(found["contend"] >= 0.2, found)


@pytest.mark.parametrize("option", ["-n", "--threads", "--overwrite"])
def test_what_would_leave_gaps_is_refused(lab, option):
    done = lab.perfsym("record", "--wall", "-g", option, "true", check=False)
    assert done.returncode and f"--wall cannot go with {option}" in done.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86 code")
@pytest.mark.parametrize("flags", ["-O0", "-O2 -fcf-protection"])
@patient
def test_a_frame_pointer_that_no_callee_has_saved(scale, lab, flags):
    need_recording()
    build(lab, "app", FRAMED, f"{flags} -DNS={200_000_000 * scale}L")
    lab.sh("$PERFSYM record --wall --all-user -o perf.data ./app")
    stacks = lab.perfsym("export", "--format", "folded", "--clock", "off-cpu").stdout
    expect(";main;outer;fixed;rest " in stacks, stacks)
    expect(re.search(r"^app;(.*;main;outer;)?growing;rest ", stacks, re.MULTILINE), stacks)


def test_a_term_that_takes_the_times_away_is_refused(lab):
    done = lab.perfsym("record", "--wall", "-e", "cpu-clock/time=0/", "true", check=False)
    assert done.returncode and "waits cannot be recorded with time=0" in done.stderr


@pytest.mark.parametrize("options", ["-c 1000000", "-g"])
@patient
def test_a_switch_event_of_the_users_own(_, studio, options):
    done = studio.sh(f"$PERFSYM record --wall {options} -e cpu-clock,cs -o perf.data ./app")
    assert_waits(done, seconds(studio, "--clock", "wall"))


def test_threads_that_have_exited_wait_no_more(lab):
    """Each sleeps on one CPU and exits on another, whose ring is emptied first."""
    need_recording()
    cpus = os.sched_getaffinity(0)
    build(lab, "app", MIGRANTS, f"-pthread -DFIRST={min(cpus)} -DLAST={max(cpus)}")
    lab.sh("$PERFSYM record --wall --all-user -N -o perf.data ./app")
    exited, ghosts = set(), set()
    for line in lab.perfsym("script", "-F", "tid,time", "--show-task-events",
                            "--show-switch-events").stdout.splitlines():
        if "PERF_RECORD_EXIT" in line:
            exited.add(line.split()[0])
        elif line.rstrip().endswith("SWITCH OUT") and line.split()[0] in exited:
            ghosts.add(line.split()[0])
    assert len(exited) > 50 and len(ghosts) < 5


@patient
def test_a_reading_ends_with_the_stacks_mapping(_, lab):
    need_recording()
    build(lab, "app", NEIGHBOUR, "-pthread")
    (lab.dir / "neighbour").write_bytes(b"x" * 2**20)
    assert lab.sh("$PERFSYM record --wall --all-user -N -o perf.data ./app").stdout == "0\n"
    expect(seconds(lab)["nap"] > 0.1)
