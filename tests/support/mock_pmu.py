"""PMUs that this machine lacks: a made-up /sys, and pmu.c in the place of the kernel's drivers."""
import functools
import os
import subprocess
from pathlib import Path

import pytest

from support.live import need_recording
from support.sysfs import X86_EVENTS, X86_FORMAT, Sysfs

TOP_DOWN = {"slots": "event=0x00,umask=0x4", "topdown-retiring": "event=0x00,umask=0x80",
            "topdown-be-bound": "event=0x00,umask=0x83", "mem-loads-aux": "event=0x03,umask=0x82"}


@functools.cache
def build_library(folder):
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", folder / "pmu.so",
                    Path(__file__).with_name("pmu.c")], check=True)
    return str(folder / "pmu.so")


class MockPmu(Sysfs):
    """A machine with two CPUs. Settings are those of pmu.c, in lower case and without MOCK_."""

    def __init__(self, lab, library):
        need_recording()
        if os.cpu_count() < 2:
            pytest.skip("takes two CPUs")
        super().__init__(lab)
        self.env = {"LD_PRELOAD": library,
                    "ASAN_OPTIONS": lab.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}

    def set(self, **settings):
        self.env.update({f"MOCK_{name.upper()}": f"{value} " for name, value in settings.items()})
        return self

    def hybrid(self):
        super().hybrid()
        return self.set(cores="4 10")

    def top_down(self):
        return self.pmu("cpu", 4, format=X86_FORMAT, events=X86_EVENTS | TOP_DOWN)

    def perfsym(self, *arguments, **options):
        return self.lab.perfsym(*arguments, env=self.env, **options)


def mock_pmu_fixture():
    @pytest.fixture
    def fixture(lab, tmp_path_factory):
        return MockPmu(lab, build_library(tmp_path_factory.getbasetemp()))
    return fixture
