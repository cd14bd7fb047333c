"""Names that depend on a frame's place in its stack: return addresses, and folded functions."""
import re

import pytest

from support.kernel import CORE, TEXT, KernelRecording, kallsyms, save
from support.perfdata import KERNEL, USER
from support.programs import PID, Program, compile_program


def function(name, body):
    return f".globl {name}; .type {name}, @function; {name}: {body}; .size {name}, . - {name}\n"


def stacks(lab, rec, *options):
    """Each as "leaf < caller", and what was said."""
    rec.write(lab.dir / "perf.data")
    done = lab.perfsym("script", "-F", "ip,sym", *options)
    return [" < ".join(re.findall(r"^\t *\w+ (.*)", block, re.M))
            for block in done.stdout.strip("\n").split("\n\n")], done.stderr


def chains_in(app, *chains):
    rec = app.recording([])
    for chain in chains:
        addresses = [app.run_time_address(address) for address in chain]
        rec.sample(PID, addresses[0], callchain=[USER, *addresses])
    return rec


def ending_with_calls(call):
    return (function("serve", "nop; nop; nop; nop; nop; nop; nop; nop")
            + function("caller", f"nop; {call} .Lserve") + function("never_called", "nop; ret")
            + function("trampoline", "nop") + function("last", f"{call} .Lserve") + "nop; nop\n"
            ).replace("serve:", "serve: .Lserve:")


def link(lab, target, source, flags="-shared"):
    lab.need(f"{target}-as")
    (lab.dir / "app.s").write_text(source)
    lab.sh(f"{target}-as app.s -o app.o; {target}-ld --build-id {flags} app.o -o app")
    return Program(lab, "app")


MACHINES = [("x86_64-linux-gnu", "call"), ("aarch64-linux-gnu", "bl")]


@pytest.mark.parametrize("options", [[], ["--no-inline"]])
@pytest.mark.parametrize("target, call", MACHINES)
def test_a_call_that_ends_its_function(lab, target, call, options):
    app = link(lab, target, ending_with_calls(call))
    at = app.symbols()
    rec = chains_in(app, [at["serve"].start, at["caller"].stop, at["last"].stop],
                    [at["never_called"].start, at["trampoline"].start])
    assert at["caller"].stop == at["never_called"].start
    assert stacks(lab, rec, *options)[0] == ["serve < caller < last", "never_called < trampoline"]
    assert f"{app.run_time_address(at['caller'].stop):x} caller+{len(at['caller']):#x}" \
        in lab.script(rec, "-F", "ip,sym,symoff")


def kernel_chains(rec, *chains):
    for chain in chains:
        rec.sample(1, chain[0], mode="kernel", callchain=[KERNEL, *chain])
    return rec


@pytest.mark.parametrize("target, call", MACHINES)
def test_kernel_code_tells_a_return_from_an_interruption(lab, target, call):
    app = link(lab, target, "_text:" + ending_with_calls(call)
               + ".data; .type table, @object; table: .skip 16; .size table, 16",
               f"-e 0 -Ttext={TEXT:#x}")
    at = app.symbols()
    rec = KernelRecording(length=1 << 20, build_id=app.build_id, fields="ip tid time callchain",
                          arch=app.arch)
    kernel_chains(rec, [at["serve"][4], at["caller"].stop, at["table"][8]],
                  [at["trampoline"].start, at["caller"].stop])
    assert stacks(lab, rec, "-k", "app")[0] == [
        "serve < caller < [unknown]", "trampoline < never_called"]


def test_kernel_data_names_no_frame(lab):
    save(lab.dir / "kallsyms", kallsyms(core=[*CORE, (0x2000, "D", "init_stack"),
                                              (0x3000, "B", "_end")]))
    rec = kernel_chains(KernelRecording(length=0x3000, fields="ip tid time callchain"),
                        [TEXT + 0x210, TEXT + 0x2010, TEXT + 0x100])
    found, said = stacks(lab, rec, "--kallsyms", "kallsyms")
    assert found == ["read_zero < [unknown] < schedule"] and "holds no code" in said


FOLDED = """volatile int sink;
#define INLINE static inline __attribute__((always_inline))
INLINE void only_in_one(void) { sink++; }
INLINE void only_in_another(void) { sink++; }
__attribute__((noinline)) void one(void) { only_in_one(); }
__attribute__((noinline)) void another(void) { only_in_another(); }
void (*volatile pointer)(void) = another;
int main(void) { one(); another(); pointer(); return sink; }"""


def folded(lab, compiler, flags):
    """A recording with one sample under each of main's calls."""
    lab.need(f"ld.{re.search('-fuse-ld=([a-z]+)', flags)[1]}")
    app = compile_program(lab, "app", FOLDED, f"-O2 -ffunction-sections -Wl,--icf=all {flags}",
                          compiler, "cc" if "++" in compiler else "c")
    listing = lab.run("objdump", "--disassemble=main", "--no-show-raw-insn", "app").stdout
    if app.arch != "x86_64":
        pytest.skip("the test reads x86-64 code")
    returns = [int(address, 16) for address in re.findall(r"\tcall.*\n +(\w+):", listing)]
    start, = {span.start for name, span in app.symbols().items()
              if re.match(r"(_Z\d)?(one|another)", name)}
    return chains_in(app, *([start, address] for address in returns))


ONE, ANOTHER = "only_in_one (inlined) < one < main", "only_in_another (inlined) < another < main"


@pytest.mark.parametrize("compiler, flags", [
    ("clang", "-g -fuse-ld=lld"), ("clang++", "-gdwarf-4 -fuse-ld=lld"),
    ("gcc", "-g -fno-ipa-icf -fuse-ld=gold"), ("g++", "-g -fno-ipa-icf -fuse-ld=mold")])
def test_the_call_site_chooses_among_folded_functions(lab, compiler, flags):
    rec = folded(lab, compiler, flags)
    (first, second, indirect), said = stacks(lab, rec)
    assert first in (ONE, "one < main") and second in (ANOTHER, "another < main")
    assert indirect in (ONE, ANOTHER)
    assert "app: 1 samples (33.3%) have ambiguous names" in said
    rows = lab.perfsym("report", "-q", "--no-children", "-g", "none", "--no-inline",
                       "-F", "sample,sym").stdout.split()
    assert (rows[0], rows[3], {rows[2], rows[5]}) == ("2", "1", {"one", "another"})


@pytest.mark.parametrize("compiler", ["clang", "clang++"])
def test_folded_functions_without_dwarf_are_ambiguous(lab, compiler):
    _, said = stacks(lab, folded(lab, compiler, "-fuse-ld=lld"))
    assert "3 samples (100.0%) have ambiguous" in said


@pytest.mark.parametrize("flags, alias", [("-g", "unrelated"), ("", "work_alias")])
def test_aliases_are_not_ambiguous(lab, flags, alias):
    app = compile_program(lab, "app", f"""void work(void) {{}}
        void {alias}(void) __attribute__((alias("work"))); int main(void) {{}}""", flags)
    found, said = stacks(lab, chains_in(app, [app.symbols()["work"].start]))
    assert found == [alias] and "ambiguous" not in said
