"""Unwinds every instruction of a small program on each architecture, against its true stacks."""
import pytest

from support.stepper import judge, step_through, unwound_stacks

PROGRAM = r"""
#define KEEP __attribute__((noinline))
#if __x86_64__
#define SYSCALL "mov %rcx, %r10; mov %r8, %rax; syscall; nop; ret"
enum { GETPID = 39, KILL = 62, SIGACTION = 13 };
#elif __i386__
#define SYSCALL \
    ".macro save r; push \\r; .cfi_adjust_cfa_offset 4; .cfi_rel_offset \\r, 0; .endm;" \
    ".macro back r; pop \\r; .cfi_adjust_cfa_offset -4; .endm; save %ebx; save %esi;" \
    "mov 12(%esp), %ebx; mov 16(%esp), %ecx; mov 20(%esp), %edx; mov 24(%esp), %esi;" \
    "mov 28(%esp), %eax; int $0x80; nop; back %esi; back %ebx; ret"
enum { GETPID = 20, KILL = 37, SIGACTION = 174 };
#elif __aarch64__
#define SYSCALL "mov x8, x4; svc 0; nop; ret"
enum { GETPID = 172, KILL = 129, SIGACTION = 134 };
#elif __arm__
#define SYSCALL "push {r7, lr}; ldr r7, [sp, #8]; svc 0; nop; pop {r7, pc}"
enum { GETPID = 20, KILL = 37, SIGACTION = 174 };
#elif __s390x__
#define SYSCALL "lgr %r1, %r6; svc 0; nopr %r0; br %r14"
enum { GETPID = 20, KILL = 37, SIGACTION = 174 };
#else
#define SYSCALL "mv a7, a4; ecall; nop; ret"
enum { GETPID = 172, KILL = 129, SIGACTION = 134 };
#endif
long kernel(long, long, long, long, long number);
void restorer(void);
#if __arm__
asm(".text; .type kernel, %function; kernel:" SYSCALL);
#else
asm(".text; .type kernel, %function; kernel: .cfi_startproc;" SYSCALL "; .cfi_endproc");
#endif
#if __x86_64__
asm("nop; restorer: mov $15, %rax; syscall");
#elif __i386__
asm("nop; restorer: mov $173, %eax; int $0x80");
#elif __arm__ && SIGINFO
asm("nop; .type restorer, %function; restorer: mov r7, #173; svc 0");
#elif __arm__
asm("nop; .type restorer, %function; restorer: mov r7, #119; svc 0");
#endif

volatile int sink, size = 40;
KEEP void use(void *p) { sink += *(volatile char *)p; }
KEEP void realigned(void) { _Alignas(64) char a[64]; use(a); use(__builtin_alloca(size)); sink++; }
KEEP void large(void) { char a[1400]; use(a); sink++; }
KEEP int recursive(int n) { if (n < 1) return 0; use(&n); return recursive(n - 1) * sink; }
KEEP void tail(void) { sink++; large(); }
KEEP void handler(int signal) { realigned(); sink++; }
KEEP void finish(void) { for (;;) sink++; }
KEEP __attribute__((noreturn)) void never_returns(void) {
    tail();
    finish();
    __builtin_unreachable();
}
KEEP void ends_in_a_call(void) { never_returns(); }
#if __x86_64__ || __arm__ || __i386__ && SIGINFO
long action[8] = { (long)handler, 0x04000000 | SIGINFO, (long)restorer };
#else
long action[8] = { (long)handler, SIGINFO };
#endif
KEEP int main(void) {
    kernel(10, (long)action, 0, 8, SIGACTION);
    sink += recursive(size / 20);
    kernel(kernel(0, 0, 0, 0, GETPID), 10, 0, 0, KILL);
    if (NEVER_RETURN) ends_in_a_call();
    return sink;
}
void _start(void) { sink = main(); finish(); }
"""

TABLES = "-fasynchronous-unwind-tables -DNEVER_RETURN=1"
# Without tables, a function that never returns cannot be unwound.
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables -DNEVER_RETURN=0"
RISCV = "--target=riscv64-linux-gnu -mno-relax"

# The machine, clang's flags, and the least share of complete stacks.
CASES = [
    ("x86_64", f"--target=x86_64-linux-gnu {TABLES}", 1),
    ("x86_64", f"--target=x86_64-linux-gnu {TABLES} -Wl,--no-eh-frame-hdr", 1),
    ("x86_64", f"--target=x86_64-linux-gnu {NO_TABLES} -g -gz", 1),
    ("x86_64", f"--target=x86_64-linux-gnu {NO_TABLES} -fno-omit-frame-pointer", 0.95),
    ("i386", f"--target=i686-linux-gnu {TABLES} -DSIGINFO=0", 1),
    ("i386 on x86_64", f"--target=i686-linux-gnu {TABLES}", 1),
    ("arm64", f"--target=aarch64-linux-gnu {TABLES} -mbranch-protection=pac-ret+leaf", 1),
    ("arm64", f"--target=aarch64-linux-gnu {NO_TABLES}", 1),
    ("arm", f"--target=armv7-linux-gnueabihf -mthumb {TABLES} -DSIGINFO=0", 1),
    ("arm on arm64", f"--target=armv7-linux-gnueabihf -marm {TABLES}", 1),
    ("arm", f"--target=armv7-linux-gnueabihf -mthumb {NO_TABLES} -g", 1),
    ("s390x", f"--target=s390x-linux-gnu {TABLES} -fuse-ld=bfd", 1),
    ("riscv64", f"{RISCV} {TABLES}", 1),
    ("riscv64", f"{RISCV} {NO_TABLES}", 1),
]

# Arm's tables name a personality routine, which nothing here calls.
PERSONALITIES = [f"-Wl,--defsym=__aeabi_unwind_cpp_pr{n}=0" for n in (0, 1)]


def build(lab, flags):
    lab.need("clang", "ld.lld", *["s390x-linux-gnu-ld.bfd"] * ("s390x" in flags))
    (lab.dir / "app.c").write_text("#ifndef SIGINFO\n#define SIGINFO 4\n#endif\n" + PROGRAM)
    lab.run("clang", "-O2", "-fuse-ld=lld", "-static", "-nostdlib", "-fno-pic",
            "-Wl,--eh-frame-hdr", *PERSONALITIES, *flags.split(), "app.c", "-o", "app")


@pytest.mark.parametrize("machine, flags, least", CASES)
def test_every_instruction(lab, machine, flags, least):
    build(lab, flags)
    recording, truths = step_through(lab, machine, "./app")
    wrong, short = judge(unwound_stacks(lab, recording), truths)
    assert len(truths) > 100 and max(map(len, truths)) >= 5
    assert not wrong
    assert 1 - len(short) / len(truths) >= least, short


@pytest.mark.parametrize("machine, flags", [CASES[0][:2], CASES[8][:2]])
def test_a_killed_recording_without_section_headers(lab, machine, flags):
    build(lab, flags)
    recording, _ = step_through(lab, machine, "./app")
    whole = unwound_stacks(lab, recording)
    image = bytearray((lab.dir / "app").read_bytes())
    e_shoff, e_shnum = (40, 60) if machine == "x86_64" else (32, 48)
    image[e_shoff:e_shoff + 4] = image[e_shnum:e_shnum + 4] = bytes(4)
    (lab.dir / "app").write_bytes(image)
    recording.features.clear()
    assert unwound_stacks(lab, recording, "--jobs", "3") == whole
