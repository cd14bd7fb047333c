"""`record --wall` on another architecture's kernel, and on whole CPUs."""
import collections

PROGRAM = """#include <pthread.h>
#include <unistd.h>
volatile int sink;
__attribute__((noipa)) void *nap(void *unused) { sleep(2); sink++; return 0; }
int main(void) { pthread_t t; pthread_create(&t, 0, nap, 0); pthread_join(t, 0); sink++; }"""
WAYS = {"kernel": "", "outside": "--all-user", "cpus": "-a"}


def test_waits_on_arm64(lab, guest):
    (lab.dir / "app.c").write_text(PROGRAM)
    lab.run("aarch64-linux-gnu-gcc", "-O2", "-pthread", "-o", "app", "app.c")
    guest(lab, "arm64", "cp app /tmp; cd /tmp\n" + "".join(f"""
        perfsym record --wall -F 99 {options} -o perf.data ./app
        perfsym export --format folded -c app -o /share/{name}.txt
    """ for name, options in WAYS.items()))
    for name in WAYS:
        seconds = collections.Counter()
        for line in (lab.dir / f"{name}.txt").read_text().splitlines():
            stack, _, weight = line.rpartition(" ")
            seconds.update({function: int(weight) / 1e9 for function in stack.split(";")})
        assert 1.5 < seconds["nap"] < 4 and seconds["main"] > 1.5, (name, seconds)


def test_the_waits_of_one_cgroup(lab, guest):
    guest(lab, "arm64", """
        cd /tmp; mkdir /cg; mount -t cgroup2 none /cg; mkdir -p /cg/chosen/below
        echo +pids >/cg/cgroup.subtree_control
        sleep 1000 & outsider=$!
        sleep 1000 &
        echo $! >/cg/chosen/below/cgroup.procs; echo $! >/share/member.txt
        perfsym record --wall -F 99 -G chosen -o perf.data sleep 2
        perfsym script --clock wall -G -F tid,period >/share/times.txt
        kill $outsider $!
    """)
    words = (lab.dir / "times.txt").read_text().split()
    assert set(words[::2]) == {(lab.dir / "member.txt").read_text().strip()}
    assert sum(map(int, words[1::2])) > 2e9


def test_the_waits_that_begin_on_one_cpu(lab, guest):
    guest(lab, "arm64", """
        cd /tmp
        perfsym record --wall -F 99 -C 1 -o perf.data sh -c '
            taskset 1 sleep 2 & echo $! >/share/there.txt
            taskset 2 sleep 2 & echo $! >/share/here.txt; wait'
        for place in here there; do
            perfsym script --clock wall -G -F period --tid $(cat /share/$place.txt) >/share/$place
        done
    """)
    here, there = (sum(map(int, (lab.dir / name).read_text().split()))
                   for name in ("here", "there"))
    assert here > 1.9e9 and there < here - 1.5e9
