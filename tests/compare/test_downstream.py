"""Real tools that run perf or read what it writes, with perfsym in its place.

Each result is held against how the input was built, and against what the tool makes of perf.
FlameGraph's stackcollapse-perf.pl must be on PATH; the rest is installed.
"""
import collections
import json
import re
import shutil
import sysconfig

import pytest

from conftest import PERFSYM
from support import live, profiles
from support.peers import firefox_functions, need_packages, newest_perf, npm_package
from support.perfdata import USER, Event, Recording
from support.programs import PID, compile_program
from support.traces import pt
from support.traces.programs import X86_64, Machine

LLVM = "/usr/lib/llvm-16/bin"
PERFPARSER = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libexec/hotspot-perfparser"

LOOP = """
volatile int sink;
__attribute__((noinline)) void leaf(void) { sink++; sink++; }
int main(void) {
    do leaf();
    while (sink);
}
"""
SAMPLES, ROUNDS = 20, 5
BRANCH_USER_ANY, PREDICTED = 1 | 8, 2

# The profile's stacks, as a collapser folds them.
FOLDED = {"app;main;parse;load": 8, "app;main;parse;hash": 4, "helper;main;store;hash": 3,
          "app;main;parse": 2, "other;main;load;sys_read;copy_page": 2, "other;idle": 1}

# The package has only the bundled page, so this leaves it once the importers are defined.
SPEEDSCOPE = r"""
const fs = require("fs"), [bundle, input] = process.argv.slice(1);
const source = fs.readFileSync(bundle, "utf8"), print = console.log;
const [, load, importers] = source.match(
    new RegExp(`\\((\\w+)\\(\\),(${source.match(/(\w+),\{importFromFileSystemDir/)[1]})\\)`));
const exit = source.indexOf("});", source.indexOf(`var ${load}=`)) + 3;
console.log = () => {};
eval(`${source.slice(0, exit)} ${load}(); return ${importers}; })()`)
    .importProfileGroupFromText("input", fs.readFileSync(input, "utf8")).then(group => {
        const stacks = {};
        for (const profile of group.profiles) {
            const walk = (node, path) => node.children.forEach(child => {
                const name = `${path};${child.frame.name}`;
                if (child.getSelfWeight()) stacks[name] = child.getSelfWeight();
                walk(child, name);
            });
            walk(profile.getGroupedCalltreeRoot(), profile.getName().split(" ")[0]);
        }
        print(JSON.stringify(stacks));
    });
"""


@pytest.fixture(scope="module")
def perfs():
    return {"perfsym": PERFSYM, "installed": shutil.which("perf"), "newest": newest_perf()}


def with_perf(lab, program):
    """The environment in which `perf` is that program."""
    link = lab.dir / "bin/perf"
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(program)
    return {"PATH": f"{link.parent}:{lab.env['PATH']}"}


def result_of(lab, perf, command):
    lab.sh(f"rm -f result; {command}", env=with_perf(lab, perf))
    return (lab.dir / "result").read_text()


def loop_recording(lab, flags, fields="branch_stack"):
    """Each sample is in `leaf`, after ROUNDS turns of the loop."""
    program = compile_program(lab, "app", LOOP, f"-g -Wl,--emit-relocs {flags}")
    if program.arch != "x86_64":
        pytest.skip("the branches are those of x86-64")

    def find(function, pattern):
        text = lab.run("objdump", "--no-show-raw-insn", f"--disassemble={function}", "app").stdout
        return [int(word, 16) for word in re.search(pattern, text).groups()]
    call, leaf, after = find("main", r"(\w+):\tcall +(\w+).*\n *(\w+):")
    again, top = find("main", r"(\w+):\tjne +(\w+)")
    ret, = find("leaf", r"(\w+):\tret")
    body, = find("leaf", r"(\w+):\tmov +%eax")  # llvm-profgen drops a stack in a prologue

    bias = 0 if "-no-pie" in flags else 0x555555554000
    rec = Recording(Event("cycles:u", f"ip tid time period {fields}", type=0, period=1,
                          branch_type=BRANCH_USER_ANY * ("branch_stack" in fields)))
    rec.comm(PID, "app", exec=True)
    code, = program.code
    rec.mmap(PID, bias + code.address, (code.size + 4095) & -4096, program.path, code.offset)
    rec.build_id(program.path, program.build_id)
    turn = [(bias + source, bias + target, PREDICTED)
            for source, target in ((call, leaf), (again, top), (ret, after))]
    for _ in range(SAMPLES):
        rec.sample(PID, bias + leaf, branches=turn * ROUNDS,
                   callchain=[USER, bias + body, bias + after])
    rec.write(lab.dir / "perf.data")


@pytest.mark.parametrize("fields", ["branch_stack", "branch_stack callchain"])
@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
@pytest.mark.parametrize("version", [14, 19])
def test_llvm_profgen(lab, perfs, version, flags, fields):
    need_packages(f"llvm-{version}")
    loop_recording(lab, flags, fields)
    command = f"llvm-profgen-{version} --binary=app --perfdata=perf.data --format=text -o result"
    ours = result_of(lab, PERFSYM, command)
    assert re.search(r"1( @ leaf]|: leaf):[1-9]" if "callchain" in fields else
                     rf"^ [\d.]+: \d+ leaf:{SAMPLES * ROUNDS}$", ours, re.M)
    assert ours == result_of(lab, perfs["newest"], command)


@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
@pytest.mark.parametrize("fields, option, wanted", [
    ("branch_stack", "", rf"1 main \w+ 1 leaf 0 0 {SAMPLES * ROUNDS}"),
    ("branch_stack addr", "", rf"1 main \w+ 1 leaf 0 0 {SAMPLES * ROUNDS}"),
    ("", "-nl", f"1 leaf 0 {SAMPLES}")])
def test_perf2bolt(lab, perfs, flags, fields, option, wanted):
    need_packages("bolt-16")
    loop_recording(lab, flags, fields)
    command = f"{LLVM}/perf2bolt {option} -p perf.data -o result app"
    ours = result_of(lab, PERFSYM, command).splitlines()
    assert any(re.fullmatch(wanted, line) for line in ours)
    assert sorted(ours) == sorted(result_of(lab, perfs["installed"], command).splitlines())


def test_autofdo_reads_what_inject_makes_of_a_trace(lab):
    need_packages("autofdo")
    machine = Machine(X86_64, lab.dir, loops=40)
    recording = pt.recording(machine)
    recording.start(7)
    recording.trace(pt.encode(machine.run(), user_only=True), 7)
    recording.write(lab.dir / "perf.data")
    lab.perfsym("inject", "--itrace=i50il16", "--strip", "-i", "perf.data", "-o", "branches.data",
                "--symfs", lab.dir)
    lab.run("sample_merger", "--binary=app", "--profile=branches.data", "--output_file=result")
    seen = re.findall(r"^(\w+)->(\w+):(\d+)", (lab.dir / "result").read_text(), re.M)
    leaf = machine.images["app"].symbols["leaf"]
    printed = lab.perfsym("script", "-i", "branches.data", "-F", "brstack").stdout
    # It reads a stack only up to where the trace stopped or began, which has the address 0.
    calls = sum(re.split(r"\b0x0/", line)[0].count(f"/{machine.address('leaf'):#x}/")
                for line in printed.splitlines())
    assert calls and sum(int(count) for _, to, count in seen if int(to, 16) == leaf) == calls


WRITERS = {
    "chains": f"{live.RECORD} -g ./app",
    "dwarf": f"{live.RECORD} --call-graph dwarf ./app",
    "switches": f"{live.RECORD} -g --switch-events --sample-cpu -e page-faults ./app",
    "pipe": f"{live.RECORD} -g -o - ./app >perf.data",
    "injected": f"{live.RECORD} -g -o raw ./app; $PERFSYM inject -b -i raw -o perf.data",
    "injected pipe": f"{live.RECORD} -g -o - ./app | $PERFSYM inject -b >perf.data",
    "decompressed": f"{live.RECORD} -g -z -o raw ./app; $PERFSYM inject -i raw -o perf.data",
    "compressed": f"{live.RECORD} -g -z ./app",
}


def recorded(lab, writer):
    """How many samples there are."""
    live.need_recording()
    live.spinner(lab, "app", "burning", "-g")
    lab.sh(WRITERS[writer])
    return len(lab.perfsym("script", "-F", "tid").stdout.split())


@pytest.mark.parametrize("writer", WRITERS)
def test_hotspot(lab, writer):
    need_packages("hotspot")
    count = recorded(lab, writer)
    stats = lab.run(PERFPARSER, "--input", "perf.data", "--print-stats")
    if "zstd decompression support not available" in stats.stderr and writer == "compressed":
        pytest.skip("this hotspot is built without zstd")
    assert f"samples: {count}\n" in stats.stdout and "samples time violations: 0" in stats.stdout
    if "pipe" not in writer:
        (lab.dir / "app").unlink()  # it must find the copy in ~/.debug
    stream = lab.run(PERFPARSER, "--input", "perf.data", text=False).stdout
    assert b"burning" in stream and b"source.c" in stream and b"\4main" in stream


@pytest.mark.parametrize("writer", ["chains", "injected", "decompressed", "pipe", "injected pipe"])
def test_autofdo_reads_recordings(lab, writer):
    need_packages("autofdo")
    recorded(lab, writer)
    lab.run("sample_merger", "--binary=app", "--profile=perf.data", "--output_file=result")
    counts = re.findall(r"^\w+:(\d+)$", (lab.dir / "result").read_text(), re.M)
    leaves = lab.perfsym("script", "-G", "-F", "ip,dso").stdout
    assert sum(map(int, counts)) == leaves.count("/app)") > 0


@pytest.fixture
def scripts(lab, perfs):
    """Gives the text of `script` from each perf. The samples are evenly spaced."""
    options = profiles.usual_profile(profiles.build_program(lab)).write(lab)
    return lambda *more: [lab.run(perf, "script", *options, *more).stdout
                          for perf in (PERFSYM, perfs["newest"])]


@pytest.mark.parametrize("options", [
    "", "--header", "-F +pid", "-F comm,pid,tid,cpu,time,event,ip,sym,dso,trace", "-F+srcline"])
@pytest.mark.parametrize("collapsing", ["", "--all --tid"])
def test_stackcollapse(lab, scripts, options, collapsing):
    lab.need("stackcollapse-perf.pl")
    ours, theirs = (
        lab.run("stackcollapse-perf.pl", *collapsing.split(), input=text.encode()).stdout
        for text in scripts(*options.split()))
    assert ours == theirs
    if collapsing:
        assert re.search(r"^other-\S+20;main;load;sys_read_\[k\];copy_page_\[k\] 2$", ours, re.M)
    else:
        assert sorted(ours.splitlines()) == sorted(f"{stack} {n}" for stack, n in FOLDED.items())


@pytest.mark.parametrize("options", ["", "--header -F +pid"])
def test_speedscope(lab, scripts, options):
    bundle, = npm_package(lab, "speedscope").glob("dist/release/speedscope-*.js")
    imported = []
    for text in scripts(*options.split()):
        (lab.dir / "script.txt").write_text(text)
        imported.append(json.loads(lab.run("node", "-e", SPEEDSCOPE, bundle, "script.txt").stdout))
    assert imported[0] == imported[1]
    # It weighs a sample by the time to its neighbours, so a lone one weighs nothing.
    assert set(imported[0]) >= set(FOLDED) - {"other;idle"}


def test_firefox_profiler(lab, scripts):
    (lab.dir / "script.txt").write_text(scripts("-F", "+pid")[0])
    wanted = collections.Counter()
    for stack, count in FOLDED.items():
        wanted[stack.split(";")[-1]] += count * stack.startswith("app")
    found = firefox_functions(lab, "script.txt")
    assert {name: own for name, (own, _) in found.items() if own} == +wanted
    assert found["main"] == (0, wanted.total())
