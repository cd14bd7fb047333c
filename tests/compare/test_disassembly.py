"""Every instruction of some large libraries, as perfsym and as objdump read it."""
import re
from bisect import bisect
from collections import namedtuple

import pytest

from support.peers import need_packages
from support.perfdata import Event, Recording
from support.programs import PID, Program

ANY_BRANCH = 8
Row = namedtuple("Row", "size theirs our_size ours")

# objdump folds the last operand of these into the mnemonic.
X86_FOLDED = re.compile(r"v?p?cmp(?!xchg|s[bwlq]$|[bwlq]?$)|v?pclmul|vpcom")
X86_SPELLINGS = [
    (r" *#.*| <.*", ""),
    (r"^(cs|ds|data16|addr32|rex\.?\w*|fwait| )+ |^repz (?=ret)", ""),  # prefixes without effect
    (r"^(j\w+),p[tn]", r"\1"),
    (r"\b0x0\(", "("),
    (r",%[er]iz,1", ""),
    (r"^xchg +%ax,%ax", "nop"),
    (r"%st\((\d)\)", r"%st\1"),
    (r"%st\b", "%st0"),
    (r"^((?:sh[lr]|sar|r[oc][lr])[bwlq]?) +\$0x1,", r"\1 "),
    (r"^(rep\w* +)?(stos|lods|scas|movs|cmps)[bwlq]?( +.*%[de]s:.*)?$", r"\1\2"),
    (r"^(sha256rnds2|blendvp[sd]|pblendvb) +%xmm0,(?=.*,)", r"\1 "),
    (r"^(vcvt\w*2(?:ps|dq))[xy] ", r"\1 "),
    (r"^mov +%e(..),(%.s)$", r"mov %\1,\2"),
    (r"\(%dx\)", "%dx"),
    (r"\s+", " "),
]
ARM64_ALIASES = {"b.cs": "b.hs", "b.cc": "b.lo", "uxtl": "ushll", "sxtl": "sshll"}


def by_objdump(lab, tools, path):
    listing = lab.run(f"{tools}objdump", "-d", "-j", ".text", "--insn-width=16", path).stdout
    return [(int(address, 16), len(code.replace(" ", "")) // 2, text.replace("\t", " ").strip())
            for address, code, text in re.findall(r"^ *(\w+):\t([^\t\n]*)\t(.*)", listing, re.M)]


def by_perfsym(lab, program, addresses):
    """Asks for the code of one branch at each address, which shows targets as numbers too."""
    rec = Recording(Event(fields="ip tid branch_stack", branch_type=ANY_BRANCH), arch=program.arch)
    program.add_to(rec, [])
    shift = program.run_time_address(addresses[0]) - addresses[0]
    for address in addresses:
        rec.sample(PID, address + shift, branches=[(address + shift, 0)])
    rec.write(lab.dir / "perf.data")
    listing = lab.perfsym("script", "-F", "brstackinsnlen,brstackdisasm").stdout
    listing = re.sub(r"(?:\S+ \[0x(\w+)\]|(?<= )0x(1\w{7})(?=\s))",
                     lambda found: f"{int(found[1] or found[2], 16) - shift:x}", listing)
    return {int(address, 16) - shift: (int(size), text) for address, text, size
            in re.findall(r"^\t(\w{16})\t(.*?) *\tilen: (\d+)", listing, re.M)}


def read_both(lab, tools, path):
    """Only within functions, as hand-written code keeps tables between them."""
    frames = lab.run("readelf", "--debug-dump=frames,no-follow-links", path).stdout
    functions = sorted((int(start, 16), int(end, 16))
                       for start, end in re.findall(r"pc=(\w+)\.\.(\w+)", frames))
    has_few_frames = tools.startswith(("arm-", "riscv"))
    theirs = [row for row in by_objdump(lab, tools, path)
              if has_few_frames or row[0] < functions[bisect(functions, (row[0] + 1,)) - 1][1]]
    ours = by_perfsym(lab, Program(lab, path), [address for address, _, _ in theirs])
    assert len(theirs) > 100000
    return [Row(size, text, *ours.get(address, (0, "(bad)"))) for address, size, text in theirs
            if not re.search(r"\(bad\)|^\.(byte|inst|word|long|short)|UNDEFINED", text)]


def x86_spelling(text):
    for pattern, replacement in X86_SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def same_x86(theirs, ours):
    if theirs.replace(" ", "") == ours.replace(" ", ""):
        return True
    theirs, ours = x86_spelling(theirs), x86_spelling(ours)
    if X86_FOLDED.match(theirs) and X86_FOLDED.match(ours):
        return re.sub(r"^\S+ (\$\w+,)?", "", theirs) == re.sub(r"^\S+ (\$\w+,)?", "", ours)
    return theirs == ours


@pytest.mark.parametrize("package, path", [
    ("libc6", "/lib/x86_64-linux-gnu/libc.so.6"),
    ("libssl-dev", "/usr/lib/x86_64-linux-gnu/libcrypto.so"),
    ("libc6", "/lib/x86_64-linux-gnu/libm.so.6"),
    ("libc6-i386", "/lib32/libc.so.6"),
])
def test_x86_has_objdumps_text(lab, package, path):
    need_packages(package)
    rows = read_both(lab, "", path)
    wrong = [row for row in rows if row.ours != "fwait"  # objdump joins it to the next
             and (row.size != row.our_size or not same_x86(row.theirs, row.ours))]
    assert not wrong[:20]
    assert "32" in path or "libm" in path or any("%zmm" in row.ours for row in rows)


def same_target(row):
    target = re.fullmatch(r"[^#@]*[ ,](\w+) <.*", row.theirs.split("//")[0])
    return not target or row.ours.startswith("adrp") or target[1] == row.ours.split()[-1]


def read_libc(lab, arch, triple):
    need_packages(f"libc6-{arch}-cross", f"binutils-{triple}")
    return read_both(lab, triple + "-", f"/usr/{triple}/lib/libc.so.6")


def same_mnemonic(row):
    theirs, ours = row.theirs.split()[0], row.ours.split()[0]
    return ours in (theirs, ARM64_ALIASES.get(theirs))


def test_arm64_has_objdumps_mnemonics_and_targets(lab):
    rows = read_libc(lab, "arm64", "aarch64-linux-gnu")
    assert not [row for row in rows if not same_mnemonic(row) or not same_target(row)][:20]


# LLVM 14 refuses a risbg with a reserved bit set. In a stripped Arm library, both tools take
# constants for code, and make different nonsense of them.
@pytest.mark.parametrize("arch, triple, tolerance", [
    ("riscv64", "riscv64-linux-gnu", 0), ("s390x", "s390x-linux-gnu", 0.0001),
    ("armhf", "arm-linux-gnueabihf", 0.005)])
def test_others_have_objdumps_sizes_and_targets(lab, arch, triple, tolerance):
    rows = read_libc(lab, arch, triple)
    wrong = [row for row in rows if row.size != row.our_size or not same_target(row)]
    assert len(wrong) <= tolerance * len(rows), wrong[:20]
