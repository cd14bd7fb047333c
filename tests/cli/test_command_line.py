import re

import pytest

from support.perfdata import Recording


def test_every_command_has_help(lab):
    commands = re.findall(r"^  ([a-z-]+)  ", lab.perfsym("--help").stdout, re.M)
    assert {"script", "evlist", "version"} <= set(commands)
    for command in commands:
        text = lab.perfsym(command, "--help").stdout
        assert text.startswith(f"Usage: perfsym {command} ")
        assert lab.perfsym("help", command).stdout == text


@pytest.mark.parametrize("arguments, message", [
    (["script", "--gen-script=python"], "option --gen-script is not supported"),
    (["script", "-Z"], "option -Z is not supported"),
    (["script", "--show"], "option --show is ambiguous"),
    (["script", "--jobs"], "--jobs: needs a value"),
    (["script", "--jobs", "many"], "--jobs: expected a number, not 'many'"),
    (["script", "--force=1"], "--force: takes no value"),
    (["report", "--source", "a=b"], "option --source is not supported"),
    (["top", "--source"], "option --source is not supported"),
    (["symbolize", "--jobs=1025"], "at most 1024 jobs"),
    (["tip"], "'tip' is not a perfsym command"),
])
def test_bad_usage_is_refused_by_name(lab, arguments, message):
    done = lab.perfsym(*arguments, check=False)
    assert (done.returncode, done.stdout) == (129, "")
    assert message in done.stderr


@pytest.mark.parametrize("arguments", [
    ["-fqFtid", "-iperf.data"], ["--fie=tid", "--inline", "--no-force"], ["--fields", "tid"]])
def test_perfs_option_syntax(lab, arguments):
    rec = Recording()
    rec.sample(7, 1)
    assert lab.script(rec, *arguments) == ["7"]


def test_missing_file_is_named(lab):
    done = lab.perfsym("script", "-i", "absent.data", check=False)
    assert done.returncode == 255 and "absent.data: No such file" in done.stderr
