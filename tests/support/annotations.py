"""A program to annotate, and readers of what `annotate` and objdump print."""
import re
from functools import cache

from support.programs import compile_program

SOURCE = """\
#include <stdio.h>
volatile long sink;
static inline __attribute__((always_inline)) long twist(long x) {
\treturn x * sink; /* in twist */
}
__attribute__((noinline)) long leaf(long x) {
\treturn x / (sink | 3); /* in leaf */
}
__attribute__((noinline)) void work(void) {
\tfor (long i = 1; i < 99; i++) {
\t\tsink = 12345 / (i | sink); /* the hot line */
\t\tlong got = leaf(i); /* the call */
\t\tsink = twist(got); /* the inlined call */
\t}
\tputs("done");
}
int main(void) { work(); return 0; }
"""


def build(lab, flags="-g", compiler="gcc"):
    return compile_program(lab, "app", SOURCE, flags, compiler)


@cache
def by_objdump(program, function):
    """The function's instructions, by address."""
    listing = program.lab.run("objdump", f"--disassemble={function}", "--no-show-raw-insn",
                              program.path).stdout
    return {int(address, 16): " ".join(text.split())
            for address, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)}


@cache
def offsets_by_line(program, function):
    """For each innermost line, the offsets of its instructions in the function."""
    addresses = list(by_objdump(program, function))
    places = program.lab.run("addr2line", "-e", program.path, *map(hex, addresses)).stdout
    offsets = {}
    for address, line in zip(addresses, re.findall(r":(\d+|\?)", places)):
        offsets.setdefault(int(line.replace("?", "0")), []).append(address - addresses[0])
    return offsets


def return_offset(program, function, callee):
    instructions = list(by_objdump(program, function).items())
    index = next(i for i, (_, text) in enumerate(instructions) if f"<{callee}>" in text)
    return instructions[index + 1][0] - instructions[0][0]


def instructions(text):
    """From --stdio: each instruction's figures and text, by address."""
    rows = re.findall(r"^((?: +[\d.]+)+) : +(\w+): (.*)", text, re.M)
    return {int(address, 16): (" ".join(figures.split()), " ".join(rest.split()))
            for figures, address, rest in rows}


def figures(text):
    """Those that are not zero, in order."""
    return [numbers for numbers, _ in instructions(text).values() if numbers.strip("0. ")]


def folded(text):
    return [" ".join(line.split()) for line in text.splitlines()]
