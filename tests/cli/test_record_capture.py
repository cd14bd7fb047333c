"""What `record` saves while it runs: each test takes the files away, and wants the names."""
import os
import platform
import re
import signal
from pathlib import Path

import pytest

from support.build_ids import Parsed
from support.live import (RECORD, Background, build, expect, leaves, need_kernel_addresses,
                          need_recording, need_root, patient, spinner, wait_until)

ENOUGH = 20  # of the 120 samples that 60 ms give
USER_RECORD = RECORD + " --all-user"  # spares each test a copy of kallsyms
NO_ID = "-Wl,--build-id=none"

JIT = r"""int main(void) {
    char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[64];
    memcpy(code, "\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\xc3", 10); /* count ecx down, return */
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx a generated\n", (long)code);
    fclose(map);
    while (used() < 100 || !saved("perf-*.map")) ((void (*)(void))code)(); }"""
# The child runs code that only its parent has named, and then code that only it names itself.
FORKING_JIT = r"""
static void name(char *code, const char *name) {
    char path[64];
    memcpy(code, "\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\xc3", 10);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx a %s\n", (long)code, name);
    fclose(map);
    puts(path), fflush(stdout);
}
static void run(char *code) { for (long end = used() + 60; used() < end;) ((void (*)())code)(); }
int main(int count, char **words) {
    char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    name(code, "parents");
    usleep(atoi(words[1]) * 1000);
    if (fork()) return wait(0) < 0;
    run(code), name(code + 16, "childs"), run(code + 16);
}"""


@pytest.fixture(autouse=True)
def permitted():
    need_recording()


def cached(lab, member="elf"):
    return {path.parent.parent.name for path in (lab.home / ".debug").rglob(member)}


@pytest.mark.parametrize("flags", ["", NO_ID])
def test_two_builds_at_one_path(lab, flags):
    spinner(lab, "one", "first", flags)
    spinner(lab, "two", "second", flags)
    lab.sh(f"{USER_RECORD} -z sh -c 'mv one app; ./app 60 app; mv two app; ./app 60 app 2; rm app'")
    assert leaves(lab)["first"] > ENOUGH and leaves(lab)["second"] > ENOUGH


def test_a_hash_does_not_get_in_perfs_way(lab):
    spinner(lab, "app", flags=NO_ID)
    lab.sh(f"{USER_RECORD} ./app")
    lab.need("perf")
    assert lab.sh("perf script").stdout.count(" ran+") == leaves(lab)["ran"] > ENOUGH
    assert not re.search("[0-9a-f]{40} .*/app", lab.sh("perf buildid-list").stdout)
    lab.sh("$PERFSYM archive perf.data; rm -r app ~/.debug; mkdir ~/.debug;"
           "tar xf perf.data.tar.* -C ~/.debug")
    assert leaves(lab)["ran"] > ENOUGH


def test_an_id_that_the_kernel_cannot_find_is_filled_in(lab):
    """The kernel reads notes by the program headers, and takes no ID of more than 20 bytes."""
    build_id = bytes(range(1, 33)).hex()
    spinner(lab, "app", flags=f"-Wl,--build-id=0x{build_id}")
    lab.sh(f"{USER_RECORD} sh -c './app 60 app; rm app'")
    assert f"<{build_id[:40]}>" in lab.perfsym("script", "--show-mmap-events").stdout
    assert build_id[:40] in lab.perfsym("buildid-list").stdout
    assert leaves(lab)["ran"] > ENOUGH


def test_a_memfd(lab):
    spinner(lab, "app")
    build(lab, "loader", """int main(void) {
        char block[4096], *words[] = { "app", "60", "memfd*", 0 };
        int fd = memfd_create("app", 0);
        for (long size; (size = read(0, block, sizeof block)) > 0;) sink = write(fd, block, size);
        fexecve(fd, words, environ); }""")
    lab.sh(f"{USER_RECORD} ./loader <app; rm app")
    assert leaves(lab)["ran"] > ENOUGH


def test_a_container_with_its_debug_file(lab):
    need_root(lab, "unshare -m mount -t tmpfs none /mnt")
    spinner(lab, "full", flags="-g")
    lab.sh("objcopy --only-keep-debug full app.debug; strip -o app full; rm full;"
           "objcopy --add-gnu-debuglink=app.debug app; mkdir box")
    lab.sh(f"{USER_RECORD} unshare -m sh -c 'mount -t tmpfs none box; mv app app.debug box;"
           "box/app 60 app 2'")
    assert not list((lab.dir / "box").iterdir()) and leaves(lab)["ran"] > ENOUGH


def test_the_perf_map_of_a_container(lab):
    need_root(lab, "unshare -mpf mount -t tmpfs none /tmp")
    if platform.machine() != "x86_64":
        pytest.skip("the generated code is x86-64")
    build(lab, "jit", JIT)
    lab.sh(f"{USER_RECORD} unshare -mpf sh -c 'mount -t tmpfs none /tmp; ./jit; true'")
    assert leaves(lab)["generated"] > ENOUGH


def record_forking_jit(lab, command):
    """Wants the names, and gives how many of the two maps were left."""
    if platform.machine() != "x86_64":
        pytest.skip("the generated code is x86-64")
    build(lab, "jit", FORKING_JIT)
    for variable in ("NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "ERL_FLAGS", "PYTHONPERFSUPPORT",
                     "DOTNET_PerfMapEnabled"):
        lab.env.pop(variable, None)
    maps = [Path(path) for path in lab.sh(command).stdout.split()]
    found, left = leaves(lab), [path for path in maps if path.exists()]
    for path in left:
        path.unlink()
    assert found["parents"] > ENOUGH and found["childs"] > ENOUGH
    return len(left)


@patient
def test_the_perf_map_of_a_forked_child(scale, lab):
    expect(record_forking_jit(lab, f"{USER_RECORD} --runtimes ./jit {20 * scale}") == 0)


def test_maps_that_were_not_saved_are_not_removed(lab):
    (lab.home / ".debug").mkdir()
    limit = f"ulimit -n {18 + 2 * os.cpu_count()}"
    assert record_forking_jit(lab, f"{limit}; {USER_RECORD} --runtimes ./jit 0") == 2
    lab.sh("rm -r ~/.debug; echo in the way >~/.debug")
    assert record_forking_jit(lab, f"{USER_RECORD} --runtimes ./jit 20") == 2


@pytest.mark.parametrize("options, flags", [("-z", ""), ("--call-graph dwarf", NO_ID)])
def test_after_kill_9_the_file_reads_with_names(lab, options, flags):
    def names():
        return lab.perfsym("script", check=False).stdout.count(" ran+")
    spinner(lab, "app", flags=flags)
    with Background(lab, f"{USER_RECORD} {options} ./app 60000") as recorder:
        wait_until(lambda: "app" in cached(lab) and names() > ENOUGH)
        recorder.send_signal(signal.SIGKILL)
    spinner(lab, "app", "never_ran", flags)
    assert names() > ENOUGH and "cpu-clock" in lab.perfsym("evlist").stdout


@patient
def test_a_file_overwritten_while_the_recorder_lags_lends_no_names(scale, lab):
    spinner(lab, "old", flags=NO_ID)
    spinner(lab, "new", "never_ran", NO_ID)
    lab.sh(f"{USER_RECORD} sh -c 'sleep {0.1 * scale}; kill -STOP $PPID; cp old app; "
           f"./app {60 * scale}; sleep {0.1 * scale}; cp new app; kill -CONT $PPID'")
    shown = lab.perfsym("script").stdout
    expect(shown.count("/app)") > ENOUGH and "never_ran" not in shown)


def test_only_what_was_hit_is_saved(lab):
    build(lab, "libidle.so", "SPINNER(idle)", "-shared -fPIC -nostartfiles")
    spinner(lab, "app", flags="-Wl,--no-as-needed ./libidle.so")
    for options, in_table, in_cache in (("-B", set(), set()), ("-N", {"app"}, set()),
                                        ("", {"app"}, {"app"}),
                                        ("--buildid-all", {"app", "libidle.so"},
                                         {"app", "libidle.so"})):
        lab.sh(f"{USER_RECORD} {options} ./app")
        assert cached(lab) & {"app", "libidle.so"} == in_cache
        table = Parsed((lab.dir / "perf.data").read_bytes()).table()
        assert {name for name in ("app", "libidle.so") if f"{lab.dir}/{name}" in table} == in_table


def test_the_vdso_and_this_boots_kallsyms(lab):
    need_recording("-e", "cpu-clock:k")
    build(lab, "app", "int main(void) { struct timespec t; while (used() < 60) "
                      "for (int i = 0; i < 20; i++) clock_gettime(CLOCK_MONOTONIC, &t); }")
    need_kernel_addresses()
    lab.sh(f"{RECORD} ./app")
    assert cached(lab, "vdso") == {"[vdso]"} and cached(lab, "kallsyms-*") == {"[kernel.kallsyms]"}
    mappings = lab.perfsym("script", "--show-mmap-events").stdout
    for name in "vdso", "kernel.kallsyms":
        assert len(re.findall(rf"<[0-9a-f]+>\]: r-xp \[{name}\]", mappings)) == 1
