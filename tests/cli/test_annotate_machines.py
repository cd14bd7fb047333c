"""Code of each architecture, and code that is in no program's file."""
import struct

import pytest

from support.annotations import folded, instructions
from support.jitdump import JitDump
from support.kernel import MODULES, TEXT, KernelRecording, kallsyms, module, save, vmlinux
from support.perfdata import Event, Recording
from support.programs import PID, Program

# Each has a loop that refers to `counter` and calls `callee`.
LOOPS = {
    "x86_64": ("1: incl counter(%rip); call callee; jne 1b; ret", ""),
    "i386": ("1: incl (%eax); call callee; jne 1b; ret", ""),
    "aarch64": ("1: adrp x0, counter; ldr w1, [x0, :lo12:counter]; bl callee; cbnz w1, 1b; ret",
                ""),
    "armv7a": ("1: ldr r0, 2f; bl callee; bne 1b; pop {r4, pc}; 2: .word 0x11223344", ""),
    "thumbv7a": ("1: ldr r0, 2f; bl callee; bne 1b; bx lr; .align 2; 2: .word 0x11223344",
                 ".thumb_func"),
    "s390x": ("1: lrl %r1, counter; brasl %r14, callee; brct %r2, 1b; br %r14", ""),
    "riscv64": (".option norelax; 1: lla a0, counter; call callee; bnez a0, 1b; ret", ""),
}


def assemble(lab, target, body, mark=""):
    lab.need("clang", "ld.lld", "s390x-linux-gnu-ld")
    functions = "".join(f"{mark}\n.globl {name}; .type {name}, %function\n{name}: {code}\n"
                        f".size {name}, . - {name}\n"
                        for name, code in (("hot", body), ("callee", "nop")))
    (lab.dir / "app.s").write_text(
        functions + ".data; .zero 8; .type counter, %object; counter: .long 0; .size counter, 4\n")
    lab.run("clang", "-c", f"--target={target}-linux", "app.s")
    lab.run("s390x-linux-gnu-ld" if target == "s390x" else "ld.lld", "--build-id", "-e", "hot",
            "app.o", "-o", "app")
    program = Program(lab, "app")
    return program, program.symbols()["hot"].start & ~1


def texts(lab, recording, *options):
    recording.write(lab.dir / "perf.data")
    return [text for _, text in instructions(lab.perfsym("annotate", *options).stdout).values()]


@pytest.mark.parametrize("target", LOOPS)
def test_branches_and_targets(lab, target):
    program, start = assemble(lab, target, *LOOPS[target])
    full = texts(lab, program.recording([start]))
    for name in "<callee>", "<hot>", "<counter>" if "counter" in LOOPS[target][0] else "<hot>":
        assert sum(text.endswith(name) for text in full) == 1, full
    assert ("v7a" in target) == (full[-1] == ".word 0x11223344") and "(bad)" not in full
    compact = lab.perfsym("annotate", "--stdio2").stdout
    assert [sign for sign in compact if sign in "↑↓→←"] == ["→", "↑", "←"]


X86 = ["vaddps (%rax){1to16},%zmm1,%zmm2{%k1}{z}", "vaddps {rz-sae},%zmm0,%zmm1,%zmm2",
       "call *0x8(%rax)", "movzbl (%rdi),%eax", "lock incq (%rdi)", "sete %al", "fldt (%rsp)",
       "and $0xfffffffffffffff0,%rsp", "movabs $0x1122334455667788,%rax", "rep stosl", "cqto"]


def test_x86_reads_as_it_was_written(lab):
    program, start = assemble(lab, "x86_64", "\n".join([*X86, ".byte 0xf2, 0x0f, 1, 0xca, 6"]))
    assert texts(lab, program.recording([start])) == [*X86, "erets", "(bad)"]
    assert texts(lab, program.recording([start]), "-M", "intel", "--asm-raw")[2:4] == [
        "ff 50 08 call qword ptr [rax+0x8]", "0f b6 07 movzx eax,byte ptr [rdi]"]


def test_a_sampled_it_instruction_does_not_spoil_the_next_sample(lab):
    program, start = assemble(lab, "thumbv7a", "itt eq; moveq r0, r1; moveq r1, r0; mov r2, r3",
                              ".thumb_func")
    assert lab.script(program.recording([start, start + 6]), "-G", "-F", "insnlen,disasm") == [
        "ilen: 2 itt eq", "ilen: 2 mov r2, r3"]


def test_script_prints_the_code_between_branches(lab):
    program, start = assemble(lab, "x86_64", "nop; 1: dec %eax; jne 1b; ret")
    rec, at = Recording(Event(fields="ip tid branch_stack", branch_type=8)), (
        program.run_time_address(start))
    program.add_to(rec, [])
    rec.sample(PID, at + 1, branches=[(at + 3, at + 1, 1 | 4 << 4), (at + 3, at + 1, 2)])
    jump = f"{at + 3:016x} jne hot+0x1 [{at + 1:#x}] #"
    assert lab.script(rec, "-F", "brstackdisasm") == [
        "hot+3:", f"{jump} PRED", f"{at + 1:016x} dec %eax",
        f"{jump} MISPRED 4 cycles [4] 0.50 IPC", f"{at + 1:016x} dec %eax"]
    assert lab.script(rec, "-F", "brstackinsnlen")[2] == f"{at + 1:016x} insn: ff c8 ilen: 2"
    program.recording([start]).write(lab.dir / "perf.data")
    assert "record -b" in lab.perfsym("script", "-F", "brstackinsn", check=False).stderr


def call(source, target):
    return b"\xe8" + struct.pack("<i", target - source - 5) + b"\xc3"


def test_a_moved_kernel_has_the_addresses_of_its_vmlinux(lab):
    code = bytes(0x100) + call(0x100, 0x200).ljust(0xf00, b"\x90")
    save(lab.dir / "vmlinux", vmlinux([("schedule", 0x100, 6), ("read_zero", 0x200, 6)], code=code))
    rec = KernelRecording(TEXT + 0x200000).hit(TEXT + 0x200105)
    assert texts(lab, rec, "-k", "vmlinux") == [f"call {TEXT + 0x200:x} <read_zero>", "ret"]


def test_a_module_calls_the_kernel(lab):
    save(lab.dir / "kallsyms", kallsyms())
    path = save(lab.dir / "fs.ko", module(
        {".text": call(0, 5)}, [("fs_read", ".text", 0, 6), ("schedule", None, 0, 0)], b"m" * 20,
        relocations=[(1, 4, "schedule", -4)]))
    rec = KernelRecording()
    rec.module(MODULES, 0x1000, path, build_id=b"m" * 20)
    assert texts(lab, rec.hit(MODULES), "--kallsyms", "kallsyms") == [
        f"call {TEXT + 0x100:x} <schedule>", "ret"]


def test_a_bpf_program_has_its_code_and_lines_in_the_recording(lab):
    save(lab.dir / "kallsyms", kallsyms())
    rec, tag = KernelRecording(), b"\xaa" * 8
    rec.bpf_programs(([(MODULES, tag, call(MODULES, TEXT + 0x200))], [(MODULES, 1, 7)]),
                     strings=b"\0filter.c\0")
    rec.ksymbol(MODULES, 6, f"bpf_prog_{tag.hex()}_filter")
    assert texts(lab, rec.hit(MODULES), "--kallsyms", "kallsyms") == [
        f"call {TEXT + 0x200:x} <read_zero>", "ret"]
    assert ": filter.c:7" in folded(lab.perfsym("annotate").stdout)


def test_jit_code_comes_from_its_dump(lab):
    code, dump = 0x50000000, JitDump(9, opened=10**9)
    dump.lines(code, [(0, 3, b"app.js")])
    dump.load(10**9, code, call(0, 64), "caller")
    dump.load(10**9, code + 64, b"\xc3", "callee")
    rec = Recording(Event(flags="sample_id_all use_clockid", clockid=1))
    rec.mmap(9, code, 0x10000, "//anon")
    rec.mmap(9, 0x1000, 0x1000, dump.write(lab.dir / "jit-9.dump"))
    rec.sample(9, code)
    rec.sample(9, code + 64)
    assert texts(lab, rec, "caller") == [f"call {code + 64:x} <callee>", "ret"]
    assert ": app.js:3" in folded(lab.perfsym("annotate", "caller").stdout)
