"""Static flame graphs, and the comparison of two recordings."""
from xml.etree import ElementTree

import pytest

from support import known_stacks
from support.known_stacks import HOSTILE, HOSTILE_SHOWN, KERNEL_OPTIONS
from support.perfdata import KERNEL, Event, Recording
from support.profiles import CHAINS, KERNEL_TEXT

OLD = [("cycles", "app", ["hot", "main"], 2, 10),
       ("cycles", "app", ["cold", "cold", "main"], 8, 10)]
NEW = [("cycles", "app", ["hot.isra.0", "main"], 15, 10),
       ("cycles", "app", ["cold", "main"], 5, 10)]


@pytest.fixture(scope="module")
def studio(module_lab):
    """The new build has another name, other addresses and a clone of `hot`."""
    lab, program = module_lab, known_stacks.build(module_lab)
    known_stacks.record(program, helper_name=HOSTILE).write(lab.dir / "perf.data")
    known_stacks.record(program, OLD).write(lab.dir / "old.data")
    changes = 'void pad(void) {} void hot(void) __asm__("hot.isra.0");'
    rebuilt = known_stacks.build(lab, "app2", changes + known_stacks.SOURCE)
    known_stacks.record(rebuilt, NEW).write(lab.dir / "new.data")
    return lab


def frames(path):
    """Each frame's tooltip, left edge and width."""
    return {group[0].text: (float(group[1].get("x")), float(group[1].get("width")))
            for group in ElementTree.parse(path).findall("{*}g")}


def test_svg(studio):
    studio.perfsym("flamegraph", *KERNEL_OPTIONS, "-o", "graph.svg")
    found = frames(studio.dir / "graph.svg")
    assert found["all (6 samples, 100.00%)"] == (10, 1180)
    assert found[f"{HOSTILE_SHOWN} (1 samples, 60.00%)"] == (10, 708)
    assert found["cold (2 samples, 10.00%)"] == (718, 118)
    assert found["tucked (3 samples, 30.00%)"] == (836, 354)


def test_diff_table_matches_functions_across_builds(studio):
    text = studio.perfsym("diff", "old.data", "new.data").stdout
    assert "new.data, 20 samples, event count 200 (+100.00%)" in text
    assert [line.split() for line in text.splitlines() if line[0] != "#"] == [
        "80.00% 25.00% -55.00% 80.00% 25.00% -55.00% app cold".split(),
        "20.00% 75.00% +55.00% 20.00% 75.00% +55.00% app hot".split(),
        "0.00% 0.00% +0.00% 100.00% 100.00% +0.00% app main".split()]
    assert " hot" not in studio.perfsym("diff", "old.data", "new.data", "--percent-limit=76").stdout


def self_shares(lab, names, stacks):
    """Each stack is the index of its sampled name, and those of its call chain."""
    addresses = [KERNEL_TEXT + 0x100 * (1 + index) for index in range(len(names))]
    (lab.dir / "kallsyms").write_text("".join(
        f"{address:x} T {name}\n" for address, name in
        [(KERNEL_TEXT, "_text"), *zip(addresses, names), (KERNEL_TEXT + 0x10000, "_etext")]))
    rec = Recording(Event(fields=CHAINS))
    rec.mmap(-1, KERNEL_TEXT, 0x10000, "[kernel.kallsyms]_text", KERNEL_TEXT, mode="kernel",
             version=1)
    for sampled, chain in stacks:
        rec.sample(10, addresses[sampled] + 8, mode="kernel",
                   callchain=[KERNEL, *(addresses[index] + 8 for index in chain)])
    rec.write(lab.dir / "perf.data")
    text = lab.perfsym("diff", "--kallsyms=kallsyms", "perf.data", "perf.data").stdout
    return {line.split()[-1]: line.split()[0] for line in text.splitlines() if line[0] != "#"}


def test_diff_strips_only_whole_suffixes(lab):
    real = ["main.coldStart", "main.coldPath", "main.part.String", "main.part", "main.func1.2"]
    clones = ["f.cold", "f.cold.1", "f.constprop.0.isra.0.cold", "f.llvm.123", "f.part.3.4567"]
    assert self_shares(lab, real + clones, [(index, [index]) for index in range(10)]) == {
        "f": "50.00%", **dict.fromkeys(real, "10.00%")}


def test_diff_gives_self_to_the_sampled_function(lab):
    assert self_shares(lab, ["sampled", "caller"], [(0, [1])]) == {
        "sampled": "100.00%", "caller": "0.00%"}


def test_absolute_diff_blames_only_what_changed(studio):
    """`hot` became four times faster, which raises the share of `cold` from 20% to 52%."""
    program = known_stacks.build(studio)
    for name, hot, cold in (("slow.data", 400, 100), ("fast.data", 100, 108)):
        known_stacks.record(program, [("cycles", "app", ["hot", "main"], hot, 10),
                                      ("cycles", "app", ["cold", "main"], cold, 10)]
                            ).write(studio.dir / name)
    text = studio.perfsym("diff", "--absolute", "slow.data", "fast.data").stdout
    assert [line.split() for line in text.splitlines() if line[0] != "#"] == [
        "4000 1000 -3000 4000 1000 -3000 app hot".split(),
        "1000 1080 +80~ 1000 1080 +80~ app cold".split(),
        "0 0 +0~ 5000 2080 -2920 app main".split()]


def test_differential_svg(studio):
    studio.perfsym("diff", "--no-inline", "old.data", "new.data", "-o", "diff.svg")
    assert frames(studio.dir / "diff.svg")["hot (15 samples, 75.00%; +55.00%)"] == (305, 885)
    studio.perfsym("diff", "--no-inline", "--absolute", "old.data", "new.data", "-o", "diff.svg")
    assert "hot (15 samples, 75.00%; +65.00%)" in frames(studio.dir / "diff.svg")


def test_diff_needs_an_event_in_common(studio):
    done = studio.perfsym("diff", "old.data", "perf.data", "-e", "faults", check=False)
    assert done.returncode != 0 and "do not both have samples of faults" in done.stderr
