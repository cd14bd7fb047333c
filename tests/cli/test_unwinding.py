"""Unwinding of stacks that are laid out by hand: unusual rules, and each way for a stack to end."""
import re
import struct

import pytest

from conftest import Lab
from support.jitdump import JitDump
from support.perfdata import BRANCH_CALL_STACK, KERNEL, USER, Event, Recording
from support.tracing import trace_format, tracing_data

BASE, SP, JIT = 0x400000, 0x7ffe0000, 0x50000000
X86_REGISTERS = 0xff0fff

# Each label is a place for a sample, or a return address.
X86 = r"""
.macro function name
    .globl \name; .type \name, @function
\name:
.endm
.macro end name
    .size \name, . - \name
.endm

function _start; .cfi_startproc; .cfi_undefined %rip
    call main
in_start: hlt
.cfi_endproc; end _start

function main; .cfi_startproc
    push %rbx; .cfi_def_cfa_offset 16
    call leaf
in_main: call bare
after_bare: call *%rax
after_indirect: nop
after_no_call: call stub@plt
.cfi_endproc; end main

function framed; .cfi_startproc
    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16
    mov %rsp, %rbp; .cfi_def_cfa_register %rbp
    call leaf
in_framed: pop %rbp; .cfi_def_cfa %rsp, 8
after_pop: ret
.cfi_endproc; end framed

function leaf; .cfi_startproc
    nop
.cfi_endproc; end leaf

function bare
    hlt
in_bare: hlt
end bare

# These have no tables either, but their code tells.
function simulated
    push %rbp; sub $16, %rsp
    call leaf
in_simulated: vpaddd %ymm0, %ymm1, %ymm2; movabs $0xc3c3c3c3c3c3c3c3, %rax; test %eax, %eax
    jne 1f; ud2
1:  add $16, %rsp; pop %rbp; ret
end simulated

function never_returns
    push %rbx
1:  call leaf
in_never_returns: jmp 1b
end never_returns

function aborts
    push %rbx
    call leaf
end aborts
after_aborts:
function next_one
    ret
end next_one

# musl's roots: in clone(), and before main().
    xor %ebp, %ebp; pop %rdi; call *%r9
in_clone: hlt
    call *%rbp
before_exit: mov %eax, %edi; call exit
function exit
    hlt
end exit

    .fill 8, 1, 0x90
function fiber_end; .cfi_startproc
    call leaf
.cfi_endproc; end fiber_end

function stuck; .cfi_startproc; .cfi_def_cfa_offset 0; .cfi_offset %rip, 0
    call leaf
in_stuck: nop
.cfi_endproc; end stuck

# CFA = rsp + (((3 + 5) * 6 / 2 | 1) & -8), with a taken branch over a division by zero.
function computed; .cfi_startproc
    .cfi_escape 0x0f, 24, 0x33, 0x23, 5, 0x36, 0x1e, 0x32, 0x1b, 0x31, 0x21, 0x09, 0xf8, 0x1a
    .cfi_escape 0x12, 0x28, 2, 0, 0x30, 0x1b, 0x77, 0, 0x16, 0x96, 0x22, 0x96
    nop
.cfi_endproc; end computed

function endless; .cfi_startproc; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff
    nop
.cfi_endproc; end endless

function unknown_opcode; .cfi_startproc; .cfi_escape 0x3f
    nop
.cfi_endproc; end unknown_opcode

.data
datum: .quad 0
"""

ARM64 = """
.globl _start, middle, leaf; .type _start, %function; .type middle, %function; .type leaf, %function
_start: bl middle
in_start: brk 0
.size _start, . - _start
middle: .cfi_startproc
    stp x29, x30, [sp, #-32]!; .cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24
    mov x29, sp
    bl leaf
in_middle: blr x0
after_indirect: brk 0
.cfi_endproc; .size middle, . - middle
leaf: .cfi_startproc
    ret
.cfi_endproc; .size leaf, . - leaf
"""


class Program:
    """A position-independent file, mapped at BASE."""

    def __init__(self, lab, source, target):
        lab.need("clang", "ld.lld", "nm", "readelf")
        self.path = lab.dir / target
        (lab.dir / "app.s").write_text(source)
        link = ["clang", f"--target={target}-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-shared",
                "-Wl,-Bsymbolic,-e,_start", "app.s", "-o", self.path]
        lab.run(*link)
        rows = re.findall(r"^([0-9a-f]+) . (\w+)$", lab.run("nm", self.path).stdout, re.M)
        lab.run(*link, "-Wl,--discard-all")  # so that labels name nothing
        layout = lab.run("readelf", "-lSW", self.path).stdout
        rows += re.findall(r" \.plt +PROGBITS +(\w+)()", layout)
        self.labels = {name or "plt": BASE + int(address, 16) for address, name in rows}
        self.segments = [[int(field, 16) for field in row] for row in
                         re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", layout)]

    def at(self, place):
        return self.labels[place] if isinstance(place, str) else place

    def recording(self, *events, **options):
        recording = Recording(*events, **options)
        for offset, address, size in self.segments:
            recording.mmap(1, BASE + address, size, self.path, offset)
        recording.mmap(1, JIT, 0x1000, "//anon")
        return recording

    def stack(self, words):
        return struct.pack(f"<{len(words)}Q", *map(self.at, words))

    def x86_sample(self, pc, words, bp=0, recording=None, **more):
        recording = recording or self.recording(dwarf_event(X86_REGISTERS))
        registers = [0] * 6 + [bp, SP, self.at(pc)] + [0] * 11
        recording.sample(1, self.at(pc), regs=registers, stack=self.stack(words), **more)
        return recording


def dwarf_event(registers, more=""):
    return Event(fields=f"ip tid time callchain regs_user stack_user {more}", user_regs=registers,
                 flags="sample_id_all use_clockid", clockid=1, stack_size=8192)


@pytest.fixture(scope="module")
def x86(module_lab):
    return Program(module_lab, X86, "x86_64")


@pytest.fixture(scope="module")
def arm64(module_lab):
    return Program(module_lab, ARM64, "aarch64")


def names(lab: Lab, recording, *options):
    lines = lab.script(recording, "-F", "ip,sym", "--trust-paths", *options)
    return " ".join(line.split()[1] for line in lines)


def ending(lab: Lab):
    """Why the only stack of perf.data ended."""
    text = lab.perfsym("script", "-v", "--trust-paths").stderr
    return re.search(r"stacks end as ([\w-]+)", text)[1]


FROM_MAIN = ["in_main", 0, "in_start"]


@pytest.mark.parametrize("pc, words, bp, stack, end", [
    ("leaf", FROM_MAIN, 0, "leaf main _start", "complete"),
    ("leaf", ["in_main", 0, 0], 0, "leaf main", "complete"),
    ("leaf", ["in_main", 0], 0, "leaf main", "copy-exhausted"),
    ("leaf", [], 0, "leaf", "copy-exhausted"),
    ("leaf", ["in_framed", 0], 0x1000, "leaf framed", "not-copied"),
    ("leaf", [0x1234, 0], 0, "leaf", "bad-rule"),
    ("leaf", ["datum", 0], 0, "leaf", "bad-rule"),
    ("in_stuck", ["in_stuck"] * 3, 0, "stuck", "bad-rule"),
    ("computed", [0, 0, *FROM_MAIN], 0, "computed main _start", "complete"),
    ("endless", FROM_MAIN, 0, "endless", "bad-rule"),
    ("unknown_opcode", FROM_MAIN, 0, "unknown_opcode", "bad-rule"),
    # The rule still says that rbp is saved, below the stack pointer and so outside the copy.
    ("after_pop", ["in_framed", 0, *FROM_MAIN], SP + 8, "framed framed main _start", "complete"),
    # A function without tables is left only for a caller that calls it.
    ("in_bare", ["after_bare", 0, "in_start"], 0, "bare main _start", "complete"),
    ("in_bare", FROM_MAIN, 0, "bare", "no-rule"),
    ("in_bare", [0, 0, *FROM_MAIN], SP + 8, "bare", "no-rule"),
    ("leaf", ["in_simulated", 0, 0, SP + 40, "in_framed", 0, *FROM_MAIN], 0,
     "leaf simulated framed main _start", "complete"),
    ("leaf", ["in_never_returns", 0, *FROM_MAIN], 0, "leaf never_returns main _start", "complete"),
    # What looks like a return address is a saved register, and the `ret` is another function's.
    ("leaf", ["after_aborts", "in_framed", *FROM_MAIN], 0, "leaf aborts main _start", "complete"),
    ("leaf", ["in_clone", 0, 0], 0, "leaf [unknown]", "complete"),
    ("leaf", ["before_exit", 0, 0], 0, "leaf [unknown]", "complete"),
    # A planted return address is the root of a fiber.
    ("leaf", ["fiber_end", 0, 0], 0, "leaf fiber_end", "complete"),
    # Generated code.
    (JIT, [0, 0, "after_indirect", 0, "in_start"], SP + 8, "[unknown] main _start", "complete"),
    (JIT, [0, SP + 24, JIT + 9, 0, *FROM_MAIN], SP + 8, "[unknown] [unknown] main _start",
     "complete"),
    (JIT, ["after_indirect", 0, "in_start"], 0, "[unknown] main _start", "complete"),
    (JIT, [0, 0, "after_no_call", 0, "in_start"], SP + 8, "[unknown]", "no-rule"),
    (JIT, ["after_indirect", 0, 0x1234], 0x99, "[unknown]", "no-rule"),
])
def test_stack_and_its_end(lab, x86, pc, words, bp, stack, end):
    assert names(lab, x86.x86_sample(pc, words, bp)) == stack
    assert ending(lab) == end


@pytest.mark.parametrize("offset, pushed", [(0, 1), (6, 2), (16, 0), (22, 0), (27, 1)])
def test_plt_without_tables(lab, x86, offset, pushed):
    recording = x86.x86_sample(x86.at("plt") + offset, [7] * pushed + FROM_MAIN)
    assert names(lab, recording).split()[1:] == ["main", "_start"]


def test_a_missing_file_ends_the_stack(lab, x86):
    recording = x86.recording(dwarf_event(X86_REGISTERS))
    recording.mmap(1, 0x9000, 0x1000, "/no/such/file")
    assert names(lab, x86.x86_sample("leaf", [0x9100, *FROM_MAIN], recording=recording)) \
        == "leaf [unknown]"
    assert ending(lab) == "no-file"


def test_go_after_a_byte_that_looks_like_an_epilogue(lab):
    go = Program(lab, X86 + """
        .section .gopclntab, "a"; .quad 0
        .text
        function in_go
            push %rbp; mov %rsp, %rbp
            xor %ecx, %ecx
        after_c9: nop; pop %rbp; ret
        end in_go""", "x86_64")
    assert names(lab, go.x86_sample("after_c9", [0, *FROM_MAIN], bp=SP)) == "in_go main _start"


def test_max_stack(lab, x86):
    assert names(lab, x86.x86_sample("leaf", FROM_MAIN), "--max-stack", "2") == "leaf main"


def test_rules_follow_the_mappings(lab, x86):
    recording = x86.x86_sample("leaf", FROM_MAIN)
    recording.mmap(1, x86.at("leaf"), 1, "/no/such/file")
    assert names(lab, x86.x86_sample("leaf", FROM_MAIN, recording=recording)) \
        == "leaf main _start [unknown]"


def test_unwind_tables_in_a_jitdump(lab, x86):
    cie = struct.pack("<II", 20, 0) + b"\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
    fde = struct.pack("<IIiI", 16, 28, -(32 + 32), 30) + b"\0\x0e\x20\0"  # CFA = rsp + 32
    dump = JitDump(1)
    dump.unwinding(cie + fde)
    dump.load(0, JIT, 30, "generated")
    recording = x86.recording(dwarf_event(X86_REGISTERS))
    recording.mmap(1, 0x1000, 0x1000, dump.write(lab.dir / "jit-1.dump"))
    x86.x86_sample(JIT + 5, [0, 0, 0, *FROM_MAIN], recording=recording)
    assert names(lab, recording) == "generated main _start"
    lab.perfsym("inject", "--jit", "-i", "perf.data", "-o", "injected")
    (lab.dir / "jit-1.dump").unlink()
    text = lab.perfsym("script", "-i", "injected", "-F", "ip,sym", "--trust-paths").stdout
    assert text.split()[1::2] == ["generated", "main", "_start"]


def test_damaged_tables_give_no_crash(lab, x86):
    image = x86.path.read_bytes()
    start = image.index(b"\1\x1b\3\x3b")
    recording = Recording(dwarf_event(X86_REGISTERS))
    for number, place in enumerate(range(start, start + 330)):
        path = lab.dir / f"app{number}"
        path.write_bytes(image[:place] + bytes([image[place] ^ (0xff, 0x81)[number % 2]])
                         + image[place + 1:])
        for offset, address, size in x86.segments:
            recording.mmap(1, BASE + address, size, path, offset)
        for pc in ("leaf", "computed", "after_pop"):
            x86.x86_sample(pc, ["in_framed", 0, *FROM_MAIN], SP + 8, recording)
    recording.write(lab.dir / "perf.data")
    assert lab.perfsym("script", "-F", "tid,ip", "--trust-paths").stdout.count("\n\n") == 990


def test_arm64_regains_its_stack_pointer_after_generated_code(lab, arm64):
    recording = arm64.recording(dwarf_event(2**33 - 1), arch="aarch64")
    words = [0, 0, SP + 64, arm64.at("after_indirect") | 0x2a << 48, 0, 0, 0, 0, 0, "in_start"]
    recording.sample(1, JIT, regs=[0] * 29 + [SP + 16, 0, SP, JIT], stack=arm64.stack(words))
    assert names(lab, recording) == "[unknown] middle _start"


@pytest.mark.parametrize("chain, link, stack", [
    (["leaf", "in_start"], "in_middle", "leaf middle _start"),
    (["leaf", "in_middle", "in_start"], "in_middle", "leaf middle _start"),
    (["after_indirect", "in_start"], "in_middle", "middle _start"),
    (["leaf", "in_start"], 0x1234, "leaf _start"),
])
@pytest.mark.parametrize("signature", [0, 0x2a << 48])
def test_arm64_leaf_caller(lab, arm64, chain, link, stack, signature):
    event = Event(fields="ip tid time callchain regs_user", user_regs=1 << 30)
    recording = arm64.recording(event, arch="aarch64")
    recording.sample(1, arm64.at(chain[0]), callchain=[USER, *map(arm64.at, chain)],
                     regs=[arm64.at(link) | signature])
    assert names(lab, recording) == stack


@pytest.mark.parametrize("chain, skips", [
    (["leaf", "in_start"], True),
    (["after_pop", "in_start"], True),
    (["in_framed", "in_start"], False),
    (["leaf", "after_no_call"], False),  # as in a chain that a tool has unwound
])
def test_a_chain_whose_leaf_has_no_frame_misses_a_caller(lab, x86, chain, skips):
    recording = x86.recording(Event(fields="ip tid time callchain"))
    recording.sample(1, x86.at(chain[0]), callchain=[USER, *map(x86.at, chain)])
    recording.write(lab.dir / "perf.data")
    assert ("miss the caller" in lab.perfsym("script", "--trust-paths").stderr) == skips


def test_lbr_call_stack(lab, x86):
    event = Event(fields="ip tid time callchain branch_stack", branch_type=BRANCH_CALL_STACK | 1)
    recording = x86.recording(event)
    calls = [(x86.at("in_main") - 5, x86.at("leaf")), (x86.at("_start"), x86.at("main"))]
    recording.sample(1, 2**64 - 2**20, mode="kernel", branches=calls,
                     callchain=[KERNEL, 2**64 - 2**20, USER, x86.at("leaf"), 0x1234])
    assert names(lab, recording) == "[unknown] leaf main _start"


def test_convert_callchain_keeps_the_stacks_and_the_other_fields(lab, x86):
    recording = x86.recording(dwarf_event(X86_REGISTERS, "raw branch_stack weight data_src"))
    more = {"recording": recording, "raw": b"12345", "branches": [(1, 2)], "weight": 77}
    x86.x86_sample("leaf", FROM_MAIN + [0] * 1000, **more)
    x86.x86_sample("leaf", [], **more)
    x86.x86_sample("leaf", FROM_MAIN, mode="kernel", callchain=[KERNEL, 2**64 - 2**20], **more)
    recording.sample(1, 2**64 - 2**20, mode="kernel", callchain=[KERNEL, 2**64 - 2**20], weight=78)
    options = "-F", "tid,time,ip,sym,symoff,weight,brstack", "--trust-paths"
    before = lab.script(recording, *options)
    lab.perfsym("inject", "--convert-callchain", "--trust-paths", "-i", "perf.data", "-o", "plain")
    after = lab.perfsym("script", "-i", "plain", *options).stdout
    assert after.split() == " ".join(before).split() and after.count("_start") == 2
    assert (lab.dir / "plain").stat().st_size < (lab.dir / "perf.data").stat().st_size - 8000
    assert "STACK_USER" not in lab.perfsym("evlist", "-v", "-i", "plain").stdout


def test_convert_callchain_with_sched_stat(lab, x86):
    events = [dwarf_event(X86_REGISTERS, "identifier period raw") for _ in range(2)]
    formats = []
    for number, name in enumerate(["sched_switch", "sched_stat_sleep"]):
        vars(events[number]).update(name=f"sched:{name}", type=2, config=number)
        formats.append(trace_format(name, number, [("pid_t pid", 12, 4)], '""'))
    recording = x86.recording(*events)
    recording.features[1] = tracing_data("sched", *formats)
    raw = recording.pack("12xi", 1)
    x86.x86_sample("leaf", FROM_MAIN, recording=recording, raw=raw)
    recording.sample(2, 0, event=events[1], raw=raw, period=77)
    recording.write(lab.dir / "perf.data")
    lab.perfsym("inject", "-s", "--convert-callchain", "--trust-paths", "-o", "plain")
    words = lab.perfsym("script", "-i", "plain", "-F", "period,ip,sym", "--trust-paths").stdout
    assert words.split()[::2] == ["77", "leaf", "main", "_start"]


def test_convert_callchain_needs_stack_copies(lab):
    Recording().write(lab.dir / "perf.data")
    done = lab.perfsym("inject", "--convert-callchain", "-i", "perf.data", "-o", "out", check=False)
    assert done.returncode and "--call-graph dwarf" in done.stderr
    assert not (lab.dir / "out").exists()
