"""Libraries that are mapped from inside a zip or APK."""
import os
import struct
import zipfile

import pytest

from support.build_ids import BASE, PID, SIZE, Library, local_recording, names
from support.live import RECORD, build, leaves, need_recording
from support.programs import Program

PAGE = 65536


def pack(path, *files, prefix=b""):
    """Stores each at the start of a page, as zipalign does, and returns their offsets."""
    offsets = []
    with open(path, "wb") as out:
        out.write(prefix)
        with zipfile.ZipFile(out, "w") as archive:
            archive.writestr("readme", "text" * 99, zipfile.ZIP_DEFLATED)
            for file in files:
                member = zipfile.ZipInfo(f"lib/{file.name}")
                header = out.tell() + 30 + len(member.filename) + 4
                member.extra = struct.pack("<HH", 0xd935, -header % PAGE) + bytes(-header % PAGE)
                offsets.append(header + -header % PAGE)
                archive.writestr(member, file.read_bytes())
    return offsets


@pytest.fixture(scope="module")
def libraries(module_lab):
    return [Library(module_lab, f"{name}.so", name) for name in ("first", "second")]


@pytest.mark.parametrize("prefix", [b"", b"#!/bin/sh\n"])
def test_each_mapping_is_of_its_own_member(lab, libraries, prefix):
    apk, rec = lab.dir / "app.apk", local_recording(fields="ip tid time")
    offsets = pack(apk, *(library.path for library in libraries), prefix=prefix)
    status = apk.stat()
    for slot, (library, offset) in enumerate(zip(libraries, offsets)):
        rec.mmap(PID, BASE + slot * SIZE, SIZE, apk, offset, inode=status.st_ino,
                 device=(os.major(status.st_dev), os.minor(status.st_dev)))
        rec.sample(PID, BASE + slot * SIZE + library.offset)
    rec.write(lab.dir / "perf.data")
    assert names(lab) == ["first", "second"]
    lab.sh("$PERFSYM archive -o a.tar; rm -r app.apk ~/.debug; $PERFSYM archive --unpack a.tar")
    assert names(lab) == ["first", "second"]


def test_a_path_may_name_the_member(lab, libraries):
    rec = local_recording(fields="ip tid time")
    pack(lab.dir / "app.apk", *(library.path for library in libraries))
    rec.mmap(PID, BASE, SIZE, "/app.apk!/lib/second.so", build_id=libraries[1].id)
    rec.sample(PID, BASE + libraries[1].offset)
    rec.write(lab.dir / "perf.data")
    assert names(lab, "--symfs", lab.dir) == ["second"]


def test_record_saves_the_zip(lab):
    need_recording()
    build(lab, "z.so", "void zipped(long n) { for (volatile long i = 0; i < n; i++); }",
          "-shared -fPIC")
    offset, = pack(lab.dir / "bundle", lab.dir / "z.so")
    start = Program(lab, "z.so").symbols()["zipped"].start
    build(lab, "app", f"""int main(void) {{
        char *at = mmap(0, 8192, 5, MAP_PRIVATE, open("bundle", 0), {offset});
        while (used() < 100) ((void (*)(long))(at + {start}))(999999); }}""")
    lab.sh(f"{RECORD} --all-user ./app; rm bundle")
    assert leaves(lab)["zipped"] > 20
