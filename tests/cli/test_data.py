"""`data convert` and `kallsyms`."""
import json

from support.profiles import Profile, build_program


def test_conversion_to_json(lab):
    profile = Profile(build_program(lab)).add("main parse load hash", 3).add("main store hash")
    command = ["data", "convert", *profile.write(lab), "--to-json", "out.json"]
    lab.perfsym(*command)
    samples = json.loads((lab.dir / "out.json").read_text())["samples"]
    assert [[frame["symbol"] for frame in sample["callchain"]] for sample in samples] == [
        ["hash", "load", "parse", "main"]] * 3 + [["hash", "store", "main"]]
    assert "--force" in lab.perfsym(*command, check=False).stderr
    assert lab.perfsym(*command[:-1], "perf.data", "-f", check=False).returncode


def test_kallsyms(lab):
    (lab.dir / "symbols").write_text(
        "ffffffff81000000 T _text\nffffffff81000100 T first\nffffffff81000180 T _etext\n")
    assert lab.perfsym("kallsyms", "--kallsyms", "symbols", "first", "none").stdout == (
        "first: [kernel] [kernel.kallsyms] 0xffffffff81000100-0xffffffff81000180 "
        "(0xffffffff81000100-0xffffffff81000180)\nnone: not found\n")
