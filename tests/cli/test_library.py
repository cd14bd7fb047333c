"""libperfsym, as a C program sees it."""
import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from conftest import PERFSYM, ROOT
from support import known_stacks
from support.perfdata import Event, Recording
from support.programs import PID
from support.tracing import trace_format, tracing_data

BUILD = Path(PERFSYM).parent
LINES = ["tucked hot main"] * 3 + ["cold cold main"] * 2 + ["do_read cold unmapped"] + ["main"] * 4


@pytest.fixture(scope="module")
def host(module_lab):
    lab = module_lab
    if not (BUILD / "build.ninja").exists():
        pytest.skip("the command under test is not in a build folder")
    command = json.loads((BUILD / "compile_commands.json").read_text())[0]["command"]
    lab.link = (command.split(" -")[0] + re.search(r" -fsanitize=\S+|$", command)[0]
                + f" -L{BUILD} -Wl,-rpath,{BUILD}")
    lab.sh(f"{lab.link} -D_GNU_SOURCE -I{ROOT}/include -I{ROOT}/src "
           f"{ROOT}/tests/support/library_client.c -lperfsym -o client")
    lab.program = known_stacks.build(lab)
    known_stacks.record(lab.program).write(lab.dir / "known.data")
    return lab


def client(host, *arguments, **env):
    done = host.run("./client", *arguments, env={"KALLSYMS": "kallsyms"} | env)
    return [line.strip() for line in done.stdout.splitlines()]


def test_programs_built_against_the_released_header(host):
    for name in ("stacks", "symbolize"):
        host.sh(f"{host.link} -I{ROOT}/tests/released/0.1.0 {ROOT}/examples/{name}.c -lperfsym "
                f"-o {name}")
    known_stacks.record(host.program, known_stacks.STACKS[:2]).write(host.dir / "perf.data")
    assert re.sub(r" \d{7} ", " ", host.run("./stacks").stdout).split() == (
        "app cycles 100 tucked (inlined) hot main " * 3 + "app cycles 50 cold cold main " * 2
    ).split()
    address = hex(host.program.symbols()["spot"].start)
    assert host.run("./symbolize", "app", address).stdout.split() == [
        address, "tucked", f"{host.program.path}.c:4", address, "hot", f"{host.program.path}.c:5"]


@pytest.mark.parametrize("jobs", ["0", "3"])
def test_filters(host, jobs):
    assert client(host, "samples", "known.data", JOBS=jobs) == LINES
    assert client(host, "samples", "known.data", JOBS=jobs, COMMS="helper") == LINES[5:6]
    assert client(host, "samples", "known.data", JOBS=jobs, SYMBOLS="cold") == LINES[3:5]


def test_many_workers_keep_the_order_and_can_be_cut_short(host):
    rec = known_stacks.record(host.program, known_stacks.STACKS * 4000)
    rec.records.append(b"\xff" * 16)
    rec.write(host.dir / "long.data")
    *lines, last = client(host, "samples", "long.data", JOBS="4")
    assert lines == LINES * 4000 and "long.data: damaged at offset" in last
    assert client(host, "samples", "long.data", 10, JOBS="4") == LINES


@pytest.mark.parametrize("order", "<>")
def test_tracepoint_fields(host, order):
    fields = [("int count", 8, 4), ("__data_loc char[] label", 12, 4), ("u64 big", 16, 8),
              ("char tag[4]", 24, 4), ("__rel_loc char[] near", 28, 4), ("u8 mac[2]", 32, 2),
              ("int beyond", 4000, 4), ("__data_loc char[] astray", 8, 4)]
    rec = Recording(Event("demo:tick", "ip tid time raw", type=2, config=300), order=order)
    rec.features[1] = tracing_data("demo", trace_format("tick", 300, fields, '""'), order=order)
    rec.sample(7, 1, raw=rec.pack("HBBiiIQ4sI", 300, 0, 0, 7, -3, 3 << 16 | 34, 2**63, b"full",
                                  3 << 16 | 5) + b"\xab\0hi\0ho\0")
    assert client(host, "samples", rec.write(host.dir / "trace.data")) == [
        f"unmapped count=-3 label=hi big={2**63} tag=full near=ho mac=ab00"]


def test_branches_and_memory_accesses(host):
    rec = Recording(Event(fields="ip tid time addr branch_stack weight data_src"))
    host.program.add_to(rec, [])
    spot, cold, main = (host.program.run_time_address(host.program.symbols()[name].start)
                        for name in ("spot", "cold", "main"))
    rec.sample(PID, cold, addr=4096, weight=77, data_src=66,
               branches=[(main, cold, 9 << 4 | 1), (spot, main, 2)])
    assert client(host, "samples", rec.write(host.dir / "branches.data")) == [
        "cold main>cold/9/2 hot>main/0/1 4096/77/66"]


def test_columns_of_a_merged_profile_outlive_it(host):
    stacks = known_stacks.STACKS
    assert client(host, "periods", "known.data", "stacks") == [
        str(count * period) for *_, count, period in stacks] * 2
    assert client(host, "periods", "known.data", "samples") == [
        str(period) for *_, count, period in stacks for _ in range(count)] * 2
    assert client(host, "periods", "known.data", "frames") == []
    assert client(host, "periods", "known.data", "legs") == ["error: a profile has no table 'legs'"]


def test_a_running_process(host):
    host.need("gcc")
    (host.dir / "waiter.c").write_text("""#include <stdio.h>
        int main(void) { printf("%p\\n", main); fflush(stdout); return getchar(); }""")
    host.run("gcc", "-fPIE", "-pie", "waiter.c", "-o", "waiter")
    with subprocess.Popen([host.dir / "waiter"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as child:
        address = child.stdout.readline().strip()
        assert client(host, "process", child.pid, address, "10", hex(known_stacks.TEXT + 0x110)
                      ) == ["main", "unmapped", "do_read"]
    assert client(host, "process", child.pid) == [f"error: process {child.pid}: No such process"]


def test_the_running_kernel(host):
    with open("/proc/kallsyms") as symbols:
        address = next(line.split()[0] for line in symbols if line.endswith(" vfs_read\n"))
    assert client(host, "process", 0, address, KALLSYMS="") == [
        "vfs_read" if int(address, 16) else "unmapped"]


@pytest.fixture(scope="module")
def large(host):
    """Its symbols and DWARF lie far from its start, and take many of the blocks that are read."""
    names = ", ".join(f"variable_with_a_long_name_{number}" for number in range(20000))
    return known_stacks.build(host, "large",
                              f"{known_stacks.SOURCE} char bulk[1 << 21] = {{1}}, {names};")


@pytest.mark.parametrize("maps", [{}, {"MAPS": "1"}])
def test_a_large_file(host, large, maps):
    known_stacks.record(large).write(host.dir / "large.data")
    assert client(host, "samples", "large.data", JOBS="3", **maps) == LINES


@pytest.mark.parametrize("flags, wanted", [
    (f"-I{ROOT}/tests/released/0.1.0", "tucked\ntucked\nown handler\n"),
    (f"-I{ROOT}/include -DMAPS", "tucked\n.*/victim shrank.*\nother handler\n")],
    ids=["released header", "mapping"])
def test_a_shrinking_file_spares_the_host_whose_faults_stay_its_own(host, large, flags, wanted):
    host.sh(f"{host.link} {flags} {ROOT}/tests/support/shrinking_host.c -lperfsym -o shrinking")
    for env, status in ({}, -signal.SIGBUS), ({"HANDLES": "1"}, 42):
        shutil.copy(large.path, host.dir / "victim")
        done = host.run("./shrinking", "victim", hex(large.symbols()["spot"].start), env=env,
                        check=False)
        assert re.fullmatch(wanted, done.stdout) and done.returncode == status
