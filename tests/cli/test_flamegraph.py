"""Flame graphs, and the comparison of two recordings."""
from xml.etree import ElementTree

import pytest

from support import known_stacks
from support.browser import drive
from support.known_stacks import HOSTILE, HOSTILE_SHOWN, KERNEL_OPTIONS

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


def test_page(studio):
    studio.perfsym("flamegraph", *KERNEL_OPTIONS)
    assert b"http://" not in (studio.dir / "flamegraph.html").read_bytes()
    seen = drive(studio, "flamegraph.html", """
        seen.summary = control("summary").textContent;
        seen.hostile = [hover(1, 0.3)[0], document.querySelectorAll("b").length];
        seen.leaf = hover(4, 0.9);
        seen.colors = [color(4, 0.5), color(3, 0.5), color(2, 0.5), color(4, 0.95)].map(String);
        click(3, 0.65);
        seen.zoomed = hover(4, 0.1)[0];
        press("Escape");
        seen.reset = hover(4, 0.1)[0];
        set("search", "^co.d$");
        seen.matched = control("matched").textContent;
        press("i");
        seen.inverted = [0.05, 0.5, 0.9].map((fraction) => hover(1, fraction)[0]);
        set("thread", [...control("thread").options].find((o) => o.text.startsWith("app")).value);
        seen.thread = control("summary").textContent;
        set("event", 1);
        seen.event = [control("summary").textContent, hover(1, 0.5)[0]];""")
    assert len(set(seen.pop("colors"))) == 4
    assert seen == {
        "summary": "6 samples", "hostile": [HOSTILE_SHOWN, 0],
        "leaf": ["tucked", "inlined in app\n3 samples, 30.00% (self 30.00%)"],
        "zoomed": "cold", "reset": "do_read", "matched": "70.00% match",
        "inverted": ["cold", "do_read", "tucked"], "thread": "5 samples",
        "event": ["4 samples", "main"]}


def test_diff_table_matches_functions_across_builds(studio):
    text = studio.perfsym("diff", "old.data", "new.data").stdout
    assert "new.data, 20 samples, event count 200 (+100.00%)" in text
    assert [line.split() for line in text.splitlines() if line[0] != "#"] == [
        "80.00% 25.00% -55.00% 80.00% 25.00% -55.00% app cold".split(),
        "20.00% 75.00% +55.00% 20.00% 75.00% +55.00% app hot".split(),
        "0.00% 0.00% +0.00% 100.00% 100.00% +0.00% app main".split()]
    assert " hot" not in studio.perfsym("diff", "old.data", "new.data", "--percent-limit=76").stdout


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


def test_differential_page(studio):
    studio.perfsym("diff", "--no-inline", "old.data", "new.data", "-o", "diff.html")
    seen = drive(studio, "diff.html", """
        Object.assign(seen, { grew: color(3, 0.9), shrank: color(3, 0.2), tip: hover(3, 0.9)[1] });
        set("side", 0);
        seen.gone = hover(4, 0.5)[0];""")
    assert seen["grew"][0] > seen["grew"][2] and seen["shrank"][0] < seen["shrank"][2]
    assert seen["tip"].endswith("old: 2 samples, 20.00%\nnew: 15 samples, 75.00%\nchange: +55.00%")
    assert seen["gone"] == "cold"


def test_diff_needs_an_event_in_common(studio):
    done = studio.perfsym("diff", "old.data", "perf.data", "-e", "faults", check=False)
    assert done.returncode != 0 and "do not both have samples of faults" in done.stderr
