"""Holds `inject` and `buildid-list` against the installed and the newest perf, on live recordings.

Recording takes the right to profile the kernel.
"""

import pytest

from conftest import PERFSYM
from support.peers import newest_perf

WORKLOAD = "sh -c 'ls -lR /usr/include | sort | gzip > /dev/null'"
FORMS = {
    "file": "-o perf.data",
    "pipe": "-o - > perf.data",
    "compressed": "-z -o perf.data",
    "threads": "--threads -o perf.data",
    "tracepoint": "-e sched:sched_switch -o - > perf.data",
}


@pytest.fixture(scope="module")
def perfs():
    newest = newest_perf()
    return {"installed": "perf", "newest": newest}


def record(lab, perf, form):
    options, _, redirection = FORMS[form].partition(">")
    lab.sh(f"{perf} record -q -g -e cpu-clock {options} {WORKLOAD}"
           + f" > {redirection}" * bool(redirection))


def ids(lab, program, name):
    lines = lab.run(program, "buildid-list", "-i", name).stdout.splitlines()
    return {line.split()[0] for line in lines if not line.startswith(" ")}


def samples(lab, program, name):
    return lab.run(program, "script", "-F", "tid,time,ip,sym", "--no-inline", "-i", name).stdout


@pytest.mark.parametrize("option", ["-b", "--buildid-all"])
@pytest.mark.parametrize("version", ["installed", "newest"])
def test_same_ids_as_perfs_own_inject(lab, perfs, version, option):
    perf = perfs[version]
    # Without call chains, which perf 6.1 does not follow.
    lab.sh(f"{perf} record -q -e cpu-clock -o perf.data {WORKLOAD}")
    lab.run(perf, "inject", option, "-i", "perf.data", "-o", "theirs.data")
    lab.perfsym("inject", option, "-i", "perf.data", "-o", "ours.data")
    expected = ids(lab, perf, "theirs.data")
    assert len(expected) > 3
    if (version, option) == ("installed", "--buildid-all"):
        # perf 6.1 loses the kernel's ID here.
        expected.add(lab.run(perf, "buildid-list", "-k").stdout.strip())
    for reader in (*perfs.values(), PERFSYM):
        assert ids(lab, reader, "ours.data") == expected


@pytest.mark.parametrize("option", ["-b", "-B", "--mmap2-buildid-all"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("version", ["installed", "newest"])
def test_both_perfs_read_the_output(lab, perfs, version, form, option):
    record(lab, perfs[version], form)
    lab.sh(f"$PERFSYM inject {option} -i perf.data -o file.data;"
           f"$PERFSYM inject {option} -i perf.data > pipe.data")
    expected = samples(lab, PERFSYM, "perf.data")
    for name in ("file.data", "pipe.data"):
        assert samples(lab, PERFSYM, name) == expected
        for reader in perfs.values():
            assert samples(lab, reader, name).count("\n\n") == expected.count("\n\n") > 0


@pytest.mark.parametrize("options", [[], ["--with-hits"], ["-k"], ["-i", "/bin/sh"]])
@pytest.mark.parametrize("version", ["installed", "newest"])
def test_same_list(lab, perfs, version, options):
    lab.sh(f"{perfs[version]} record -q -g -e cpu-clock -o perf.data {WORKLOAD}")
    assert (lab.perfsym("buildid-list", *options).stdout
            == lab.run(perfs["newest"], "buildid-list", *options).stdout)
