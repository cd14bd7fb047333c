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

    def plain(self):
        """One kind of core, with no names of its own."""
        return self.pmu("cpu", 4, format=X86_FORMAT)

    def hybrid(self, events=X86_EVENTS):
        self.pmu("cpu_core", 4, cpus="0", format=X86_FORMAT, events=events)
        self.pmu("cpu_atom", 10, cpus="1", format=X86_FORMAT, events=events)
        return self.set(cores="4 10")

    def uncore(self):
        code = {"event": "config:0-7"}
        for number in 0, 1:
            self.pmu(f"uncore_imc_{number}", 21 + number, cpumask="0", format=code,
                     events={"cas": "event=4"})
        return self.pmu("power", 20, cpumask="0", format=code, events={
            "energy-pkg": "event=2", "energy-pkg.unit": "Joules", "energy-pkg.scale": "2.5e-7"})

    def topology(self):
        """Each CPU is a core and a cluster with a first cache of its own. All else is shared."""
        for cpu in 0, 1:
            folder = f"devices/system/cpu/cpu{cpu}"
            numbers = {"physical_package_id": 0, "die_id": 0, "core_id": cpu, "cluster_id": cpu}
            for name, number in numbers.items():
                self.write(f"{folder}/topology/{name}", number)
            for index, (level, sharers) in enumerate([(1, cpu), (3, "0-1")]):
                cache = {"level": level, "shared_cpu_list": sharers, "type": "Unified",
                         "size": "32K", "coherency_line_size": 64, "number_of_sets": 64,
                         "ways_of_associativity": 8}
                for name, value in cache.items():
                    self.write(f"{folder}/cache/index{index}/{name}", value)
            self.write("devices/system/node/node0/cpulist", "0-1")
            (self.root / folder / "node0").symlink_to("../../node/node0")
            (self.root / f"devices/system/node/node0/cpu{cpu}").symlink_to(f"../../cpu/cpu{cpu}")
        self.write("devices/system/node/possible", 0)
        return self

    def top_down(self):
        return self.pmu("cpu", 4, format=X86_FORMAT, events=X86_EVENTS | TOP_DOWN)

    def perfsym(self, *arguments, **options):
        return self.lab.perfsym(*arguments, env=self.env, **options)


def mock_pmu_fixture():
    @pytest.fixture
    def fixture(lab, tmp_path_factory):
        return MockPmu(lab, build_library(tmp_path_factory.getbasetemp()))
    return fixture
