"""A small profile whose every figure is known, for the views that add stacks up."""
from support.perfdata import KERNEL, USER, Event, Recording
from support.programs import PID, compile_program

SOURCE = """
volatile int sink;
static inline __attribute__((always_inline)) void tucked(void)
{ __asm__(".globl spot\\nspot: nop"); }
__attribute__((noinline)) void hot(void) { tucked(); sink++; }
__attribute__((noinline)) void cold(void) { sink--; }
int main(void) { hot(); cold(); return sink; }
"""
TUCKED_LINE = 4
TEXT = 0xffffffff81000000
KERNEL_OPTIONS = ("--kallsyms", "kallsyms")
HOSTILE = b'</script><b>"a;b\\\n\x1b[2J\xff&'
HOSTILE_SHOWN = '</script><b>"a;b\\\\x0a\\x1b[2J\\xff&'

# Leaf first: the event, thread, functions, samples and period of each.
STACKS = [
    ("cycles", "app", ["tucked", "hot", "main"], 3, 100),
    ("cycles", "app", ["cold", "cold", "main"], 2, 50),
    ("cycles", "helper", ["do_read", "cold", "[unknown]"], 1, 600),
    ("faults", "app", ["main"], 4, 1),
]
TOTALS = {"cycles": (6, 1000), "faults": (4, 4)}


def build(lab, name="app", source=SOURCE):
    (lab.dir / "kallsyms").write_text(
        f"{TEXT:x} T _text\n{TEXT + 0x100:x} T do_read\n{TEXT + 0x200:x} T _etext\n")
    return compile_program(lab, name, source, "-g")


def record(program, stacks=STACKS, helper_name="helper"):
    events = {name: Event(name, "identifier ip tid time period callchain", type=0, config=number)
              for number, name in enumerate(TOTALS)}
    rec = Recording(*events.values())
    rec.mmap(-1, TEXT, 0x1000, "[kernel.kallsyms]_text", offset=TEXT, mode="kernel")
    rec.comm(PID, "app")
    rec.comm(PID, helper_name, tid=PID + 1)
    program.add_to(rec, [])
    symbols = program.symbols()

    def address(name):
        if name == "[unknown]":
            return 0x1234
        start = symbols["spot"].start if name == "tucked" else symbols[name].start + 1
        return program.run_time_address(start)

    for event, thread, names, samples, period in stacks:
        kernel = [KERNEL, TEXT + 0x110] * (names[0] == "do_read")
        user = [name for name in names
                if name != "do_read" and (name, names[0]) != ("hot", "tucked")]
        chain = [*kernel, USER, *map(address, user)]
        for _ in range(samples):
            rec.sample(PID, chain[1], tid=PID + (thread != "app"), event=events[event],
                       mode="kernel" if kernel else "user", callchain=chain, period=period)
    return rec
