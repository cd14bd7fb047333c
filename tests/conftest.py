"""Runs the command under test in a folder and a HOME of its own."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import skips

ROOT = Path(__file__).resolve().parent.parent
PERFSYM = os.path.abspath(os.environ.get("PERFSYM", ROOT / "build/perfsym"))
SANITIZER_STATUS = 99


class Lab:
    """In shell commands, $PERFSYM is the command under test."""

    def __init__(self, folder):
        self.dir = folder
        self.home = folder / "home"
        self.home.mkdir()
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("PERF_", "XDG_", "DEBUGINFOD_"))}
        self.env.update(HOME=str(self.home), DEBUGINFOD_URLS="", PERF_CONFIG_NOSYSTEM="1",
                        PERFSYM=PERFSYM, LC_ALL="C.UTF-8", TZ="UTC")
        self.env.setdefault("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
        for sanitizer in ("ASAN", "UBSAN", "TSAN"):
            self.env[f"{sanitizer}_OPTIONS"] = f"exitcode={SANITIZER_STATUS}:halt_on_error=1"

    def run(self, *command, check=True, input=b"", env=None, text=True, timeout=120):
        source = {"input": input} if input else {"stdin": subprocess.DEVNULL}
        done = subprocess.run([str(word) for word in command], cwd=self.dir, timeout=timeout,
                              env=self.env | (env or {}), capture_output=True, **source)
        done.stderr = done.stderr.decode(errors="replace")
        if text:
            done.stdout = done.stdout.decode(errors="surrogateescape")
        assert done.returncode != SANITIZER_STATUS, done.stderr
        assert not check or done.returncode == 0, f"{command}: {done.stderr}"
        return done

    def perfsym(self, *arguments, **options):
        done = self.run(PERFSYM, *arguments, **options)
        assert done.returncode >= 0, f"killed by signal {-done.returncode}: {done.stderr}"
        return done

    def sh(self, command, **options):
        return self.run("bash", "-eo", "pipefail", "-c", command, **options)

    def script(self, recording, *arguments, **options):
        """The lines that `script` prints for a Recording, with runs of spaces folded."""
        recording.write(self.dir / "perf.data")
        text = self.perfsym("script", *arguments, **options).stdout
        return [" ".join(line.split()) for line in text.splitlines() if line.strip()]

    @staticmethod
    def is_sanitized():
        return bool(re.search(b"__[at]san_init", Path(PERFSYM).read_bytes()))

    def preload(self, name):
        """The environment that puts tests/support/NAME.c into a program."""
        self.need("gcc")
        self.run("gcc", "-shared", "-fPIC", ROOT / f"tests/support/{name}.c", "-o", f"{name}.so")
        return {"LD_PRELOAD": str(self.dir / f"{name}.so")}

    @staticmethod
    def need(*programs):
        for program in programs:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help=skips.__doc__)


def pytest_configure(config):
    if config.getoption("strict_skips"):
        config.pluginmanager.register(skips)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    """For inputs that are slow to build, shared by the tests of one file."""
    return Lab(tmp_path_factory.mktemp("shared"))
