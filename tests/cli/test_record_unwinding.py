"""`record --call-graph auto`, and the stacks of real programs that are hard to unwind."""
import collections
import json
import platform
import re
import signal

import pytest

from conftest import ROOT
from support.live import Background, build, need_recording, need_root, wait_until

RECORD = "$PERFSYM record -e cpu-clock:u -F 1000 -o perf.data"
AUTO = f"{RECORD} --call-graph auto"
NO_FRAME_POINTERS = "-O2 -fomit-frame-pointer -fno-optimize-sibling-calls -pthread"
ENOUGH = 20

# `app MS DEPTH` spins below that many frames of 4 KB, and one whose pages it does not touch.
DESCENT = r"""
SPINNER(leaf)
__attribute__((noipa)) void descend(long ms, int depth) {
    volatile char frame[4000];
    frame[0] = 1;
    if (depth) descend(ms, depth - 1); else leaf(ms);
    sink += frame[0];
}
__attribute__((noipa)) void *outer(void *words) {
    volatile char untouched[UNTOUCHED];
    untouched[0] = 1;
    descend(atol(((char **)words)[1]), atoi(((char **)words)[2]));
    return (void *)(long)untouched[0];
}
int main(int count, char **words) {
    pthread_t thread;
    if (count == 3) return !outer(words);
    pthread_create(&thread, 0, outer, words);
    pthread_join(thread, 0);
}"""
SHALLOW = "leaf descend outer main"


@pytest.fixture(autouse=True)
def permitted():
    need_recording()


def descent(lab, untouched=1, flags=""):
    build(lab, "app", DESCENT, f"{NO_FRAME_POINTERS} -DUNTOUCHED={untouched} {flags}")


def stacks(lab, *options, tool="$PERFSYM"):
    text = lab.sh(f"{tool} script -F ip,sym --no-inline {' '.join(options)}").stdout
    return [" ".join(line.split()[1] for line in stack.strip().splitlines())
            for stack in text.split("\n\n") if stack.strip()]


def in_leaf(lab, *options, **more):
    return [stack for stack in stacks(lab, *options, **more) if stack.startswith("leaf")]


def assert_whole(found, callers=SHALLOW):
    assert len(found) > ENOUGH and all(stack.startswith(callers) for stack in found)


def ends(lab):
    said = lab.perfsym("script", "-v", "-F", "ip").stderr
    counts = re.findall(r"(\d+) stacks (?:end as|were) ([\w-]+)", said)
    return collections.Counter({end: int(count) for count, end in counts})


def diagnosis(lab):
    return json.loads(lab.perfsym("doctor", "--json").stdout)


def test_plain_chains_that_perf_reads(lab):
    lab.need("perf")
    descent(lab)
    lab.sh(f"{AUTO} ./app 100 0")
    assert_whole(in_leaf(lab))
    assert_whole(in_leaf(lab, tool="perf"))
    assert ends(lab)["complete"] >= len(in_leaf(lab))
    assert not re.search("STACK_USER|REGS_USER", lab.perfsym("evlist", "-v").stdout)
    assert (lab.dir / "perf.data").stat().st_size < 20_000 + 200 * len(stacks(lab))


def joined_in_time(lab, arguments, is_joined, ms=200):
    """Joining takes a free CPU soon after the sample, so a busy machine gets a longer run."""
    lab.sh(f"{AUTO} ./app {ms} {arguments}")
    found = [stack for stack in in_leaf(lab) if is_joined(stack)]
    if len(found) > ENOUGH or ms > 5000:
        return found
    return joined_in_time(lab, arguments, is_joined, 4 * ms)


@pytest.mark.parametrize("untouched, depth, more, root", [
    (1, 50, "", "main"), (1, 50, "thread", ""), (100_000, 0, "", "main")])
def test_beyond_the_copy(lab, untouched, depth, more, root):
    descent(lab, untouched, "-fno-stack-clash-protection")
    whole = joined_in_time(lab, f"{depth} {more}", lambda stack: re.search(r"outer \S", stack))
    assert_whole(whole, f"leaf {'descend ' * (depth + 1)}outer {root}")
    # The first reading makes untouched pages readable for the kernel too.
    assert diagnosis(lab)["joined_stacks"] >= (len(whole) if depth else 0)
    marks = lab.perfsym("script", "-G", "-F", "misc").stdout.split()
    assert marks.count("UJ") == diagnosis(lab)["joined_stacks"]


def test_joining_can_be_turned_off(lab):
    descent(lab)
    lab.sh(f"{AUTO},16384,nojoin ./app 60 50")
    assert {stack.count("descend") for stack in in_leaf(lab)} == {5}
    assert ends(lab)["copy-exhausted"] > ENOUGH and not ends(lab)["joined"]


def test_callers_that_change_are_not_joined_wrongly(lab):
    lab.need("gcc")
    lab.sh(f"gcc -O2 -o app {ROOT}/tests/support/changing_callers.c")
    both = re.compile(r"leaf_(\w) .* caller_(\w)").search
    pairs = [both(stack).groups() for stack in joined_in_time(lab, "30", both, 600)]
    assert len(pairs) > ENOUGH and sum(leaf != caller for leaf, caller in pairs) <= len(pairs) / 100


@pytest.mark.parametrize("command", [
    f"{AUTO} -z ./app 60 0",
    f"{AUTO} -o - ./app 60 0 | cat >perf.data",
    "$PERFSYM record -F 1000 -o perf.data -e task-clock/call-graph=auto/u ./app 60 0",
    f"{AUTO} -e cpu-clock/call-graph=dwarf/u ./app 60 0",
    f"./app 60000 0 & sleep 0.1; {AUTO} -p $! sh -c \"$UNTIL_IT_RAN\" $!; kill $!",
])
def test_ways_to_record(lab, command):
    descent(lab)
    # Field 14 is the CPU time that it has used, in hundredths of a second.
    wait = """used() { cut -d' ' -f14 /proc/$0/stat; }; end=$(($(used) + 8))
              while [ $(used) -lt $end ]; do sleep 0.02; done"""
    lab.sh(command, env={"UNTIL_IT_RAN": wait})
    assert_whole(in_leaf(lab))


def test_each_of_several_files_has_stacks(lab):
    descent(lab)
    lab.sh(f"{AUTO} --switch-output sh -c './app 60 0; kill -USR2 $PPID; sleep 0.1; ./app 60 0'")
    files = list(lab.dir.glob("perf.data.*"))
    found = [stack for path in files for stack in in_leaf(lab, f"-i {path}")]
    assert len(files) == 2 and len(found) > 60
    assert_whole(found)


def test_registers_stay_if_they_were_asked_for(lab):
    descent(lab)
    lab.sh(f"{AUTO} --user-regs ./app 60 0")
    assert_whole(in_leaf(lab))
    assert "SP:0x" in lab.perfsym("script", "-F", "ip,uregs").stdout.upper().replace("0X", "0x")


def test_a_killed_recorder_leaves_stacks(lab):
    descent(lab)
    with Background(lab, f"{AUTO} sh -c './app 100 0; exec sleep 100'") as recorder:
        wait_until(lambda: lab.perfsym("script", "-F", "ip,sym", check=False)
                   .stdout.count(" leaf") > 80)
        recorder.send_signal(signal.SIGKILL)
        recorder.wait()
    assert_whole(in_leaf(lab))


@pytest.mark.parametrize("flags, options", [("", ""), ("-Wl,--build-id=none", ""), ("", "-N")])
def test_a_file_that_is_deleted_at_once(lab, flags, options):
    descent(lab, flags=flags)
    lab.sh(f"{AUTO} {options} sh -c 'exec 3<app; rm app; /proc/self/fd/3 100 0'")
    assert ends(lab)["complete"] > 80
    if not options:
        assert_whole(in_leaf(lab))


def test_a_container(lab):
    need_root(lab, "unshare -m mount -t tmpfs none /mnt")
    descent(lab)
    lab.sh(f"mkdir box; {AUTO} unshare -m sh -c 'mount -t tmpfs none box; mv app box;"
           "box/app 60 0'")
    assert_whole(in_leaf(lab))


FRAMELESS = r"""
__attribute__((noipa)) void leaf(void) { for (int i = 0; i < 1000000; i++) sink += i; }
__attribute__((noipa)) void parent(void) { leaf(); sink++; }
int main(void) { while (used() < 60) parent(); }"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86 code")
def test_the_caller_of_a_frameless_leaf(lab):
    build(lab, "app", FRAMELESS, "-O2 -momit-leaf-frame-pointer")
    lab.sh(f"{RECORD} -g ./app")
    assert_whole(in_leaf(lab), "leaf main")
    assert "miss the caller" in lab.perfsym("script").stderr
    skipped, = (each for each in diagnosis(lab)["findings"] if each["reason"] == "skipped-caller")
    assert skipped["samples"] >= len(in_leaf(lab)) and "--call-graph auto" in skipped["command"]
    lab.sh(f"{AUTO} ./app")
    assert_whole(in_leaf(lab), "leaf parent main")
    assert "miss the caller" not in lab.perfsym("script").stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86 code")
def test_code_without_tables_or_frame_pointers(lab):
    descent(lab, flags="-fno-asynchronous-unwind-tables")
    lab.sh(f"{AUTO} ./app 60 1")
    assert_whole(in_leaf(lab), "leaf descend descend outer main")


def test_a_fiber_is_complete_at_its_root(lab):
    build(lab, "app", r"""
        #include <ucontext.h>
        SPINNER(leaf)
        ucontext_t outside, inside;
        void fiber(void) { leaf(60); sink++; }
        int main(void) {
            getcontext(&inside);
            inside.uc_stack = (stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 };
            inside.uc_link = &outside;
            makecontext(&inside, fiber, 0);
            swapcontext(&outside, &inside);
        }""", NO_FRAME_POINTERS)
    lab.sh(f"{AUTO} ./app")
    assert_whole(in_leaf(lab), "leaf fiber")
    assert ends(lab)["complete"] >= len(in_leaf(lab))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86 code")
def test_generated_code_without_a_frame_pointer(lab):
    build(lab, "app", r"""
        SPINNER(leaf)
        int main(void) {
            void *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            /* sub $24, %rsp; call *%rsi; add $24, %rsp; ret */
            memcpy(code, "\x48\x83\xec\x18\xff\xd6\x48\x83\xc4\x18\xc3", 11);
            ((void (*)(long, void *))code)(100, leaf);
            usleep(200000);
        }""", NO_FRAME_POINTERS)
    lab.sh(AUTO + " ./app")
    assert sum(stack.startswith("leaf [unknown] main") for stack in stacks(lab)) > ENOUGH


def test_a_wrong_detail_is_refused(lab):
    done = lab.sh(f"{AUTO},join true", check=False)
    assert done.returncode and "nojoin" in done.stderr
