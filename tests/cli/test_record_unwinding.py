"""`record --call-graph auto`, and the stacks of real programs that are hard to unwind."""
import collections
import json
import platform
import re
import signal

import pytest

from conftest import ROOT
from support.live import Background, build, expect, need_recording, need_root, patient, wait_until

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
    strays = [stack for stack in found if not stack.startswith(callers)]
    expect(len(found) > ENOUGH and len(strays) <= len(found) / 100, len(found), strays)


def ends(lab):
    said = lab.perfsym("script", "-v", "-F", "ip").stderr
    counts = re.findall(r"(\d+) stacks (?:end as|were) ([\w-]+)", said)
    return collections.Counter({end: int(count) for count, end in counts})


def diagnosis(lab):
    return json.loads(lab.perfsym("doctor", "--json").stdout)


@patient
def test_plain_chains_that_perf_reads(scale, lab):
    lab.need("perf")
    descent(lab)
    lab.sh(f"{AUTO} ./app {100 * scale} 0")
    assert_whole(in_leaf(lab))
    assert_whole(in_leaf(lab, tool="perf"))
    expect(ends(lab)["complete"] >= 0.99 * len(in_leaf(lab)), ends(lab))
    assert not re.search("STACK_USER|REGS_USER", lab.perfsym("evlist", "-v").stdout)
    assert (lab.dir / "perf.data").stat().st_size < 20_000 + 200 * len(stacks(lab))


@pytest.mark.parametrize("untouched, depth, more, root", [
    (1, 50, "", "main"), (1, 50, "thread", ""), (100_000, 0, "", "main")])
@patient
def test_beyond_the_copy(scale, lab, untouched, depth, more, root):
    """Joining takes a free CPU soon after the sample, so only some stacks need be whole."""
    descent(lab, untouched, "-fno-stack-clash-protection")
    lab.sh(f"{AUTO} ./app {200 * scale} {depth} {more}")
    whole = [stack for stack in in_leaf(lab) if re.search(r"outer \S", stack)]
    assert_whole(whole, f"leaf {'descend ' * (depth + 1)}outer {root}")
    # The first reading makes untouched pages readable for the kernel too.
    assert diagnosis(lab)["joined_stacks"] >= (len(whole) if depth else 0)
    marks = lab.perfsym("script", "-G", "-F", "misc").stdout.split()
    assert marks.count("UJ") == diagnosis(lab)["joined_stacks"]


# It dips beyond a copy of 16 KiB for a millisecond at a time.
DIPPER = r"""
SPINNER(leaf)
__attribute__((noipa)) void descend(int depth, void (*then)(void)) {
    volatile char frame[1000];
    frame[0] = 1;
    if (depth) descend(depth - 1, then); else then();
    sink += frame[0];
}
__attribute__((noipa)) void dip(void) { leaf(1); sink++; }
__attribute__((noipa)) void work(void) { while (used() < MS) leaf(2), descend(9, dip); }
int main(void) { descend(9, work); sink++; }"""
# It runs a command that may not read other processes, as some containers do.
SANDBOX = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
int main(int count, char **words) {
    struct sock_filter rules[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
                                   BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
                                   BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }) ||
           execv(words[1], words + 1);
}"""


@patient
def test_neighbouring_samples_stand_in_for_readings(scale, lab):
    build(lab, "sandbox", SANDBOX)
    build(lab, "app", DIPPER, f"{NO_FRAME_POINTERS} -DMS={300 * scale}")
    lab.sh(f"./sandbox {AUTO},16384 ./app")
    whole = [stack for stack in in_leaf(lab) if " dip " in stack and " main" in stack]
    assert_whole(whole, f"leaf dip {'descend ' * 10}work {'descend ' * 10}main")
    assert ends(lab)["joined"] >= len(whole)


@patient
def test_joining_can_be_turned_off(scale, lab):
    descent(lab)
    lab.sh(f"{AUTO},16384,nojoin ./app {60 * scale} 50")
    assert_whole(in_leaf(lab), "leaf" + " descend" * 5)
    assert all(stack.count("descend") <= 5 for stack in in_leaf(lab)) and not ends(lab)["joined"]
    expect(ends(lab)["copy-exhausted"] > ENOUGH, ends(lab))


@patient
def test_callers_that_change_are_not_joined_wrongly(scale, lab):
    lab.need("gcc")
    lab.sh(f"gcc -O2 -o app {ROOT}/tests/support/changing_callers.c")
    lab.sh(f"{AUTO} ./app {min(600 * scale, 5000)} 30")
    pairs = re.findall(r"leaf_(\w) .* caller_(\w)", "\n".join(in_leaf(lab)))
    wrong = sum(leaf != caller for leaf, caller in pairs)
    expect(len(pairs) >= 100 and wrong <= len(pairs) / 100, wrong, len(pairs))


@pytest.mark.parametrize("command", [
    f"{AUTO} -z ./app $MS 0",
    f"{AUTO} -o - ./app $MS 0 | cat >perf.data",
    "$PERFSYM record -F 1000 -o perf.data -e task-clock/call-graph=auto/u ./app $MS 0",
    f"{AUTO} -e cpu-clock/call-graph=dwarf/u ./app $MS 0",
    f"./app 60000 0 & sleep 0.1; {AUTO} -p $! sh -c \"$UNTIL_IT_RAN\" $!; kill $!",
])
@patient
def test_ways_to_record(scale, lab, command):
    descent(lab)
    # Field 14 is the CPU time that it has used, in hundredths of a second.
    wait = """used() { cut -d' ' -f14 /proc/$0/stat; }; end=$(($(used) + MS / 10))
              while [ $(used) -lt $end ]; do sleep 0.02; done"""
    lab.sh(command, env={"UNTIL_IT_RAN": wait, "MS": str(80 * scale)})
    assert_whole(in_leaf(lab))


@patient
def test_each_of_several_files_has_stacks(scale, lab):
    descent(lab)
    app, switch = f"./app {60 * scale} 0", "until ls perf.data.2*; do sleep 0.02; done"
    lab.sh(f"rm -f perf.data*; {AUTO} --switch-output sh -c "
           f"'{app}; kill -USR2 $PPID; {switch}; {app}'")
    files = list(lab.dir.glob("perf.data.*"))
    assert len(files) == 2
    for path in files:
        assert_whole(in_leaf(lab, f"-i {path}"))


@patient
def test_registers_stay_if_they_were_asked_for(scale, lab):
    descent(lab)
    lab.sh(f"{AUTO} --user-regs ./app {60 * scale} 0")
    assert_whole(in_leaf(lab))
    assert "SP:0x" in lab.perfsym("script", "-F", "ip,uregs").stdout.upper().replace("0X", "0x")


@patient
def test_a_killed_recorder_leaves_stacks(scale, lab):
    descent(lab)
    (lab.dir / "perf.data").unlink(missing_ok=True)
    with Background(lab, f"{AUTO} sh -c './app {200 * scale} 0; exec sleep 100'") as recorder:
        wait_until(lambda: lab.perfsym("script", "-F", "ip,sym", check=False)
                   .stdout.count(" leaf") > 2 * ENOUGH)
        recorder.send_signal(signal.SIGKILL)
        recorder.wait()
    assert_whole(in_leaf(lab))


@pytest.mark.parametrize("flags, options", [("", ""), ("-Wl,--build-id=none", ""), ("", "-N")])
@patient
def test_a_file_that_is_deleted_at_once(scale, lab, flags, options):
    descent(lab, flags=flags)
    lab.sh(f"{AUTO} {options} sh -c 'exec 3<app; rm app; /proc/self/fd/3 {100 * scale} 0'")
    expect(ends(lab)["complete"] > max(ENOUGH, 0.9 * len(stacks(lab))), ends(lab))
    if not options:
        assert_whole(in_leaf(lab))


@patient
def test_a_container(scale, lab):
    need_root(lab, "unshare -m mount -t tmpfs none /mnt")
    descent(lab)
    lab.sh(f"mkdir -p box; {AUTO} unshare -m sh -c 'mount -t tmpfs none box; mv app box;"
           f"box/app {60 * scale} 0'")
    assert_whole(in_leaf(lab))


FRAMELESS = r"""
__attribute__((noipa)) void leaf(void) { for (int i = 0; i < 1000000; i++) sink += i; }
__attribute__((noipa)) void parent(void) { leaf(); sink++; }
int main(void) { while (used() < MS) parent(); }"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86 code")
@patient
def test_the_caller_of_a_frameless_leaf(scale, lab):
    build(lab, "app", FRAMELESS, f"-O2 -momit-leaf-frame-pointer -DMS={60 * scale}")
    lab.sh(f"{RECORD} -g ./app")
    assert_whole(in_leaf(lab), "leaf main")
    assert "miss the caller" in lab.perfsym("script").stderr
    skipped, = (each for each in diagnosis(lab)["findings"] if each["reason"] == "skipped-caller")
    expect(skipped["samples"] >= 0.99 * len(in_leaf(lab)), skipped)
    assert "--call-graph auto" in skipped["command"]
    lab.sh(f"{AUTO} ./app")
    assert_whole(in_leaf(lab), "leaf parent main")
    assert "miss the caller" not in lab.perfsym("script").stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86 code")
@patient
def test_code_without_tables_or_frame_pointers(scale, lab):
    descent(lab, flags="-fno-asynchronous-unwind-tables")
    lab.sh(f"{AUTO} ./app {60 * scale} 1")
    assert_whole(in_leaf(lab), "leaf descend descend outer main")


@patient
def test_a_fiber_is_complete_at_its_root(scale, lab):
    build(lab, "app", r"""
        #include <ucontext.h>
        SPINNER(leaf)
        ucontext_t outside, inside;
        void fiber(void) { leaf(MS); sink++; }
        int main(void) {
            getcontext(&inside);
            inside.uc_stack = (stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 };
            inside.uc_link = &outside;
            makecontext(&inside, fiber, 0);
            swapcontext(&outside, &inside);
        }""", f"{NO_FRAME_POINTERS} -DMS={60 * scale}")
    lab.sh(f"{AUTO} ./app")
    assert_whole(in_leaf(lab), "leaf fiber")
    expect(ends(lab)["complete"] >= 0.99 * len(in_leaf(lab)), ends(lab))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86 code")
@patient
def test_generated_code_without_a_frame_pointer(scale, lab):
    build(lab, "app", r"""
        SPINNER(leaf)
        int main(void) {
            void *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            /* sub $24, %rsp; call *%rsi; add $24, %rsp; ret */
            memcpy(code, "\x48\x83\xec\x18\xff\xd6\x48\x83\xc4\x18\xc3", 11);
            ((void (*)(long, void *))code)(100, leaf);
            usleep(200000 * SCALE);
        }""", f"{NO_FRAME_POINTERS} -DSCALE={scale}")
    lab.sh(AUTO + " ./app")
    expect(sum(stack.startswith("leaf [unknown] main") for stack in stacks(lab)) > ENOUGH)


def test_a_wrong_detail_is_refused(lab):
    done = lab.sh(f"{AUTO},join true", check=False)
    assert done.returncode and "nojoin" in done.stderr
