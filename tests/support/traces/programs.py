"""Small programs for every CPU mode, and an interpreter that says exactly what they execute.

Instructions are separated by semicolons. One that changes the mode names where it goes:
`-> MODE FUNCTION` comes back with the next exception return, and `=> MODE FUNCTION` does not.
"""
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

A64 = {
    "app": {
        "_start": "mov x19, #{loops}; 1: bl work; sub x19, x19, #1; cbnz x19, 1b; "
                  "adr x9, leaf; blr x9; nop; b finish",
        "work": "nop; bl leaf; mov x8, #64; svc #0 -> kernel k_entry; nop; ret",
        "leaf": "ldr x0, [sp]; nop; str x0, [sp]; ret",
        "finish": "nop; b end",
        "run_guest": "nop; svc #0 -> kernel k_run_guest; nop; b end",
        "in_guest": "ldr x0, [sp]; bl leaf; svc #0 => guest_kernel g_entry",
        "ask_hypervisor": "nop; svc #0 -> kernel k_ask; nop; b end",
        "dispatch": "adr x9, 1f; br x9; 1: nop; b end",
        "end": "udf #0",
    },
    "vmlinux": {
        "k_entry": "nop; bl k_syscall; b k_return",
        "k_irq_entry": "nop; bl k_irq; b k_return",
        "k_syscall": "mov x10, #2; 1: bl k_copy; sub x10, x10, #1; cbnz x10, 1b; ret",
        "k_copy": "ldr x0, [sp]; str x0, [sp]; ret",
        "k_irq": "nop; nop; ret",
        "k_return": "nop; eret",
        "k_run_guest": "nop; nop; eret => guest_kernel g_main",
        "k_guest_exit": "nop; b k_return",
        "k_ask": "nop; hvc #0 -> hypervisor h_entry; nop; b k_return",
    },
    "guest-vmlinux": {
        "g_main": "mov x11, #2; 1: bl g_work; sub x11, x11, #1; cbnz x11, 1b; "
                  "eret => guest_user in_guest",
        "g_work": "nop; nop; ret",
        "g_entry": "nop; bl g_work; hvc #0 => kernel k_guest_exit; nop",
    },
    "hypervisor": {"h_entry": "ldr x0, [sp]; nop; eret"},
}

X86 = {
    "app": {
        "_start": "mov ${loops}, %ebx; 1: call work; dec %ebx; jne 1b; "
                  "lea leaf(%rip), %r9; call *%r9; nop; jmp finish",
        "work": "nop; call leaf; mov $1, %eax; syscall -> kernel k_entry; nop; ret",
        "leaf": "nop; nop; nop; ret",
        "finish": "nop; jmp end",
        "run_guest": "nop; syscall -> kernel k_run_guest; nop; jmp end",
        "in_guest": "nop; call leaf; syscall => guest_kernel g_entry",
        "dispatch": "mov $5, %ebx; 1: lea 2f(%rip), %r9; jmp *%r9; 2: dec %ebx; jne 1b; jmp end",
        "spin": "jmp spin",
        "end": "ud2",
    },
    "vmlinux": {
        "k_entry": "nop; call k_syscall; jmp k_return",
        "k_irq_entry": "nop; call k_irq; iretq",
        "k_syscall": "mov $2, %edx; 1: call k_copy; dec %edx; jne 1b; ret",
        "k_copy": "nop; nop; ret",
        "k_irq": "nop; nop; ret",
        "k_return": "nop; sysretq",
        "k_run_guest": "nop; nop; vmlaunch => guest_kernel g_main",
        "k_guest_exit": "nop; jmp k_return",
    },
    "guest-vmlinux": {
        "g_main": "mov $2, %esi; 1: call g_work; dec %esi; jne 1b; sysretq => guest_user in_guest",
        "g_work": "nop; nop; ret",
        "g_entry": "nop; call g_work; vmcall => kernel k_guest_exit; nop",
    },
}

THUMB = {
    "app": {
        "_start": "movs r4, #{loops}; 1: bl work; subs r4, #1; bne 1b; nop.w; b end",
        "work": "nop; nop.w; nop; bl leaf; nop; bx lr",
        "leaf": "nop.w; nop; bx lr",
        "end": "udf #0",
    },
}


@dataclass(frozen=True)
class Arch:
    name: str
    tools: str
    programs: dict
    user_base: int
    kernel_base: int
    preamble: str = ""


ARM64 = Arch("aarch64", "aarch64-linux-gnu-", A64, 0xaaaab0000000, 0xffff800008000000)
X86_64 = Arch("x86_64", "x86_64-linux-gnu-", X86, 0x555555550000, 0xffffffff81000000)
ARM = Arch("armv7l", "arm-linux-gnueabihf-", THUMB, 0x400000, 0xc0008000,
           ".syntax unified\n.arch armv7-a\n.thumb\n")
HYPERVISOR_BASE = 0x800000100000

# The guest has the host's addresses, in both modes, so that a wrong mode gives a wrong name.
IMAGE_OF_MODE = {"user": "app", "kernel": "vmlinux", "hypervisor": "hypervisor",
                 "guest_kernel": "guest-vmlinux", "guest_user": "app"}


@dataclass(frozen=True)
class Instruction:
    code: bytes
    operation: str
    operands: str
    function: str
    transfer: tuple  # the arrow, the mode and the function, if it changes the mode


@dataclass(frozen=True)
class Step:
    """`kind` is None, cond, jump, ijump, call, icall, ret, syscall, sysret, vmexit or irq."""
    mode: str
    address: int
    code: bytes
    operation: str
    function: str
    kind: str
    taken: bool
    to_mode: str
    to: int

    @property
    def retires(self):
        return self.kind not in ("irq", "vmexit")


def tool(arch, name, *arguments):
    return subprocess.run([arch.tools + name, *map(str, arguments)], check=True,
                          capture_output=True, text=True).stdout


class Image:
    def __init__(self, arch, folder, name, loops):
        self.path = Path(folder) / name
        self.symbols, self.instructions = {}, {}
        lines = {function: [line.strip() for line in body.format(loops=loops).split(";")]
                 for function, body in arch.programs[name].items()}
        self._link(arch, lines)
        self._disassemble(arch, lines)
        note = re.search(r"Build ID: (\w+)", tool(arch, "readelf", "-n", self.path))
        self.build_id = bytes.fromhex(note[1])

    def _link(self, arch, lines):
        source = [arch.preamble, ".text", ".globl _start, _text, _stext, _etext"]
        if self.path.name == "app":
            options = ["-pie", "--no-dynamic-linker", "-z", "norelro"]
        else:
            base = HYPERVISOR_BASE if self.path.name == "hypervisor" else arch.kernel_base
            script = self.path.with_suffix(".lds")
            script.write_text("SECTIONS { . = %#x; .text : { *(.text) } "
                              ".notes : { *(.note.*) } }" % base)
            options = ["-T", script, "-e", "_text"]
            source.append("_text:\n_stext: nop")
        for function, body in lines.items():
            source += [".balign 16", f".type {function}, %function", f"{function}:",
                       *(re.split(r" [-=]> ", line)[0] for line in body),
                       f".size {function}, . - {function}"]
        source.append(".balign 16\n_etext: nop\n")
        assembly, compiled = self.path.with_suffix(".s"), self.path.with_suffix(".o")
        assembly.write_text("\n".join(source))
        tool(arch, "as", "-o", compiled, assembly)
        tool(arch, "ld", "--build-id=sha1", "-z", "max-page-size=4096", "-o", self.path, compiled,
             *options)

    def _disassemble(self, arch, lines):
        for text in tool(arch, "objdump", "-dw", self.path).splitlines():
            if label := re.match(r"(\w+) <(\w+)>:", text):
                function, body = label[2], iter(lines.get(label[2], ()))
                self.symbols[function] = int(label[1], 16)
            elif listed := re.match(r"\s*(\w+):\t([0-9a-f ]+)\t(\S+)\s*(.*)", text):
                code = b"".join(bytes.fromhex(word)[::-1] for word in listed[2].split())
                transfer = re.search(r" ([-=]>) (\w+) (\w+)", next(body, ""))
                self.instructions[int(listed[1], 16)] = Instruction(
                    code, listed[3].split(".")[0], listed[4], function,
                    transfer and transfer.groups())


class Machine:
    """Builds one architecture's programs in a folder: app, vmlinux and the others."""

    def __init__(self, arch, folder, loops=3):
        self.arch, self.folder = arch, Path(folder)
        self.images = {name: Image(arch, folder, name, loops) for name in arch.programs}

    def address(self, function, mode="user"):
        return Run(self, 0).locate(mode, function)[1]

    def run(self, start="_start", irq_at=None, slide=0):
        """The steps from a function of the app to its `end`, with an interrupt at step `irq_at`."""
        return Run(self, slide).execute(start, irq_at)


class Run:
    def __init__(self, machine, slide):
        self.images = machine.images
        self.bias = dict.fromkeys(IMAGE_OF_MODE, 0) | {
            "user": machine.arch.user_base, "guest_user": machine.arch.user_base, "kernel": slide}
        self.registers, self.counter = {}, 0
        self.calls, self.exceptions = [], []

    def locate(self, mode, function):
        return mode, self.images[IMAGE_OF_MODE[mode]].symbols[function] + self.bias[mode]

    def execute(self, start, irq_at):
        steps, (mode, address) = [], self.locate("user", start)
        while (mode, address) != self.locate("user", "end"):
            this = self.images[IMAGE_OF_MODE[mode]].instructions[address - self.bias[mode]]
            following = mode, address + len(this.code)
            if len(steps) == irq_at:
                self.exceptions.append((mode, address))
                kind, to = "irq", self.locate("kernel", "k_irq_entry")
            elif this.transfer:
                kind, to = self._transfer(this, following)
            else:
                kind, to = self._interpret(this, following)
            steps.append(Step(mode, address, this.code, this.operation, this.function, kind,
                              bool(to), *(to or following)))
            mode, address = to or following
        return steps

    def _transfer(self, this, following):
        arrow, mode, function = this.transfer
        if arrow == "->":
            self.exceptions.append(following)
        kinds = {"svc": "syscall", "hvc": "syscall", "syscall": "syscall", "vmcall": "vmexit"}
        return kinds.get(this.operation, "sysret"), self.locate(mode, function)

    def _interpret(self, this, following):
        operation, mode = this.operation, following[0]
        named = re.search(r"(\w+) <", this.operands)
        target = named and (mode, int(named[1], 16) + self.bias[mode])
        register = (re.findall(r"\b[xr]\d+|%(?!rip)\w+", this.operands) or [None])[0]
        if operation in ("mov", "movs"):
            self.registers[register] = int(re.search(r"[#$](\w+)", this.operands)[1], 0)
        elif operation in ("sub", "subs", "dec"):
            self.registers[register] = self.counter = self.registers[register] - 1
        elif operation in ("adr", "lea"):
            self.registers[register] = target
        elif operation in ("cbnz", "bne", "jne"):
            return "cond", target if self.counter else None
        elif operation in ("b", "br", "jmp"):
            return ("jump", target) if target else ("ijump", self.registers[register])
        elif operation in ("bl", "blr", "call"):
            self.calls.append(following)
            return ("call", target) if target else ("icall", self.registers[register])
        elif operation in ("ret", "bx"):
            return "ret", self.calls.pop()
        elif operation in ("eret", "sysretq", "iretq"):
            return "sysret", self.exceptions.pop()
        return None, None


def instructions(steps, *modes):
    """The lines of `script --itrace=i1i -F ip,sym`, in these modes or in all."""
    return [f"{step.address:x} {step.function}" for step in steps
            if step.retires and step.mode in (modes or IMAGE_OF_MODE)]


def branches(steps):
    """The lines of `script --itrace=b -F ip,addr`, but for where the trace begins and ends."""
    return [f"{step.address:x} => {step.to:x}" for step in steps if step.taken]


def moved(steps, distance):
    """The same run of an app that is mapped elsewhere."""
    return [replace(step, address=step.address + distance * (step.mode == "user"),
                    to=step.to + distance * (step.to_mode == "user")) for step in steps]
