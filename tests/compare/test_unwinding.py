"""Unwinds real programs beside both perfs, and names the code of real JIT runtimes.

A stack counts as complete if it holds the function that the program's work is called from. Run with
-s to see the counts. Recording takes the right to profile.
"""
import re
from pathlib import Path

import pytest

from conftest import PERFSYM
from support.peers import need_packages, newest_perf

PACKAGES = """linux-perf clang g++ lld mold golang-go rustc nodejs default-jdk-headless
    gcc-i686-linux-gnu libc6-dev-i386-cross"""
RECORD = "perf record -q -o perf.data -e cpu-clock:u -F 1000"
DWARF = "--call-graph dwarf,32768"

C = r"""
#include <alloca.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#define KEEP __attribute__((noinline))
volatile long sink, size = 100;
KEEP int compare(const void *a, const void *b) { return strcmp((char *)a, (char *)b); }
KEEP void realigned(void) {
    char words[32][16] __attribute__((aligned(64))), *text = (char *)alloca(size);
    for (int i = 0; i < 32; i++) snprintf(words[i], 16, "%g", sin(i + sink));
    qsort(words, 32, 16, compare);
    sink += strlen(strcpy(text, words[0]));
}
KEEP void handler(int signal) { realigned(); sink++; }
KEEP void reads_the_clock(void) {
    struct timespec now;
    for (int i = 0; i < 200; i++) clock_gettime(CLOCK_MONOTONIC, &now), sink += labs(rand());
}
KEEP __attribute__((noreturn)) void work(void) {
    for (int i = 0; i < 8000; i++) raise(SIGUSR1), reads_the_clock();
    exit(0);
}
KEEP void *outermost(void *unused) { work(); }
int main(void) {
    pthread_t thread;
    signal(SIGUSR1, handler);
    pthread_create(&thread, 0, outermost, 0);
    pthread_join(thread, 0);
}
"""

GO = """package main
import ("fmt"; "sort")
//go:noinline
func outermost() (n int) {
    for i := 0; i < 20000; i++ {
        words := make([]string, 50)
        for j := range words { words[j] = fmt.Sprint(j * i % 97) }
        sort.Strings(words)
        n += len(words[0])
    }
    return
}
func main() { fmt.Println(outermost()) }
"""

RUST = """
#[inline(never)] fn outermost() -> usize {
    (0..40000).map(|i| {
        let mut words: Vec<String> = (0..50).map(|j| format!("{}", j * i % 97)).collect();
        words.sort();
        words[0].len()
    }).sum()
}
fn main() { println!("{}", outermost()); }
"""

JS = """function spinning() {
  let x = 1;
  for (let i = 0; i < 1e6; i++) x = x * 3 + i | 0;
  return x;
}
for (const start = Date.now(); Date.now() - start < 700;) spinning();
"""

JAVA = """public class app {
    static long sink;
    static long spinning(long n) {
        long x = 1;
        for (long i = 0; i < n; i++) x = x * 31 + i;
        return x;
    }
    public static void main(String[] arguments) {
        for (long start = System.nanoTime(); System.nanoTime() - start < 1e9;)
            sink += spinning(100000);
    }
}
"""

SOURCES = {"app.c": C, "app.go": GO, "app.rs": RUST, "app.js": JS, "app.java": JAVA}
CC = "app.c -o app -lm -pthread"
NO_TABLES = "-fno-asynchronous-unwind-tables"
JVM = "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer " \
      "-XX:-Inline -cp . app"

# How to build it, how to run it, the function to reach, and the least share of stacks that do.
CASES = [
    (f"gcc -O2 {CC}", "./app", "outermost", 0.99),
    (f"gcc -O0 -static {CC}", "./app", "outermost", 0.99),
    (f"g++ -O3 -fuse-ld=gold -fcf-protection {CC}", "./app", "outermost", 0.99),
    (f"gcc -O2 -fuse-ld=mold {CC}", "./app", "outermost", 0.99),
    (f"clang -O2 -fuse-ld=lld {CC}", "./app", "outermost", 0.99),
    (f"clang -O2 -g {NO_TABLES} {CC}", "./app", "outermost", 0.99),
    (f"gcc -O1 -fno-omit-frame-pointer {NO_TABLES} {CC}", "./app", "outermost", 0.97),
    (f"i686-linux-gnu-gcc -O2 -static {CC}", "./app", "outermost", 0.85),
    ("go build app.go", "./app", "outermost", 0.8),
    ("go build -ldflags=-w app.go", "./app", "outermost", 0.8),
    ("go build -buildmode=pie '-ldflags=-w -linkmode=external' app.go", "./app", "outermost", 0.8),
    ("rustc -O app.rs", "./app", "outermost", 0.98),
    ("true", "node app.js", "_start", 0.9),
    ("javac app.java", JVM, "JavaMain", 0.7),
]


@pytest.fixture(scope="module")
def perfs():
    need_packages(*PACKAGES.split())
    return ["perf", newest_perf()]


@pytest.fixture
def sources(lab):
    """Also removes the perf maps of the processes in perf.data."""
    for name, text in SOURCES.items():
        (lab.dir / name).write_text(text)
    yield
    for pid in set(lab.perfsym("script", "-G", "-F", "pid", check=False).stdout.split()):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def stacks(lab, tool, *options):
    text = lab.run(tool, "script", "-F", "tid,ip,sym", "--no-inline", "--max-stack", "1000",
                   *options, timeout=1800).stdout
    return [re.findall(r"^\t *\w+ (.*)", block, re.M) for block in text.split("\n\n")[:-1]]


@pytest.mark.parametrize("build, command, outermost, least", CASES)
def test_at_least_as_complete_as_perf(lab, perfs, sources, build, command, outermost, least):
    lab.sh(f"{build} && {RECORD} {DWARF} {command}")
    ours, *theirs = ([any(outermost in name for name in stack) for stack in stacks(lab, tool)]
                     for tool in (PERFSYM, *perfs))
    print(f"\n{build}: of {len(ours)} stacks, perfsym {sum(ours)},",
          f"old perf {sum(theirs[0])}, new perf {sum(theirs[1])}")
    assert sum(ours) >= max(map(sum, theirs))
    assert sum(ours) >= least * len(ours) > 50


def test_both_perfs_read_converted_call_chains(lab, perfs, sources):
    lab.sh(f"gcc -O2 -static {CC} && {RECORD} {DWARF} ./app")
    lab.perfsym("inject", "--convert-callchain", "-i", "perf.data", "-o", "plain")
    depths = [len(stack) for stack in stacks(lab, PERFSYM)]
    for tool in (PERFSYM, *perfs):
        assert [len(stack) for stack in stacks(lab, tool, "-i", "plain")] == depths
    assert (lab.dir / "plain").stat().st_size * 30 < (lab.dir / "perf.data").stat().st_size


def spinning(lab, tool, *options):
    text = lab.run(tool, "script", "-F", "ip,sym", *options).stdout
    return sum("spinning" in line for line in text.splitlines())


@pytest.mark.parametrize("command", ["node --perf-basic-prof --no-turbo-inlining app.js", JVM])
def test_perf_map_of_a_runtime(lab, perfs, sources, command):
    lab.sh(f"javac app.java && {RECORD} {command}")
    assert spinning(lab, PERFSYM) >= spinning(lab, perfs[1]) > 100


@pytest.mark.parametrize("clock", ["-k mono", ""])
def test_jitdump_of_node(lab, perfs, sources, clock):
    lab.sh(f"{RECORD} {clock} node --perf-prof --no-turbo-inlining app.js")
    direct = spinning(lab, PERFSYM)
    assert lab.perfsym("script", "-F", "ip,srcline").stdout.count("app.js:3") > direct / 2 > 50
    lab.perfsym("inject", "--jit", "-i", "perf.data", "-o", "ours")
    assert [spinning(lab, tool, "-i", "ours") for tool in (PERFSYM, *perfs)] == [direct] * 3
    if clock:
        lab.run(perfs[0], "inject", "--jit", "-i", "perf.data", "-o", "theirs")
        assert [spinning(lab, tool, "-i", "theirs") for tool in (PERFSYM, perfs[0])] == [direct] * 2
