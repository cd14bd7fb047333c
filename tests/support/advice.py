"""Following `doctor`'s advice as a user would: by pasting its command into a shell."""
import json

from conftest import PERFSYM

ODD_NAME = "it's $odd, \x1b\udcff\\%.data"


def findings(lab, reason, path=ODD_NAME):
    report = json.loads(lab.perfsym("doctor", "--json", "-i", path).stdout)
    assert report["samples"]
    return [finding for finding in report["findings"] if finding["reason"] == reason]


def paste(lab, command, **fill_ins):
    """Runs it under sh, with the words in capitals filled in."""
    (lab.dir / "bin").mkdir(exist_ok=True)
    lab.run("ln", "-sf", PERFSYM, "bin/perfsym")
    for word, value in fill_ins.items():
        assert word in command
        command = command.replace(word, value)
    return lab.run("sh", "-ec", command, env={"PATH": f"{lab.dir}/bin:{lab.env['PATH']}"})


def follow(lab, reason, path=ODD_NAME, **fill_ins):
    """Pastes the command of the worst finding with that reason, and returns the finding."""
    finding = findings(lab, reason, path)[0]
    assert f"command   {finding['command']}\n" in lab.perfsym("doctor", "-i", path).stdout
    paste(lab, finding["command"], **fill_ins)
    return finding


def record(lab, *arguments):
    lab.perfsym("record", "-N", "-e", "cpu-clock:u", "-F", "499", "-o", ODD_NAME, *arguments)


def frames(lab):
    return lab.perfsym("script", "-F", "ip,sym", "-i", ODD_NAME).stdout
