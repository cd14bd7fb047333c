"""Files that differ under one build ID, and cache entries that are damaged."""
import os
import re
import tarfile

import pytest

from support.live import RECORD, build, leaves, need_kernel_addresses, need_recording, spinner
from support.programs import Program, compile_program

ID = "01" * 20
SAME_ID = f"-Wl,--build-id=0x{ID}"
ENTRY = f"~/.debug/.build-id/01/{ID[2:]}"
USER_RECORD = RECORD + " --all-user"
ENOUGH = 20
HERE = os.uname().release
UNKNOWN = ["[unknown]"]


def only(lab, name, *others, path="perf.data"):
    found = leaves(lab, path)
    return found[name] > ENOUGH and not any(found[other] for other in others)


def program(lab, name, function, padding=0, flags=""):
    app = compile_program(lab, name, f'void pad(void) {{ asm(".fill {padding},1,0"); }}'
                          f"void {function}(void) {{}} int main(void) {{}}", f"{SAME_ID} {flags}")
    app.hot = [app.symbols()[function].start]
    return app


def zero(lab, path, section):
    """Keeps the file's size and time."""
    listing = lab.sh(f"readelf -SW {path}").stdout
    offset, size = re.search(rf"{section} +\w+ +\w+ (\w+) (\w+)", listing).groups()
    lab.sh(f"touch -r {path} time; dd if=/dev/zero of={path} bs=1 seek={int(offset, 16)} "
           f"count={int(size, 16)} conv=notrunc; touch -r time {path}")


def test_each_mapping_keeps_its_own_program(lab):
    need_recording()
    spinner(lab, "one", "first", SAME_ID)
    spinner(lab, "two", "other", SAME_ID)
    lab.sh(f"touch -r one two; {USER_RECORD} -o one.data ./one;"
           f"{USER_RECORD} sh -c 'cp two app; ./app 60 one 2; rm app; cp one app; ./app';"
           "$PERFSYM buildid-cache -a two; rm one two app")
    assert only(lab, "first", "other", path="one.data")
    assert only(lab, "first") and only(lab, "other")
    lab.sh("$PERFSYM archive -o both.tar; $PERFSYM archive -i one.data -o one.tar; rm -r ~/.debug;"
           "$PERFSYM archive --unpack both.tar")
    assert only(lab, "first") and only(lab, "other")
    lab.sh("rm -r ~/.debug/{*,.build-id}; tar xf one.tar -C ~/.debug")
    assert only(lab, "first", "other", path="one.data")


def test_a_patched_program_is_not_named_by_its_original(lab):
    need_recording()
    lab.need("patchelf", "perf")
    spinner(lab, "app", flags="-no-pie")
    lab.sh(f"{USER_RECORD} -o before.data ./app; cp app original;"
           f"patchelf --set-rpath /{'x' * 200} app; {USER_RECORD} ./app; rm app")
    assert Program(lab, "original").code[0].offset == 0x1000
    assert only(lab, "ran") and only(lab, "ran", path="before.data")
    assert lab.sh("perf script").stdout.count(" ran+") > ENOUGH
    lab.sh("rm -r ~/.debug; mv original app")
    assert not leaves(lab)["ran"] and only(lab, "ran", path="before.data")


def test_a_fuller_copy_of_the_recorded_program_still_serves(lab):
    need_recording()
    spinner(lab, "full")
    lab.sh(f"strip -o app full; {USER_RECORD} -N ./app; mv full app")
    assert only(lab, "ran")


def test_the_original_names_its_stripped_and_patched_copy(lab):
    need_recording()
    lab.need("patchelf")
    spinner(lab, "original", flags="-no-pie")
    lab.sh(f"strip -o app original; patchelf --set-rpath /{'x' * 200} app; {USER_RECORD} ./app")
    assert not leaves(lab)["ran"]
    lab.sh("$PERFSYM buildid-cache -a original; rm app original")
    assert only(lab, "ran")


def test_each_stripped_program_gets_its_own_debug_file(lab):
    need_recording()
    for name, time in ("first", 60), ("other", 61):
        build(lab, name, f"SPINNER({name}) int main(void) {{ {name}({time}); }}", f"-g {SAME_ID}")
        lab.sh(f"objcopy --only-keep-debug {name} {name}.debug; strip {name};"
               f"objcopy --add-gnu-debuglink={name}.debug {name};"
               f"{USER_RECORD} -o {name}.data ./{name}")
    assert only(lab, "first", "other", path="first.data")
    assert only(lab, "other", "first", path="other.data")


def test_without_a_tag_the_mapping_or_the_inode_decides(lab):
    small, large = program(lab, "small", "first"), program(lab, "large", "other", 20000)
    lab.sh("$PERFSYM buildid-cache -a small,large")
    assert small.names(small.hot, path="/gone") == ["first"]
    assert large.names(large.hot, path="/gone") == ["other"]

    twin = program(lab, "twin", "third")
    status = twin.path.stat()
    rec = twin.recording(twin.hot, build_id=None, inode=status.st_ino,
                         device=(os.major(status.st_dev), os.minor(status.st_dev)))
    rec.build_id(str(twin.path), twin.build_id)
    assert lab.script(rec, "-G", "-F", "ip,sym")[0].endswith("third")


def test_where_nothing_decides_there_is_no_name(lab):
    one = program(lab, "one", "first")
    program(lab, "two", "other")
    lab.sh("$PERFSYM buildid-cache -a one,two")
    assert one.names(one.hot, path="/gone") == UNKNOWN
    assert "ambiguous" in lab.perfsym("script").stderr
    assert one.names(one.hot, release=HERE) == one.names(one.hot, "--trust-paths") == ["first"]


@pytest.mark.parametrize("section", [".symtab", ".strtab", ".debug_info", ".text", None])
def test_a_damaged_entry_hides_nothing_and_is_mended(lab, section):
    app = program(lab, "app", "first", flags="-g")
    lab.sh("$PERFSYM buildid-cache -a app")
    if section:
        zero(lab, f"{ENTRY}/elf", section)
    else:
        lab.sh(f"truncate -s -100 {ENTRY}/elf")
    assert app.frames(app.hot, release=HERE)[0][0][::2] == ("first", 1)
    lab.sh(f"$PERFSYM buildid-cache -a app; cmp app {ENTRY}/elf")


def test_record_mends_an_entry_and_leaves_a_sound_one_alone(lab):
    need_recording()
    spinner(lab, "app", flags=SAME_ID)
    first, second = lab.sh(f"for _ in 1 2; do {USER_RECORD} ./app; stat -c %i,%z {ENTRY}/elf; done"
                           ).stdout.splitlines()
    assert first == second
    zero(lab, f"{ENTRY}/elf", ".symtab")
    lab.sh(f"{USER_RECORD} ./app; cmp app {ENTRY}/elf")
    assert lab.sh(f"ls {ENTRY}/").stdout == "elf\n"


def test_a_damaged_entry_is_not_archived(lab):
    app = program(lab, "app", "first")
    app.recording(app.hot).write(lab.dir / "perf.data")
    lab.sh("$PERFSYM buildid-cache -a app; rm app")
    zero(lab, f"{ENTRY}/elf", ".symtab")
    assert "symbol table is damaged" in lab.perfsym("archive", "-o", "a.tar").stderr
    assert not any(member.isfile() for member in tarfile.open(lab.dir / "a.tar"))


@pytest.mark.parametrize("size", ["0", "-10"])
def test_record_mends_a_cut_kallsyms(lab, size):
    need_recording("-e", "cpu-clock:k")
    need_kernel_addresses()
    lab.sh(f"{RECORD} true; truncate -s {size} ~/.debug/*kallsyms*/*/kallsyms*; {RECORD} true")
    copies = [path.read_bytes() for path in lab.home.rglob("kallsyms*")]
    assert len(copies) == 2 and all(b" _etext\n" in copy and copy[-1:] == b"\n" for copy in copies)
