"""What perfsym lacks: the way on, and the real perf's taking over."""
import re
import shutil

import pytest

from conftest import PERFSYM
from support import live
from support.perfdata import Recording

REAL = '#!/bin/sh\nprintf "[%s]" "$@"; exit 42\n'


def install(lab, folder, script=None):
    path = lab.dir / folder / "perf"
    path.parent.mkdir()
    if script:
        path.write_text(script)
        path.chmod(0o755)
    else:
        path.symlink_to(PERFSYM)


def perf(lab, folders, *arguments, **options):
    path = ":".join(str(lab.dir / folder) for folder in folders.split())
    return lab.run("/usr/bin/env", f"PATH={path}", "perf", *arguments, check=False, **options)


@pytest.mark.parametrize("arguments", [
    ["sched", "record", "--", "it's odd", ""], ["script", "-s", "x.py"], ["help", "c2c"],
    ["script", "report", "x"], ["--debug", "verbose=1", "record"], ["script", "-F", "+metric"],
    ["record", "--sample-everything"], ["of-a-newer-perf"], ["stat", "--topdown"],
    ["top", "--stitch-lbr"], ["data", "convert", "--to-ctf", "out"]], ids=" ".join)
def test_what_we_lack_is_handed_over(lab, arguments):
    install(lab, "ours")
    install(lab, "real", REAL)
    done = perf(lab, "ours real", *arguments)
    assert (done.returncode, done.stderr) == (42, "")
    assert done.stdout == "".join(f"[{word}]" for word in arguments)


@pytest.mark.parametrize("arguments, status", [
    (["version"], 0), (["script", "-i", "absent"], 255), (["doctor", "--odd"], 129)])
def test_the_rest_is_not(lab, arguments, status):
    install(lab, "ours")
    install(lab, "real", REAL)
    assert perf(lab, "ours real", *arguments).returncode == status


def test_never_to_itself(lab):
    install(lab, "ours")
    install(lab, "again")
    install(lab, "wrapper", f'#!/bin/sh\n{PERFSYM} "$@"\n')
    install(lab, "real", REAL)
    (lab.dir / "copy").mkdir()
    shutil.copy(PERFSYM, lab.dir / "copy/perf")
    folders = "ours again copy wrapper ours copy"
    assert perf(lab, f"{folders} real", "sched").stdout == "[sched]"
    done = perf(lab, folders, "sched")
    assert done.returncode == 129 and done.stderr.count("'sched' is not a perfsym command") == 1


def test_a_perf_that_the_real_one_starts_is_handed_over_too(lab):
    install(lab, "ours")
    install(lab, "real", '#!/bin/sh\n[ "$1" = lock ] && echo reached || perf lock\n')
    assert perf(lab, "ours real", "trace").stdout == "reached\n"


def test_under_its_own_name_it_gives_the_command(lab):
    install(lab, "real", REAL)
    path = {"PATH": f"{lab.dir}/real:{lab.env['PATH']}"}
    arguments = ["probe", "it's $odd", "-a\x1b\udcff%s\\", "", "é\n"]
    done = lab.perfsym(*arguments, check=False, env=path)
    assert (done.returncode, done.stdout) == (129, "")
    typed = lab.sh(re.search("itself: (.*)", done.stderr)[1], check=False, env=path)
    assert typed.stdout == "".join(f"[{word}]" for word in arguments)


@pytest.mark.parametrize("lacking", ["script -s x.py", "timechart", "mem"])
def test_our_equivalents_work(lab, lacking):
    rec = Recording()
    rec.sample(7, 1)
    rec.write(lab.dir / "perf.data")
    equivalent = re.search("`perfsym (.*)`", lab.perfsym(*lacking.split(), check=False).stderr)[1]
    if equivalent.startswith("record"):
        live.need_recording()
        equivalent += " -N -o - true"
    assert lab.sh(f"$PERFSYM {equivalent}").stdout


def test_a_pipe_that_has_been_read_is_not_handed_over(lab):
    install(lab, "ours")
    install(lab, "real", REAL)
    rec = Recording()
    rec.sample(7, 1)
    rec.write(lab.dir / "perf.data")
    assert perf(lab, "ours real", "report", "-s", "of_the_future").returncode == 42
    assert perf(lab, "ours real", "report", "-s", "of_the_future",
                input=rec.as_pipe()).returncode == 129


@pytest.mark.parametrize("lacking", ["sched", "kmem", "kwork", "trace"])
def test_so_do_those_with_tracepoints(lab, lacking):
    live.need_root(lab, "unshare -m grep -q tracefs /proc/filesystems")
    equivalent = re.search("`perfsym (.*)`", lab.perfsym(lacking, check=False).stderr)[1]
    assert "type: 2" in lab.sh(f"unshare -m $PERFSYM {equivalent} --dry-run -vv").stderr


@pytest.mark.parametrize("names, status, marks", [
    ("zstd,HAVE_libdw_SUPPORT", 0, ["on", "on"]), ("zstd,libpython", 1, ["on", "OFF"]),
    ("nonesuch", 1, [])])
def test_scripts_can_ask_what_we_have(lab, names, status, marks):
    done = lab.perfsym("check", "feature", names, check=False)
    assert (done.returncode, re.findall(r"\[ (\w+) +\]", done.stdout)) == (status, marks)
    done = lab.perfsym("check", "feature", "-q", names, check=False)
    assert (done.returncode, done.stdout + done.stderr) == (status, "")
