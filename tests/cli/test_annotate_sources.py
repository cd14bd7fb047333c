"""Source text is shown only if nothing says that it changed."""
import json
import os
import shutil

import pytest

from support.annotations import SOURCE, build, folded, offsets_by_line
from support.perfdata import Event
from support.profiles import CHAINS, Profile
from test_debuginfod import mock_server, using

HOT = "the hot line"
EDITED = SOURCE.replace(HOT, "an edited line")


def recorded(lab, flags="-g", compiler="gcc"):
    program = build(lab, flags, compiler)
    profile = Profile(program).add(f"work+{offsets_by_line(program, 'work')[11][0]}")
    options = profile.write(lab)
    return lambda *more, command="annotate", **how: lab.perfsym(command, *options, *more, **how)


def rewrite(path, text, hours_later):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    time = path.stat().st_mtime + 3600 * hours_later
    os.utime(path, (time, time))


def state(annotate, *options, **how):
    return json.loads(annotate("--json", *options, **how).stdout)["files"][0]["state"]


def test_a_file_newer_than_its_program_is_withheld(lab):
    annotate = recorded(lab)
    assert HOT in annotate().stdout and state(annotate) == "unchanged"
    rewrite(lab.dir / "app.c", EDITED, 1)
    for done in annotate(), annotate("--by-source"), annotate("-F+srccode", command="script"):
        assert "sink =" not in done.stdout
        assert "app.c was modified after the program was built" in done.stderr
    assert ": app.c:11" in folded(annotate().stdout)
    done = annotate("--trust-paths")
    assert "an edited line" in done.stdout and "may have changed" in done.stdout


def test_a_rebuild_does_not_vouch_for_the_edit(lab):
    annotate = recorded(lab)
    lab.perfsym("buildid-cache", "-a", "app")
    rewrite(lab.dir / "app.c", EDITED.replace("12345", "54321"), 1)
    lab.sh("gcc -O1 -g -Wl,--build-id app.c -o app; touch -d '2 hours' app")
    assert state(annotate) == "newer"


@pytest.mark.parametrize("assembler", ["-fintegrated-as", "-fno-integrated-as"])
def test_a_checksum_settles_it_whatever_the_times(lab, assembler):
    annotate = recorded(lab, f"-gdwarf-5 {assembler}", "clang")
    rewrite(lab.dir / "app.c", SOURCE, 1)
    assert state(annotate) == "verified" and HOT in annotate().stdout
    rewrite(lab.dir / "app.c", EDITED, -1)
    done = annotate("--trust-paths", "--prefix", "/")
    assert "sink =" not in done.stdout and "has changed since it was compiled" in done.stderr


def test_sources_that_lie_elsewhere(lab):
    annotate = recorded(lab, f"-g -fdebug-prefix-map={lab.dir}=/build/project/src")
    assert state(annotate) == "missing"
    (lab.dir / "copy/src").mkdir(parents=True)
    shutil.copy2(lab.dir / "app.c", lab.dir / "copy/src")
    assert HOT in annotate("--prefix", "copy", "--prefix-strip", "2").stdout
    assert HOT in annotate("--source-map", "/other=x,/build/project/=copy").stdout
    assert state(annotate, "--source-map", "/build/proj=copy") == "missing"
    rewrite(lab.dir / "copy/src/app.c", SOURCE, 1)
    assert state(annotate, "--source-map", "/build/project=copy") == "doubtful"


def test_a_server_has_the_text_that_was_compiled(lab):
    annotate = recorded(lab)
    rewrite(lab.dir / "app.c", EDITED, 1)
    with mock_server(lambda _, kind: SOURCE.encode() if kind == "source" else None) as (port, _):
        done = annotate(env=using(port))
    assert HOT in done.stdout and "app.c" not in done.stderr


def test_paths_and_text_are_untrusted(lab):
    annotate, path = recorded(lab), lab.dir / "app.c"
    odd = SOURCE.replace(HOT, "\x1b[2J é").replace("\n", "\r\n").encode()
    rewrite(path, b"\xef\xbb\xbf" + odd, -1)
    assert r": 11 sink = 12345 / (i | sink); /* \x1b[2J é */" in folded(annotate().stdout)
    rewrite(path, "one line", -1)
    assert ": app.c:11" in folded(annotate().stdout)
    for make in (lambda: rewrite(path, b"binary\0", -1), lambda: os.mkfifo(path),
                 lambda: path.symlink_to("/dev/zero"), lambda: path.symlink_to("/proc/self/maps")):
        path.unlink()
        make()
        assert state(annotate) == "unreadable"


def test_script_prints_a_line_when_a_thread_comes_to_it(lab):
    program = build(lab)
    lines = offsets_by_line(program, "work")
    hot, inlined = f"work+{lines[11][0]}", f"work+{lines[4][0]}"
    profile = Profile(program).add(hot, 2).add(hot, tid=11).add(inlined).add("sys_read")
    text = lab.perfsym("script", *profile.write(lab), "-G", "-F", "tid,srccode").stdout
    hot_text = "|11       " + SOURCE.splitlines()[10]
    assert [line if line[0] == "|" else line.strip() for line in text.splitlines()] == [
        "10", hot_text, "10", "11", hot_text, "10", "|4        " + SOURCE.splitlines()[3], "10"]


def test_an_interrupted_caller_keeps_its_own_line(lab):
    """A chain with the recorder's mark has exact addresses, and one without it has returns."""
    program = build(lab)
    stack = f"work+{offsets_by_line(program, 'work')[11][0]} leaf+0"
    profile = Profile(program, Event(fields=CHAINS, stack_size=8192))
    profile.add(stack, 3, misc=1 << 4).add(stack, 1)
    rows = folded(lab.perfsym("annotate", *profile.write(lab), "--by-source", "work").stdout)
    assert [row for row in rows if HOT in row and "75.00 11 " in row], rows
