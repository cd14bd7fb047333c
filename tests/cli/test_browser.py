"""The terminal browser of `report`."""
import pytest

from support.perfdata import Event
from support.profiles import CHAINS, Profile, build_program, usual_profile
from support.terminal import terminal_fixture  # noqa: F401


@pytest.fixture(scope="module")
def program(module_lab):
    return build_program(module_lab)


MAIN, PARSE, LOAD = "95.00% 0.00% [.] main", "70.00% 10.00% [.] parse", "50.00% 40.00% [.] load"


def test_unfolding_callers_and_callees(terminal, program):
    terminal.start(usual_profile(program), "-s sym --percent-limit 50")
    terminal.lists(f"+ {MAIN}", f"+ {PARSE}", f"+ {LOAD}")
    terminal.press("End Enter")
    unfolded = [f"+ {MAIN}", f"+ {PARSE}", f"- {LOAD}", "- callers", "+ 40.00% parse",
                "10.00% main", "- callees", "- 10.00% sys_read [kernel.kallsyms]",
                "10.00% copy_page [kernel.kallsyms]"]
    terminal.lists(*unfolded)
    terminal.press("Down Down Right")
    terminal.lists(*unfolded[:4], "- 40.00% parse", "40.00% main", *unfolded[5:])
    terminal.press("Left Left Left")
    terminal.lists(*unfolded[:3], "+ callers", *unfolded[6:])
    terminal.press("Right Down f Enter")
    terminal.shows(f"- {PARSE}", "20.00% hash")
    terminal.press("c Home e")
    terminal.shows(f"- {MAIN}", "- 70.00% parse", "40.00% load", f"+ {PARSE}")
    terminal.leave()


def test_search(terminal, program):
    terminal.start(usual_profile(program), "-s sym")
    terminal.press("/ l o x BSpace Enter")
    terminal.lists(f"+ {LOAD}")
    terminal.press("/ z Enter")
    terminal.shows("Nothing matches")
    terminal.press("Enter s t d e Escape")
    terminal.shows(MAIN, PARSE)
    terminal.leave()


def test_zooming_into_a_command_an_object_and_a_thread(terminal, program):
    terminal.start(usual_profile(program), "--no-children -s comm,dso")
    terminal.press("Down Down t")
    terminal.lists("+ 66.67% other [kernel.kallsyms]", "+ 33.33% other app")
    terminal.press("d")
    terminal.lists("+ 66.67% other [kernel.kallsyms]")
    terminal.shows("command other, object [kernel.kallsyms]")
    terminal.press("d t T")
    terminal.lists("70.00% 10 10 app", "15.00% 10 11 helper", "15.00% 20 20 other")
    terminal.press("Down Enter")
    terminal.lists("+ 100.00% helper app")
    terminal.leave()


def test_hierarchy(terminal, program):
    terminal.start(usual_profile(program), "--no-children -g none -H -s dso,comm")
    terminal.press("Enter")
    terminal.lists("- 90.00% app", "70.00% app", "15.00% helper", "5.00% other",
                   "+ 10.00% [kernel.kallsyms]")
    terminal.leave()


def test_switching_events(terminal, program):
    events = [Event(name, fields=CHAINS) for name in ("silent", "first", "second")]
    profile = Profile(program, *events).add("load", event=events[1]).add("hash", event=events[2])
    terminal.start(profile)
    terminal.shows("of first", "load")
    terminal.press("Tab")
    terminal.shows("of second", "hash")
    terminal.press("Tab")
    terminal.shows("of first", "load")
    terminal.leave()


def test_hottest_source_lines(terminal, program):
    profile = Profile(program).add("parse+16", 1).add("parse+6", 2).add("parse+6 load", 1)
    terminal.start(profile, "--no-inline")
    terminal.press("s")
    terminal.shows("75.00 50.00 7 sink = 1; /* in parse */", "25.00 25.00 8 return sink;")
    terminal.press("q")
    terminal.shows("? help")
    terminal.leave()


def test_help_and_resizing(terminal, program):
    terminal.start(usual_profile(program), "-s sym")
    terminal.press("?")
    terminal.shows("Shift-Tab", "annotate the function")
    terminal.press("q")
    terminal.tmux("resize-window", "-x", 60, "-y", 5)
    terminal.lists(f"+ {MAIN}", f"+ {PARSE}")
    terminal.press("Down Down")
    terminal.lists(f"+ {PARSE}", f"+ {LOAD}")
    terminal.tmux("resize-window", "-x", 1, "-y", 1)
    terminal.press("Down Enter")
    terminal.tmux("resize-window", "-x", 100, "-y", 30)
    terminal.shows(MAIN, "[.] idle", "q quit")
    terminal.leave()


def test_names_stay_text(terminal, program):
    profile = Profile(program)
    profile.recording.comm(10, b"\x1b[2J\n\xff" + "é表".encode())
    terminal.start(profile.add("load"), "-s comm")
    terminal.lists(r"+ 100.00% 100.00% \x1b[2J\x0a\xffé表")
    terminal.leave()
