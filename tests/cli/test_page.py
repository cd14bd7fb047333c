"""The page, worked with real clicks and keys in one Chromium."""
import re

import pytest

from support import known_stacks
from support.browser import SHIFT, Browser
from support.known_stacks import HOSTILE, HOSTILE_SHOWN, KERNEL_OPTIONS, TUCKED_LINE
from support.perfdata import USER, Event, Recording
from support.programs import PID
from test_clock import FOR_A_CPU, Story, day

MARKUP = "</script><b>&amp;\t<!--"
START = 5_000_000_123
MS = 1_000_000


@pytest.fixture(scope="module")
def studio(module_lab):
    module_lab.need("chromium")
    source = known_stacks.SOURCE.replace("sink--; }", f"sink--; }} // {MARKUP}")
    module_lab.program = known_stacks.build(module_lab, source=source)
    known_stacks.record(module_lab.program, helper_name=HOSTILE).write(module_lab.dir / "perf.data")
    module_lab.perfsym("flamegraph", "--source", *KERNEL_OPTIONS)
    return module_lab


@pytest.fixture(scope="module")
def browser(studio):
    with Browser(studio.home) as browser:
        yield browser


@pytest.fixture
def page(studio, browser):
    """Row 1 of its graph has the hostile thread up to 60%, and then `app`."""
    browser.open(studio.dir / "flamegraph.html")
    return browser


def show(studio, browser, name, samples):
    """Each sample is a time in milliseconds, a process, a thread, and functions from the leaf."""
    rec = Recording(Event("cpu-clock", "ip tid time period callchain"))
    studio.program.add_to(rec, [])
    symbols = studio.program.symbols()
    for pid, tid in sorted({sample[1:3] for sample in samples}):
        if tid != PID:
            rec.fork(pid, PID, tid=tid)
        rec.comm(pid, f"worker{tid - PID}", tid=tid)
    for time, pid, tid, names in samples:
        chain = [studio.program.run_time_address(symbols[each].start + 1) for each in names]
        rec.sample(pid, chain[0], tid=tid, time=START + int(time * MS), callchain=[USER, *chain],
                   period=5 * MS)
    rec.write(studio.dir / f"{name}.data")
    studio.perfsym("flamegraph", "--no-inline", "-i", f"{name}.data", "-o", f"{name}.html")
    browser.open(studio.dir / f"{name}.html")


def functions(page):
    """Self and total, by name."""
    return {row[2].removeprefix("inlined"): (row[0], row[1]) for row in page.table("#rows")}


def test_the_graph_has_every_event_and_keeps_names_as_text(studio, page):
    assert b"http://" not in (studio.dir / "flamegraph.html").read_bytes()
    assert page.hover(1, 0.3)[0] == HOSTILE_SHOWN
    assert page.hover(4, 0.9) == ["tucked", "inlined in app", "30.00% · 300 events · 3 samples",
                                  "self: 30.00%"]
    page.press("t")
    assert HOSTILE_SHOWN in page.text("#tracks") and not page.each("#page b", "1")
    page.click("#measure button", "faults")
    assert (page.text("#summary"), page.hover(2, 0.5)[0]) == ("4 events · 4 samples", "main")


def test_the_table_counts_a_recursion_once_and_sorts(page):
    assert functions(page) == {
        "do_read": ("60.00%", "60.00%"), "tucked": ("30.00%", "30.00%"),
        "cold": ("10.00%", "70.00%"), "[unknown]": ("", "60.00%"), "main": ("", "40.00%"),
        "hot": ("", "30.00%")}
    assert list(functions(page))[0] == "do_read"
    page.click("th button", "Total")
    assert list(functions(page))[0] == "cold"
    page.click("th button", "Function")
    page.click("th button", "Function")
    assert list(functions(page)) == ["tucked", "main", "hot", "do_read", "cold", "[unknown]"]
    page.click("#switches button", "Inlined")
    assert functions(page)["hot"] == ("30.00%", "30.00%") and "tucked" not in functions(page)


def test_callers_callees_focus_and_hiding(page):
    page.click("#rows tr", "cold")
    assert page.table(".callers") == [["60.00%", "[unknown]"], ["10.00%", "main"],
                                      ["10.00%", "cold"]]
    assert page.table(".callees") == [["60.00%", "do_read"], ["10.00%", "cold"]]
    page.click("#chosen button", "Focus")
    assert page.hover(1, 0.5)[::2] == ["cold", "70.00% · 700 events · 3 samples"]
    page.click("#chips button", "Focus")
    page.click(".callees tr", "do_read")
    page.click("#chosen button", "Hide object")
    assert functions(page)["cold"] == ("70.00%", "70.00%")
    page.click("#rows tr", "cold")
    page.press("h")
    assert functions(page)["main"] == ("10.00%", "40.00%")


def test_source_and_instructions(page):
    page.click("#rows tr", "cold")
    page.click("#chosen button", "Source")
    [line] = [row for row in page.table(".listing tbody") if row[0].endswith("%")]
    assert line[:2] == ["10.00%", "70.00%"] and not page.each("#page b", "1")
    assert line[3].split("// ")[1].split() == MARKUP.split()
    page.click("#rows tr", "tucked")
    assert ["30.00%", "30.00%", str(TUCKED_LINE)] in [row[:3] for row in page.table(".listing")]
    page.click("#chosen button", "Instructions")
    assert page.table(".listing")[-1][3].split() == ["nop"]
    page.press("t")
    page.click("#tracks .thread button", "app")
    assert page.table(".listing")[-1][0] == "75.00%"


def test_doctors_findings_are_in_the_page(studio, page):
    page.click("#trust")
    causes = re.findall(r"^    why +(.*)", studio.perfsym("doctor", *KERNEL_OPTIONS).stdout, re.M)
    assert causes and all(cause in page.text("#findings") for cause in causes)


def test_the_url_holds_the_view(studio, page):
    def view():
        return (page.each("#page [aria-pressed=true], #chips button", "it.textContent"),
                page.each("#search", "it.value"), page.text("#full-name"), page.hover(4, 0.1))

    views = [view()]
    for step in (lambda: page.click_at(*page.frame(3, 0.65)), lambda: page.press("i"),
                 lambda: page.press("/", *"cold"), lambda: page.click("#measure button", "faults")):
        step()
        assert view() not in views
        views.append(view())
    for expected in views[-2::-1]:
        page.travel(-1)
        assert view() == expected
    page.travel(3)
    assert view() == views[3]
    page.open(studio.dir / "flamegraph.html", page.evaluate("location.hash"))
    assert view() == views[3]


def test_inverting_folding_and_resizing_keep_the_place(page):
    page.click_at(*page.frame(2, 0.9))
    page.press("i")
    assert [page.hover(1, at)[0] for at in (0.1, 0.9)] == ["tucked", "cold"]
    page.press("i", "l")
    page.resize(400, 700)
    try:
        assert [page.hover(3, at)[0] for at in (0.1, 0.9)] == ["cold", "hot"]
        [tip] = page.each("#tip", "it.getBoundingClientRect().toJSON()")
        assert 0 <= tip["left"] and tip["right"] <= 400
        page.press("t")
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        page.mouse("mouseMoved", *page.frame(3, 0.1))
        page.press("Escape")
        page.hover(3, 0.9)
        page.press("i")
        assert page.text("#tip .name") == "app"
    finally:
        page.resize(1200, 800)


def test_search_is_literal_unless_asked(page):
    page.press("/", *"[unknown]")
    assert page.text("#matched") == "60.00% of the whole profile"
    assert list(functions(page)) == ["[unknown]"]
    page.click("#regex")
    page.press("/", *"^(hot|c.ld)$")
    assert page.text("#matched") == "100.00% of the whole profile"
    page.press("(")
    assert page.text("#matched").startswith("Not a regular expression")
    page.press("Escape", "/", *"cold")
    page.click_at(*page.frame(2, 0.9))
    assert page.text("#matched") == "70.00% of the whole profile, 25.00% of the zoomed frame"


def test_a_narrow_match_is_marked_and_can_be_reached(studio, browser):
    show(studio, browser, "needle", [(time, PID, PID, ["hot", "main"]) for time in range(3000)] +
         [(3000, PID, PID, ["hot", "cold", "main"])])
    browser.press("/", *"cold")
    red, green, blue = browser.colors("#graph", 3 * 18 + 2)[0]
    assert min(red, blue) > 2 * green
    browser.press("Enter")
    assert browser.hover(3, 0.5)[0] == browser.text("#full-name") == "cold"


def test_all_works_by_keyboard(page):
    page.click("#measure button", "cycles")
    page.press("g", "ArrowDown", "ArrowRight", "ArrowDown", "ArrowDown")
    assert page.text("#full-name") == "hot"
    page.evaluate("addEventListener('copy', () => (window.copied = String(getSelection())))")
    page.press("Enter", "c")
    assert (page.text("#chips"), page.evaluate("window.copied")) == ("Zoom: hot", "hot")
    page.press("Escape", "g")
    while page.evaluate("document.activeElement.tagName") != "TR":
        page.press("Tab")
    page.press("ArrowUp", "Enter", "ArrowUp", "Enter", "f")
    assert page.text("#chips") == "Focus: [unknown]"


def test_a_spike_shows_and_its_figures_are_those_of_report(studio, browser):
    """The CPU is always busy. For 200 ms of 10 s, half of that is in `cold`."""
    show(studio, browser, "spike", [
        (time, PID, PID, ["cold" if 6000 <= time < 6200 and time % 10 else "hot", "main"])
        for time in range(0, 10_001, 5)])
    colors = browser.colors("#overview canvas", 40)
    orange = [at / len(colors) for at, (red, _, blue) in enumerate(colors) if red > 2 * blue]
    assert 0.59 < min(orange) < max(orange) < 0.63
    browser.drag("#overview", 0.595, 0.625)
    dragged = browser.each("#from, #to", "it.value"), functions(browser)
    browser.click("#magnify")
    browser.click("#overview")
    browser.press("ArrowRight", "ArrowRight")
    browser.press(*["ArrowRight"] * 9, modifiers=SHIFT)
    keyed = browser.each("#from, #to", "it.value"), functions(browser)
    assert dragged != keyed
    for ends, shown in (dragged, keyed):
        times = ",".join("%d.%09d" % divmod(START + round(float(end) * 1e9), 10**9) for end in ends)
        report = studio.perfsym("report", "-i", "spike.data", "--stdio", "-q", "-s", "sym",
                                "-g", "none", "--time", times).stdout
        assert len(shown) == 3 and shown == {
            name: (own if own != "0.00%" else "", total)
            for total, own, _, name in map(str.split, filter(None, report.splitlines()))}


def test_threads_are_grouped_ordered_and_found_among_thousands(studio, browser):
    show(studio, browser, "crowd",
         [(time, PID, PID + time, ["hot", "main"]) for time in range(6000)] +
         [(time, PID, PID + 77, ["hot", "main"]) for time in range(1000)] +
         [(time, PID + 9000, PID + 9000, ["cold", "main"]) for time in range(3000)])
    browser.click("#tracks-switch", "6,001 threads in 2 processes")
    assert browser.each("#tracks .cut, #tracks .number", "it.textContent")[:4] == [
        "worker0", "70.00%", "worker77", "10.01%"]
    browser.click("#thread-search")
    browser.press(*"ker599")
    browser.click("#threads-found button", "Choose 11 found")
    assert browser.text("#summary") == "55.0 ms · 11 samples"
    browser.click("#tracks button", "worker5991")
    assert browser.text("#summary") == "5.00 ms · 1 sample"


def test_clocks_and_a_range_that_cuts_waits(studio, browser):
    """It runs for 3 ms, sleeps in `cold` for 100, and waits 20 for a CPU, of 130 in all."""
    day(studio.program).rec.write(studio.dir / "day.data")
    studio.perfsym("flamegraph", "--no-inline", "--clock", "wall", "-i", "day.data", "-o", "d.html")
    browser.open(studio.dir / "d.html")
    totals = {}
    for clock in ("CPU", "Wall", "Off-CPU"):
        browser.click("#measure button", clock)
        totals[clock] = browser.text("#summary").split(" · ")[0]
    assert totals == {"CPU": "5.00 ms", "Wall": "130 ms", "Off-CPU": "125 ms"}
    colors = browser.colors("#overview canvas", 20)
    assert colors[5] != colors[len(colors) // 2] != (0, 0, 0)
    browser.click("#from")
    browser.press(*"0.053", "Tab", *"0.113", "Enter")
    assert {name: own for name, (own, _) in functions(browser).items() if own} == {
        "cold": "83.33%", FOR_A_CPU: "16.67%"}


def test_the_page_and_the_table_take_the_same_changes_for_noise(studio, browser):
    for name, hot, wait in ("old", 500, 5000), ("new", 200, 5900):
        story = Story(studio.program)
        story.switch(0)
        for time in range(1, hot + 1):
            story.sample(time, "hot")
        story.sample(hot + 1, "main")
        story.leave(hot + 1, "cold")
        story.switch(hot + 1 + wait)
        story.rec.write(studio.dir / name)
    diff = "diff --absolute --no-inline --clock wall old new".split()
    rows = map(str.split, studio.perfsym(*diff).stdout.splitlines())
    table = {row[-1]: "~" in row[2] for row in rows if len(row) == 8 and row[0] != "#"}
    studio.perfsym(*diff, "-o", "diff.html")
    browser.open(studio.dir / "diff.html")
    page = {row[4]: "~" in row[2] for row in browser.table("#rows")}
    assert page == table == {"hot": False, "cold": False, "main": True}


def test_a_diff_has_both_forms_and_marks_what_came_and_went(studio, browser):
    for name, counts in (("old", (400, 100, 50, 0)), ("new", (100, 104, 0, 46))):
        stacks = (["hot", "main"], ["cold", "main"], ["main", "main"], ["[unknown]", "main"])
        known_stacks.record(studio.program, [("cycles", "app", stack, count, 1) for stack, count
                                             in zip(stacks, counts)]).write(studio.dir / name)
    studio.perfsym("diff", "--absolute", "--no-inline", "old", "new", "-o", "diff.html")
    browser.open(studio.dir / "diff.html")
    assert [row[:3] + row[4:5] for row in browser.table("#rows")] == [
        ["400", "100", "−300", "hot"], ["50", "0", "−50", "main"],
        ["0", "46", "+46", "appeared[unknown]"], ["100", "104", "~ +4", "cold"]]
    assert browser.hover(3, 0.98)[-1] == "change: −50, disappeared"
    colors = browser.colors("#graph", 3 * 18 + 2)
    grew, shrank = colors[len(colors) // 40], colors[len(colors) // 2]
    assert grew[0] > grew[2] and shrank[0] < shrank[2]
    browser.click_at(*browser.frame(3, 0.2))
    browser.click("#switches button", "Shares")
    browser.click("#switches button", "Old")
    assert browser.hover(3, 0.99)[::4] == ["cold", "change: +23.42%"]


def test_a_cut_recording_from_a_pipe_warns_once(studio, browser):
    cut = known_stacks.record(studio.program).as_pipe()[:-8]
    done = studio.perfsym("flamegraph", "--no-inline", "-i", "-", "-o", "cut.html", input=cut)
    assert done.stderr.count("break off") == 1
    browser.open(studio.dir / "cut.html")
    assert browser.text("#summary").endswith("6 samples")


def test_damage_is_told_in_the_page(studio, browser):
    rec = known_stacks.record(studio.program)
    rec.records.insert(-1, bytes(16))
    rec.write(studio.dir / "bad.data")
    done = studio.perfsym("flamegraph", "-i", "bad.data", "-o", "bad.html", check=False)
    browser.open(studio.dir / "bad.html")
    browser.click("#trust")
    assert done.returncode
    assert re.search("offset 0x[0-9a-f]+", done.stderr)[0] in browser.text("#findings")


def test_a_link_from_another_profile_narrows_nothing(studio, browser):
    browser.open(studio.dir / "flamegraph.html", "#zoom=3-0-1&range=x-&focus=?&threads=p7&sort=-")
    assert (browser.text("#summary"), browser.text("#chips")) == ("1.00 k events · 6 samples", "")


def test_the_source_of_several_recordings_adds_up(studio, browser):
    known_stacks.record(studio.program, [("cycles", "app", ["cold", "main"], 1, 1000)]
                        ).write(studio.dir / "more.data")
    studio.perfsym("flamegraph", "--source", "-i", "perf.data", "-i", "more.data", "-o", "two.html")
    browser.open(studio.dir / "two.html")
    browser.click("#rows tr", "cold")
    browser.click("#chosen button", "Source")
    assert ["55.00%", "85.00%"] in [row[:2] for row in browser.table(".listing")]


def test_threads_can_be_chosen_where_samples_have_no_time(studio, browser):
    rec = Recording(Event("cpu-clock", "ip tid period", ""))
    for tid in (PID, PID + 1, PID + 1):
        rec.sample(PID, 0x1234, tid=tid, period=MS)
    rec.write(studio.dir / "timeless.data")
    studio.perfsym("flamegraph", "-i", "timeless.data", "-o", "timeless.html")
    browser.open(studio.dir / "timeless.html")
    browser.click("#tracks-switch", "2 threads")
    browser.click("#tracks .thread button")
    assert browser.text("#summary") == "2.00 ms · 2 samples" and not browser.each("#overview", "1")


def test_a_recording_without_samples_gives_a_page_that_says_so(studio, browser):
    show(studio, browser, "nothing", [])
    assert browser.text("#empty") == "No samples are selected."
