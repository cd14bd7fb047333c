"""The symbols that simpleperf and hiperf put in their recordings."""
import struct

import pytest

from support.perfdata import Recording, padded
from support.programs import names_in

PATH = b"/system/lib64/libdemo.so"
SYMBOLS = [(0x5000, 0x10, b"one"), (0x5010, 0x10, b"_ZN4Demo3twoEv")]
BASE, BASE_OFFSET, ELF_FILE, JIT = 0x5000, 0x4000, 2, 0x4000


def sized(data):
    return struct.pack("<I", len(data)) + data


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    return b"".join(varint(key << 3) + varint(value) if isinstance(value, int)
                    else varint(key << 3 | 2) + varint(len(value)) + value for key, value in fields)


def file_feature(rec, tail=struct.pack("<Q", BASE_OFFSET)):
    rec.features[128] = sized(
        PATH + b"\0" + struct.pack("<IQI", ELF_FILE, BASE, len(SYMBOLS)) + b"".join(
            struct.pack("<QI", start, size) + name + b"\0" for start, size, name in SYMBOLS) + tail)


def old_file_feature(rec):
    file_feature(rec, tail=b"")


def file2_feature(rec):
    rec.features[132] = sized(message(
        (1, PATH), (2, ELF_FILE), (3, BASE),
        *((4, message((1, start), (2, size), (3, name))) for start, size, name in SYMBOLS),
        (6, message((1, BASE_OFFSET)))))
    rec.features[129] = b"simpleperf_version\0one\0"


def symbol_records(rec):
    rec.raw_record(32770, rec.words([ELF_FILE, 9, BASE]) + padded(PATH))
    for start, size, name in SYMBOLS:
        rec.raw_record(32771, rec.words([start, size, 9]) + padded(name))
    rec.features[11] = struct.pack("<I", 1) + rec.string("/system/bin/simpleperf")


def hiperf_feature(rec):
    rec.features[192] = (
        struct.pack("<I", 1) + sized(PATH + b"\0") + struct.pack("<IQQ", 2, BASE, BASE_OFFSET)
        + sized(b"\0") + struct.pack("<I", len(SYMBOLS)) + b"".join(
            struct.pack("<QI", start, size) + sized(name + b"\0") for start, size, name in SYMBOLS))


def names(lab, embed, start, **mapping):
    rec = Recording(arch="aarch64")
    rec.mmap(7, start, 0x1000, PATH.decode(), **mapping)
    for offset in (0, 0x1f, 0x20):
        rec.sample(7, start + offset)
    embed(rec)
    return names_in(lab, rec)


@pytest.mark.parametrize("embed", [file_feature, old_file_feature, file2_feature, symbol_records,
                                   hiperf_feature])
def test_each_format(lab, embed):
    assert names(lab, embed, 0x70000000, offset=BASE_OFFSET) == ["one", "Demo::two", "[unknown]"]


def test_jit_symbols_go_by_run_time_address(lab):
    assert names(lab, file2_feature, BASE, offset=0x123, protection=5 | JIT) == [
        "one", "Demo::two", "[unknown]"]
