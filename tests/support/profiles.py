"""Recordings of a small program whose stacks are given by name.

    profile = Profile(program)
    profile.add("main parse read", 3)    # three samples in read, called by parse, called by main
"""
from support.perfdata import KERNEL, USER, Event, Recording
from support.programs import compile_program

FUNCTIONS = "main parse load store hash walk idle".split()
SOURCE = "volatile int sink;\n" + "".join(
    f"int {name}(void) {{\n\tsink = {number}; /* in {name} */\n\treturn sink;\n}}\n"
    for number, name in enumerate(FUNCTIONS))
KERNEL_TEXT = 0xffffffff81000000
KERNEL_FUNCTIONS = {"sys_read": KERNEL_TEXT + 0x100, "copy_page": KERNEL_TEXT + 0x200}
CHAINS = "identifier ip tid time cpu period callchain"


def build_program(lab, source=SOURCE, flags="-g -O0"):
    return compile_program(lab, "app", source, flags)


class Profile:
    """Process 10 is `app`, with a thread 11 named `helper`. Process 20 is `other`."""

    def __init__(self, program, *events):
        self.program = program
        self.symbols = program.symbols()
        self.recording = Recording(*events or [Event(fields=CHAINS)], arch=program.arch)
        self.recording.mmap(-1, KERNEL_TEXT, 0x1000, "[kernel.kallsyms]_text", KERNEL_TEXT,
                            mode="kernel", version=1)
        for pid, name in ((10, "app"), (20, "other")):
            self.recording.comm(pid, name)
            for segment in program.code:
                self.recording.mmap(pid, program.run_time_address(segment.address), segment.size,
                                    program.path, segment.offset, build_id=program.build_id)
        self.recording.fork(10, 10, tid=11)
        self.recording.comm(10, "helper", tid=11)

    def address(self, frame):
        """Of `function`, `function+OFFSET` or `0xADDRESS`."""
        name, _, offset = frame.partition("+")
        if name.startswith("0x"):
            return int(name, 16)
        if name in KERNEL_FUNCTIONS:
            return KERNEL_FUNCTIONS[name] + 8
        return self.program.run_time_address(self.symbols[name].start + int(offset or 5))

    def add(self, stack, count=1, pid=10, period=1, **fields):
        addresses = [self.address(frame) for frame in reversed(stack.split())]
        kernel = [address for address in addresses if address >= KERNEL_TEXT]
        user = addresses[len(kernel):]
        chain = [KERNEL, *kernel] * bool(kernel) + [USER, *user] * bool(user)
        fields.setdefault("mode", "kernel" if kernel else "user")
        for _ in range(count):
            self.recording.sample(pid, addresses[0], callchain=chain, period=period, **fields)
        return self

    def write(self, lab):
        """Returns the options that read it."""
        self.recording.write(lab.dir / "perf.data")
        (lab.dir / "kallsyms").write_text(
            f"{KERNEL_TEXT:x} T _text\n"
            + "".join(f"{address:x} T {name}\n" for name, address in KERNEL_FUNCTIONS.items())
            + f"{KERNEL_TEXT + 0x1000:x} T _etext\n")
        return ["-i", "perf.data", "--kallsyms", "kallsyms"]

    def report(self, lab, options="", **how):
        return lab.perfsym("report", *self.write(lab), *options.split(), **how).stdout

    def rows(self, lab, options=""):
        """The lines that are no comments, with runs of spaces folded."""
        return [" ".join(line.split()) for line in self.report(lab, options).splitlines()
                if line.strip() and not line.startswith("#")]


def usual_profile(program):
    """Twenty samples, so that each is 5%."""
    return (Profile(program).add("main parse load", 8).add("main parse hash", 4)
            .add("main store hash", 3, tid=11, cpu=1).add("main parse", 2)
            .add("main load sys_read copy_page", 2, pid=20).add("idle", 1, pid=20))
