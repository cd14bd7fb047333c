"""A quick comparison with Debian's perf. tests/compare has the thorough one."""
import re

import pytest

from conftest import PERFSYM, ROOT
from support import live

DEMO = ["-f", "-i", ROOT / "demo/perf.data", "--symfs", ROOT / "demo/symfs",
        "--kallsyms", ROOT / "demo/kallsyms"]


def both(lab, *arguments, only=r"(?s).+"):
    """What matches of our lines and perf's, without comments and with runs of spaces folded.

    The addresses in call chains go too: perf 6.1 prints offsets there, unlike the newest.
    """
    lab.need("perf")
    texts = [re.sub(r"(?m)^#.*|^\t *\w+", "",
                    "".join(re.findall(only, lab.run(tool, *arguments).stdout)))
             for tool in (PERFSYM, "perf")]
    return [[" ".join(line.split()) for line in text.splitlines() if line.strip()]
            for text in texts]


@pytest.mark.parametrize("command", [
    "script --no-inline -F comm,pid,tid,time,period,event,ip,sym,dso",
    "script -G -F comm,tid,time,ip,sym,symoff,dso",
    "report --stdio --no-inline --no-children -g none -n -s comm,dso,sym",
    "report --stdio --no-inline --children -g none -s sym",
    "report --stdio --no-inline --no-children -g folded,0,caller,count -s sym",
])
def test_the_demo_recording(lab, command):
    ours, perfs = both(lab, *command.split(), *DEMO)
    assert any("count_primes" in line for line in perfs)
    if "--children" in command:  # the newest perf marks some kernel functions as the user's there
        ours, perfs = ([line.replace("[k]", "[.]") for line in lines] for lines in (ours, perfs))
    # Rows of equal weight come in no fixed order from perf.
    ordered = list if command.startswith("script") else sorted
    assert ordered(ours) == ordered(perfs)


@pytest.mark.parametrize("recorder", [PERFSYM, "perf"], ids=["ours", "perfs"])
def test_a_recording_made_now(lab, recorder):
    lab.need("perf")
    live.need_recording()
    live.build(lab, "app", "SPINNER(inner) __attribute__((noinline)) void outer(void) "
                           "{ inner(60); sink++; } int main(void) { outer(); }")
    # New kernels refuse a user whose event does not exclude the kernel's frames in so many words.
    lab.run(recorder, "record", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "999", "-g",
            "--user-callchains", "./app")
    ours, perfs = both(lab, "script", "-F", "comm,tid,time,period")
    assert ours == perfs
    # A stray sample in the loader or a PLT stub has a chain of garbage, or a name that perf lacks.
    ours, perfs = both(lab, "script", "--no-inline", "-F", "comm,tid,time,period,sym,ip,dso",
                       only=r"(?m)^app .*\n\s+\w+ inner .*\n(?:\t.*\n)*")

    def without_library_names(lines):
        """Which of a function's aliases names it depends on perf's version."""
        return [re.sub(r"^.* (\((?!.*/app\)).*\))$", r"\1", line) for line in lines]

    assert sum(line.startswith("outer ") for line in perfs) > 10
    assert without_library_names(ours) == without_library_names(perfs)
    ours, perfs = ([line for line in lines if line.endswith("/app")]
                   for lines in both(lab, "buildid-list"))
    assert ours and ours == perfs
