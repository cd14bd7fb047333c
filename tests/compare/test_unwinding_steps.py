"""Unwinds every instruction of a program that uses glibc, on each architecture, against the truth.

Run with -s to see how many stacks are complete.
"""
import pytest

from support.peers import need_packages
from support.stepper import judge, step_through, unwound_stacks

PACKAGES = """qemu-user clang lld mold gcc-i686-linux-gnu libc6-dev-i386-cross
    gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
    gcc-s390x-linux-gnu libc6-dev-s390x-cross gcc-riscv64-linux-gnu libc6-dev-riscv64-cross"""

PROGRAM = r"""
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define KEEP __attribute__((noinline))
volatile int sink, size = 40;
KEEP void use(void *p) { sink += *(volatile char *)p; }
KEEP int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }
KEEP void sorts(void) { int v[] = { 4, 1, 3, 2 }; qsort(v, 4, sizeof(int), compare); use(v); }
KEEP void prints(void) { char s[64]; snprintf(s, sizeof(s), "%d %s", sink, "x"); use(s); }
KEEP void realigned(void) { _Alignas(64) char a[64] = {}; use(a); use(alloca(size)); sink++; }
KEEP int shrink_wrapped(int n) {
    if (n < 1) return 0;
    use(&n);
    return shrink_wrapped(n - 1) * sink;
}
KEEP double floats(double x) { double y = x * sink; use(&x); return y * x; }
KEEP void tail(void) { sink++; sorts(); }
KEEP void handler(int signal) { realigned(); sink++; }
KEEP void finish(void) { _exit(0); }
KEEP __attribute__((noreturn)) void never_returns(void) { tail(); finish(); __builtin_trap(); }
KEEP void ends_in_a_call(void) { never_returns(); }
int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = FLAGS }, 0);
    prints();
    sink += shrink_wrapped(2) + floats(1.5);
    raise(SIGUSR1);
    free(strdup("text"));
    ends_in_a_call();
}
"""

TRIPLES = {"x86_64": "x86_64-linux-gnu", "i386": "i686-linux-gnu", "arm64": "aarch64-linux-gnu",
           "arm": "arm-linux-gnueabihf", "s390x": "s390x-linux-gnu",
           "riscv64": "riscv64-linux-gnu"}
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"

# The machine, the compiler with its flags, and the least share of complete stacks. Without tables
# or frame pointers the program's main() cannot be left, and what counts is that no frame is false.
CASES = [
    ("x86_64", "gcc -O2", 1),
    ("x86_64", "gcc -O0 -static", 0.99),
    ("x86_64", "gcc -O2 -fuse-ld=gold", 1),
    ("x86_64", "gcc -O2 -fuse-ld=mold", 1),
    ("x86_64", "clang -O2 -fuse-ld=lld", 1),
    ("x86_64", f"gcc -O2 -g -gz {NO_TABLES}", 1),
    ("x86_64", f"gcc -O1 -fno-omit-frame-pointer {NO_TABLES}", 0.99),
    ("x86_64", f"gcc -O2 {NO_TABLES}", 0),
    ("i386", "gcc -O2", 0.99),
    ("i386 on x86_64", "clang -O2 -fuse-ld=lld", 0.99),
    ("arm64", "gcc -O2", 0.99),
    ("arm64", "gcc -O2 -mbranch-protection=pac-ret+leaf", 0.99),
    ("arm64", "clang -O2 -fuse-ld=lld -mbranch-protection=standard", 0.99),
    ("arm64", f"gcc -O2 {NO_TABLES}", 0),
    ("arm", "gcc -O2 -g", 0.95),
    ("arm", "gcc -O2 -funwind-tables", 0.95),
    ("arm on arm64", "gcc -O0 -marm -funwind-tables -static", 0.95),
    ("arm", "clang -O2 -mthumb -funwind-tables -fuse-ld=lld", 0.95),
    ("arm", "gcc -O2", 0),
    ("s390x", "gcc -O2", 1),
    ("s390x", "clang -O2 -fasynchronous-unwind-tables", 1),
    ("riscv64", "gcc -O2 -fasynchronous-unwind-tables", 0.99),
    ("riscv64", "gcc -O0 -g -static", 0.97),
]


@pytest.fixture(scope="module", autouse=True)
def packages():
    need_packages(*PACKAGES.split())


@pytest.mark.parametrize("machine, compiler, least", CASES)
def test_every_instruction(lab, machine, compiler, least):
    triple = TRIPLES[machine.split()[0]]
    name, *flags = compiler.split()
    command = [f"{triple}-gcc"] if name == "gcc" else ["clang", f"--target={triple}"]
    (lab.dir / "app.c").write_text(PROGRAM)
    lab.run(*command, *flags, "-no-pie", f"-DFLAGS={'SA_SIGINFO' if name == 'gcc' else 0}",
            "app.c", "-o", "app")
    sysroot = "/usr/lib/x86_64-linux-gnu" if machine == "x86_64" else f"/usr/{triple}"
    recording, truths = step_through(lab, machine, "./app", sysroot)
    wrong, short = judge(unwound_stacks(lab, recording), truths)
    print(f"\n{machine}, {compiler}: {len(truths)} stacks, {len(wrong)} wrong, {len(short)} short")
    # glibc's table for the first instruction of its lazy binding on arm64 is wrong.
    assert len({stack[0] for stack, _ in wrong}) <= (machine == "arm64"), wrong[:3]
    assert 1 - len(short) / len(truths) >= least, short[:3]
