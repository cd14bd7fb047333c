"""Single-steps a program under qemu-user, and makes a sample of every instruction.

The true stack of each sample comes from watching calls, returns and signals, so it owes nothing to
unwind tables.
"""
import re
import socket
import struct
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from support.jitdump import JitDump
from support.perfdata import Event, Recording

PID = 7
GUEST_BASE = 1 << 36
PAGE = 4096


@dataclass
class Machine:
    qemu: str
    uname: str
    word: str  # as struct has it
    # Positions among GDB's registers. `sampled` has them by the kernel's numbers.
    pc: int
    sp: int
    link: int | None
    sampled: dict
    floats: range = range(0)  # GDB's numbers of those that follow the general ones in a sample


def in_order(positions, first=0):
    return dict(enumerate(positions, first))


MACHINES = {
    "x86_64": Machine("x86_64", "x86_64", "<Q", 16, 7, None,
                      in_order([*range(8), 16, 0, 0, 0]) | in_order(range(8, 16), 16)),
    "i386": Machine("i386", "i686", "<I", 8, 4, None,
                    in_order([0, 3, 1, 2, 6, 7, 5, 4, 8] + [0] * 7)),
    "i386 on x86_64": Machine("i386", "x86_64", "<I", 8, 4, None,
                              in_order([0, 3, 1, 2, 6, 7, 5, 4, 8, 0, 0, 0])
                              | in_order([0] * 8, 16)),
    "arm64": Machine("aarch64 -cpu max,pauth-impdef=on", "aarch64", "<Q", 32, 31, 30,
                     in_order(range(33))),
    "arm": Machine("arm", "armv7l", "<I", 15, 13, 14, in_order(range(16))),
    "arm on arm64": Machine("arm", "aarch64", "<I", 15, 13, 14,
                            in_order([*range(15), *[0] * 15, 14, 13, 15])),
    "s390x": Machine("s390x", "s390x", ">Q", 1, 17, 16,
                     in_order(range(2, 18)) | {32: 0, 33: 1}, floats=range(35, 51)),
    "riscv64": Machine("riscv64", "riscv64", "<Q", 32, 2, 1, in_order([32, *range(1, 32)])),
}


class Debugger:
    """A client of GDB's remote protocol."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        deadline = time.monotonic() + 60
        while self.socket.connect_ex(str(path)):
            assert time.monotonic() < deadline, "qemu does not listen"
            time.sleep(0.005)
        self.ask("qXfer:features:read:target.xml:0,fff")  # or single registers are refused

    def ask(self, command):
        self.socket.sendall(f"+${command}#{sum(command.encode()) % 256:02x}".encode())
        reply = b""
        while reply[-3:-2] != b"#":
            if not (more := self.socket.recv(65536)):
                return "W"
            reply += more
        return reply[reply.index(b"$") + 1:-3].decode()

    def read(self, address, size):
        data = b""
        while len(data) < size:
            at = address + len(data)
            reply = self.ask(f"m{at:x},{min(size - len(data), 2048, PAGE - at % PAGE):x}")
            if len(reply) == 3 or not reply:
                break
            data += bytes.fromhex(reply)
        return data


class Stepper:
    def __init__(self, machine, debugger, symbols):
        self.machine, self.debugger, self.symbols = machine, debugger, symbols
        self.size = struct.calcsize(machine.word)
        self.callers = []  # outermost first: (address, whether a call put it there, stack pointer)
        self.trampoline = None
        self.registers = self.read_registers()

    def unpack(self, data):
        whole = data[:len(data) - len(data) % self.size]
        return [word for word, in struct.iter_unpack(self.machine.word, whole)]

    def read_registers(self):
        return self.unpack(bytes.fromhex(self.debugger.ask("g")))

    @property
    def pc(self):
        return self.registers[self.machine.pc]

    @property
    def sp(self):
        return self.registers[self.machine.sp]

    def return_address(self):
        if self.machine.link is None:
            return self.unpack(self.debugger.read(self.sp, self.size))[0]
        return self.registers[self.machine.link] & ~1

    def instruction_size(self, pc):
        first, second = self.debugger.read(pc, 2)
        if self.machine.qemu == "s390x":
            return (2, 4, 4, 6)[first >> 6]
        if self.machine.qemu == "riscv64":
            return 4 if first & 3 == 3 else 2
        in_thumb = self.machine.qemu == "arm" and self.registers[self.machine.link] & 1
        return 2 if in_thumb and second < 0xe8 else 4

    def has_called(self, pc, sp):
        if self.machine.link is None and self.sp != sp - self.size:
            return False
        after = self.return_address()
        if not 2 <= after - pc <= 7 or self.pc == after and self.machine.qemu == "i386":
            return False
        return self.machine.link is None or self.pc != after == pc + self.instruction_size(pc)

    def enter_handler(self, signal):
        self.registers = self.read_registers()
        self.callers.append((self.pc, False, self.sp))
        breakpoint = f"0,{self.symbols['handler']:x},2"
        self.debugger.ask(f"Z{breakpoint}")
        self.debugger.ask(f"C{signal}")
        self.debugger.ask(f"z{breakpoint}")
        self.registers = self.read_registers()
        self.trampoline = self.return_address(), self.debugger.read(self.return_address(), 16)
        self.callers.append((self.trampoline[0], False, self.sp))

    def step(self):
        pc, sp = self.pc, self.sp
        stop = self.debugger.ask("s")
        if stop[0] in "WX":
            return False
        if stop[1:3] != "05":
            self.enter_handler(stop[1:3])
            return True
        self.registers = self.read_registers()
        if self.trampoline and 0 <= pc - self.trampoline[0] < 16 and self.sp > sp + 128:
            self.callers.pop()
        if self.callers and self.pc == self.callers[-1][0] and self.sp >= self.callers[-1][2]:
            self.callers.pop()
        elif self.has_called(pc, sp):
            self.callers.append((self.return_address(), True, sp))
        return True

    def sample(self, stack_top):
        values = {number: self.registers[at] for number, at in self.machine.sampled.items()}
        for number, register in enumerate(self.machine.floats, 16):
            values[number] = int(self.debugger.ask(f"p{register:x}"), 16)
        truth = [self.pc] + [address - called for address, called, _ in reversed(self.callers)]
        return values, self.debugger.read(self.sp, min(stack_top - self.sp, 16384)), truth


def mapped_files(pid, base, roots):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, _, offset, _, _, *path = line.split()
        start, end = (int(bound, 16) - base for bound in span.split("-"))
        if path and path[0].startswith(roots):
            yield start, end - start, path[0], int(offset, 16)


def function_addresses(lab, program):
    rows = re.findall(r"^([0-9a-f]+) . (\w+)$", lab.run("nm", program).stdout, re.M)
    return {name: int(address, 16) for address, name in rows}


def assemble(lab, machine, samples, files, trampoline):
    mask = sum(1 << number for number in samples[0][0])
    event = Event(fields="ip tid time callchain regs_user stack_user", user_regs=mask,
                  flags="sample_id_all use_clockid", clockid=1)
    recording = Recording(event, order=machine.word[0], arch=machine.uname)
    for start, size, path, offset in files:
        recording.mmap(PID, start, size, path, offset)
    # qemu keeps its signal trampoline in no file, so a jitdump supplies the code.
    if trampoline and not any(0 <= trampoline[0] - start < size for start, size, *_ in files):
        dump = JitDump(PID, machine.word[0])
        dump.load(0, trampoline[0] - 2, b"\0\0" + trampoline[1], "trampoline")
        recording.mmap(PID, PAGE, PAGE, dump.write(lab.dir / f"jit-{PID}.dump"))
    for values, stack, truth in samples:
        recording.sample(PID, truth[0], regs=[values[number] for number in sorted(values)],
                         abi=struct.calcsize(machine.word) // 4, stack=stack)
    return recording


def step_through(lab, name, program, sysroot=None, start="main", stop="finish"):
    """Returns a Recording, and for each sample its true stack as far out as `start`.

    The program is not position-independent, and its signal handler is called `handler`.
    """
    machine = MACHINES[name]
    command = f"qemu-{machine.qemu}".split()
    lab.need(command[0], "nm")
    base = GUEST_BASE * (struct.calcsize(machine.word) == 4)
    command += ["-B", hex(base)] * bool(base) + ["-L", sysroot] * bool(sysroot)
    symbols = function_addresses(lab, program)
    if machine.qemu == "arm":
        symbols = {name: address & ~1 for name, address in symbols.items()}
    with subprocess.Popen([*command, "-g", "./gdb", program], cwd=lab.dir,
                          env={"PATH": lab.env["PATH"]}, stdout=subprocess.DEVNULL) as qemu:
        try:
            debugger = Debugger(lab.dir / "gdb")
            stack_top = Stepper(machine, debugger, symbols).sp + 64
            debugger.ask(f"Z0,{symbols[start]:x},2")
            debugger.ask("c")
            debugger.ask(f"z0,{symbols[start]:x},2")
            stepper, samples = Stepper(machine, debugger, symbols), []
            # `start` may return, or call `stop`.
            ends = symbols[stop], stepper.return_address()
            while stepper.pc not in ends:
                samples.append(stepper.sample(stack_top))
                assert stepper.step(), f"the program ended before {stop}"
            roots = (str(lab.dir), sysroot or str(lab.dir), "/usr/lib32")
            files = list(mapped_files(qemu.pid, base, roots))
        finally:
            qemu.kill()
    recording = assemble(lab, machine, samples, files, stepper.trampoline)
    return recording, [truth for _, _, truth in samples]


def unwound_stacks(lab, recording, *options):
    recording.write(lab.dir / "perf.data")
    text = lab.perfsym("script", "-F", "ip", "--trust-paths", "--no-inline", *options).stdout
    return [[int(word, 16) for word in block.split()] for block in text.split("\n\n")[:-1]]


def judge(stacks, truths):
    """Returns the samples with a false frame, and those that end too early."""
    assert len(stacks) == len(truths)
    pairs = [([hex(a) for a in stack], [hex(a) for a in truth])
             for stack, truth in zip(stacks, truths)]
    wrong = [(stack, truth) for stack, truth in pairs if stack[:len(truth)] != truth[:len(stack)]]
    return wrong, [(stack, truth) for stack, truth in pairs if len(stack) <= len(truth)]
