"""Fails each allocation in turn. The output is right, or the command says that memory ran out."""
import re

import pytest
from conftest import PERFSYM, ROOT

DEMO = ["-f", "-i", ROOT / "demo/perf.data", "--symfs", ROOT / "demo/symfs",
        "--kallsyms", ROOT / "demo/kallsyms", "--jobs", "1"]


@pytest.fixture(scope="module")
def preload(module_lab):
    if module_lab.is_sanitized():
        pytest.skip("the sanitizer has an allocator of its own")
    return module_lab.preload("fail_allocation")


@pytest.mark.parametrize("command", [
    "script --header -F +srcline", "report --stdio", "report --stdio --sort dso,srcline -g none",
    "export --format folded", "export --format pprof", "export --format firefox",
    "export --format speedscope", "export --format jsonl", "flamegraph -o -", "doctor"])
def test_each_allocation_fails_in_turn(lab, preload, command):
    arguments = [*command.split(), *DEMO]
    right = lab.perfsym(*arguments, env=preload)
    count = int(re.search(r"allocations: (\d+)", right.stderr)[1])
    refused, wrong = 0, {}
    for number in range(1, count + 1):
        done = lab.run(PERFSYM, *arguments, check=False,
                       env=preload | {"FAIL_ALLOCATION": str(number)})
        if done.returncode == 255 and re.search("out of memory|Cannot allocate", done.stderr):
            refused += 1
        elif (done.returncode, done.stdout) != (0, right.stdout):
            wrong[number] = done.returncode, done.stderr
    assert not wrong
    assert refused > count / 2
