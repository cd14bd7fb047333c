"""The browser's pages of instructions and lines."""
import os

import pytest

from support.annotations import build, offsets_by_line, return_offset
from support.profiles import Profile
from support.terminal import terminal_fixture  # noqa: F401


@pytest.fixture(scope="module")
def program(module_lab):
    return build(module_lab)


def sampled(program):
    lines = offsets_by_line(program, "work")
    return (Profile(program).add(f"work+{lines[11][-1]}", 6).add(f"work+{lines[4][-1]}", 2)
            .add(f"work+{return_offset(program, 'work', 'leaf')} leaf+0", 2))


def test_moving_through_a_function(terminal, program):
    terminal.run("annotate", *sampled(program).write(terminal.lab), height=50)
    terminal.shows("80.00% work [app]", "20.00% leaf [app]")
    terminal.press("Enter")
    terminal.shows("work: 8 samples", "/* the hot line */")
    terminal.selects("75.00")
    terminal.press("Tab")
    terminal.selects("leaf # 20.00% with calls")
    terminal.press("Enter")
    terminal.shows("leaf: 2 samples", "/* in leaf */")
    terminal.press("Left")
    terminal.selects("leaf # 20.00% with calls")
    terminal.press("Tab")
    terminal.selects("25.00")
    terminal.press("/ ↑ Enter")
    terminal.shows("┌─→", "└──")
    terminal.press("Enter")
    terminal.selects(":")
    terminal.press("Left")
    terminal.selects("└──")
    terminal.press("H p")
    terminal.selects("60.00")
    terminal.press("s / h o t Enter")
    terminal.shows("Not found")
    terminal.press("v")
    terminal.selects("60.00 60.00 11 sink = 12345")
    terminal.press("Down Enter")
    terminal.selects("with calls")
    terminal.press("q")
    terminal.shows("Enter annotate")
    terminal.leave()


def test_an_inlined_row_of_the_report(terminal, program):
    terminal.start(sampled(program), "-s sym")
    terminal.press("/ t w i s t Enter")
    terminal.selects("twist")
    terminal.press("a")
    terminal.shows("twist (*), inlined in work")
    terminal.selects("25.00 *")
    terminal.press("v")
    terminal.selects("100.00 100.00 4 return x * sink;")
    terminal.press("q")
    terminal.shows("a annotate")
    terminal.leave()


def test_an_edited_file_and_missing_code_are_told(terminal, lab):
    profile = sampled(build(lab)).add("sys_read")
    os.utime(lab.dir / "app.c", (2**31 - 1, 2**31 - 1))
    terminal.start(profile, "-s sym --no-children", width=100 + len(str(lab.dir)))
    terminal.press("a Home")
    terminal.shows("app.c was modified after the program was built")
    terminal.press("q End a")
    terminal.shows("cannot annotate sys_read: no file has its code")
    terminal.leave()


def test_the_report_follows_the_settings_of_annotate(terminal, program):
    (terminal.lab.home / ".perfconfig").write_text(
        "[annotate]\nshow_nr_samples = true\nhide_src_code = true\n")
    terminal.start(sampled(program), "-s sym --no-children --no-inline", height=50)
    terminal.press("a")
    terminal.shows("work: 8 samples", "Samples", "ret")
    assert not any("the hot line" in line or "75.00" in line for line in terminal.lines())
    terminal.press("q")
    terminal.shows("a annotate")
    terminal.leave()
