"""What `record` adds to the cache, under which limits, and how it is made smaller."""
import os
import platform
import time

import pytest

from support.build_ids import Library
from support.live import (RECORD, Background, build, leaves, need_recording, spinner,
                          while_it_runs)

USER_RECORD = RECORD + " --all-user"


def cached(lab):
    return {path.parent.parent.name for path in (lab.home / ".debug").rglob("elf")}


@pytest.mark.parametrize("spare", [100, 12])
def test_few_descriptors_cost_neither_the_recording_nor_the_hot_library(lab, spare):
    need_recording()
    build(lab, "model.so", "SPINNER(hot)", f"-shared -fPIC -Wl,--build-id=0x{'ab' * 20}")
    for number in range(150):
        (lab.dir / f"{number}.so").write_bytes((lab.dir / "model.so").read_bytes().replace(
            b"\xab" * 20, bytes([number + 1]) * 20))
    build(lab, "app", """#include <dlfcn.h>
        int main(void) { void *last; char name[16];
            for (int i = 0; i < 150; i++) sprintf(name, "./%d.so", i), last = dlopen(name, 2);
            ((void (*)(long))dlsym(last, "hot"))(200); }""", "-ldl")
    lab.sh(f"ulimit -n {os.cpu_count() * 2 + 6 + spare};"
           f"{USER_RECORD} --switch-output=8K --switch-max-files=50 ./app")
    assert "149.so" in cached(lab) and len(list(lab.dir.glob("perf.data.*"))) > 1


def test_a_copied_stack_saves_only_the_files_that_it_points_into(lab):
    """It attaches, as the loader's own stack points into every library."""
    need_recording()
    build(lab, "libidle.so", "SPINNER(idle)", "-shared -fPIC -nostartfiles")
    build(lab, "libmiddle.so", "void middle(void (*call)(long)) { call(60000); sink++; }",
          "-shared -fPIC")
    build(lab, "app", "SPINNER(ran) void middle(void (*)(long));"
                      'int main(void) { write(1, "\\n", 1); middle(ran); }',
          "-Wl,--no-as-needed ./libidle.so ./libmiddle.so")
    with Background(lab, "./app") as app:
        app.stdout.readline()
        lab.sh(f"{USER_RECORD} -F 500 --call-graph dwarf,1024 -p {app.pid} "
               f"{while_it_runs(app.pid)}")
    lab.sh("rm app lib*.so")
    assert cached(lab) & {"app", "libidle.so", "libmiddle.so"} == {"app", "libmiddle.so"}
    assert " middle+" in lab.perfsym("script").stdout


def test_recordings_share_an_unchanged_perf_map(lab):
    need_recording()
    if platform.machine() != "x86_64":
        pytest.skip("the generated code is x86-64")
    build(lab, "jit", r"""int main(void) {
        char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[64];
        memcpy(code, "\xeb\xfe", 2); /* jump to itself */
        sprintf(path, "/tmp/perf-%d.map", getpid());
        dprintf(creat(path, 0600), "%lx 2 generated\n", (long)code);
        close(creat("ready", 0600)); alarm(120); ((void (*)(void))code)(); }""")
    lab.sh("./jit & trap 'kill $!; rm /tmp/perf-$!.map' EXIT;"
           "until [ -e ready ]; do sleep .01; done;"
           f"for name in one two; do {USER_RECORD} -o $name -p $! {while_it_runs('$!')}; done")
    copies = [path.stat().st_ino for path in lab.home.glob(".debug/tmp/perf-*.map/*/elf")]
    assert len(copies) == 2 and len(set(copies)) == 1
    assert leaves(lab, "one")["generated"] and leaves(lab, "two")["generated"]


def test_a_recording_that_adds_much_says_so_once(lab):
    need_recording()
    spinner(lab, "app")
    with open(lab.dir / "app", "ab") as file:
        file.write(b"x" * (101 << 20))
    assert "MiB to " + str(lab.home / ".debug") in lab.sh(f"{USER_RECORD} ./app").stderr
    assert "MiB to" not in lab.sh(f"{USER_RECORD} ./app").stderr
    lab.sh("rm -r app ~/.debug")


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
def test_an_unchanged_large_file_is_not_read_again(lab, flags):
    """The kernel adds what a child has read to its parent's count."""
    need_recording()
    spinner(lab, "app", flags=flags)
    os.truncate(lab.dir / "app", 30 << 20)
    command = f"{USER_RECORD} ./app; grep rchar /proc/$$/io; :"
    first, second = (int(lab.sh(command).stdout.split()[1]) for _ in range(2))
    assert second < 20 << 20 and leaves(lab)["ran"] > 20
    assert first > 30 << 20 or not flags


def test_a_large_installed_file_without_an_id_takes_no_room(lab):
    need_recording()
    for name in "first", "other":
        spinner(lab, name, name, "-Wl,--build-id=none")
    if not lab.sh("cp --reflink first clone", check=False).returncode:
        pytest.skip("a clone is made in one step")
    lab.sh("truncate -s 20M first other; touch -d 2020-01-01 first other; cp -p first app;"
           f"{USER_RECORD} -o first.data ./app")
    link, = (lab.home / ".debug").rglob("app/*/elf")
    assert link.samefile(lab.dir / "app")
    # Rewriting it in place costs the earlier recording its names, and gives neither wrong ones.
    lab.sh(f"cp -p other app; {USER_RECORD} ./app; rm app")
    assert leaves(lab)["other"] > 20
    assert not leaves(lab, "first.data").keys() & {"first", "other"}


def test_large_data_is_left_out_until_the_file_is_added_by_hand(lab):
    need_recording()
    build(lab, "app", 'asm(".section .rodata; .fill 8 << 20,1,7; .text");'
                      "SPINNER(ran) int main(void) { ran(60); }")
    if not lab.sh("cp --reflink app clone", check=False).returncode:
        pytest.skip("a clone is made in one step")
    lab.sh(f"{USER_RECORD} ./app; mv app moved")
    copy, = (lab.home / ".debug").rglob("app/*/elf")
    assert copy.stat().st_blocks * 512 < 1 << 20 and not copy.stat().st_mode & 0o111
    assert leaves(lab)["ran"] > 20
    lab.need("perf")
    assert lab.sh("perf script").stdout.count(" ran+") > 20
    lab.sh(f"$PERFSYM buildid-cache -a moved; cmp moved {copy}")


def test_size_and_pruning(lab):
    for days, name in (1, "new"), (10, "middle"), (100, "old"):
        library = Library(lab, name)
        with open(library.path, "ab") as file:
            file.write(os.urandom(2 << 20))
        lab.perfsym("buildid-cache", "-a", name)
        for path in library.entry() / "elf", library.entry():
            os.utime(path, (time.time() - days * 86400,) * 2)
    lines = [line.split() for line in
             lab.perfsym("buildid-cache", "--size", "-l").stdout.splitlines()]
    assert [line[-1].split("/")[-1] for line in lines] == ["new", "middle", "old", ".debug"]
    assert [round(float(line[0])) for line in lines] == [2, 2, 2, 6]
    assert lab.perfsym("buildid-cache", "--prune-to", "big", check=False).returncode
    lab.perfsym("buildid-cache", "--prune-older", "30d")
    assert cached(lab) == {"new", "middle"}
    lab.perfsym("buildid-cache", "--prune-to", "3M")
    assert cached(lab) == {"new"}
