"""The Python package, installed as its users do it, on the library of the build under test."""
import json
import shutil
import textwrap
from pathlib import Path

from conftest import PERFSYM, ROOT
from support import known_stacks

SYSTEM_PYTHON = "/usr/bin/python3"


def install(lab, source, target):
    lab.run(SYSTEM_PYTHON, "-m", "pip", "install", "-q", "--no-build-isolation", "--no-index",
            "--target", target, source, timeout=600,
            env={"PERFSYM_BUILD": str(Path(PERFSYM).parent)})


def prepare(lab, python):
    """Gives `python` the package and a recording. pip builds in the source folder, hence a copy."""
    source = lab.dir / "source"
    for folder in ("python", "include"):
        shutil.copytree(ROOT / folder, source / folder)
    for file in ("setup.py", "pyproject.toml", "meson.build"):
        shutil.copy(ROOT / file, source)
    install(lab, source, "site")
    lab.python = python
    lab.env["PYTHONPATH"] = str(lab.dir / "site")
    lab.program = known_stacks.build(lab)
    known_stacks.record(lab.program).write(lab.dir / "perf.data")
    return lab


def evaluate(lab, code):
    """What the code leaves in `result`."""
    return json.loads(lab.run(lab.python, "-Xdev", "-c", (
        f"import json, perfsym\n{textwrap.dedent(code)}\nprint(json.dumps(result))")).stdout)
