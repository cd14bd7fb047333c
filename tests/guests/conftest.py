"""Runs shell scripts in emulated guests, where `perfsym`, `perf` and `workload` are on the PATH.

    def test_something(lab, guest):
        guest(lab, "arm64", "perfsym record -g -- workload sys:100")
        assert "read_zero" in lab.perfsym("script", "--kallsyms", "kallsyms").stdout

The script runs as root, stops at the first failure, and starts in the lab's folder.
"""
import functools
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@functools.cache
def cross_build(arch):
    """The tree that is laid over the guest's root."""
    done = subprocess.run([HERE / "cross-build", arch], stdout=subprocess.PIPE, text=True,
                          check=True)
    return Path(done.stdout.strip())


class Guest:
    root = staticmethod(cross_build)

    def __call__(self, lab, arch, script, modules="", cmdline="", options=()):
        """Boots, and returns what the script printed. `options` are those of `boot`."""
        (lab.dir / "guest.sh").write_text("set -e\n" + script)
        done = subprocess.run([HERE / "boot", "-d", lab.dir, "-o", cross_build(arch), "-m", modules,
                               "-a", cmdline, *options, arch, lab.dir / "guest.sh"],
                              stdout=subprocess.PIPE, text=True, errors="replace")
        assert done.returncode == 0, done.stdout
        return done.stdout


@pytest.fixture(scope="session")
def guest():
    return Guest()
