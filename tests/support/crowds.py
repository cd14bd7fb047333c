"""Recordings with very many of one thing. Those of an ELF file have `count` samples in `work`."""
import random
import struct
import subprocess
from pathlib import Path

from support.perfdata import USER, Event, Recording
from support.programs import LOAD_ADDRESS, PID

PAGE = 0x1000
BUILD_ID = bytes(range(1, 21))
MAPPED_PADDING = 32 << 10  # smaller files are read, not mapped


def library(path, padding=MAPPED_PADDING, build_id=BUILD_ID, name="work"):
    """Writes an ELF file whose second page is one function. Its symbols follow the padding."""
    note = struct.pack("<III4s20s", 4, 20, 3, b"GNU", build_id)
    strings = b"\0.text\0" + name.encode() + b"\0"
    symbols = bytes(24) + struct.pack("<IBBHQQ", 7, 0x12, 0, 1, PAGE, PAGE)
    tables = 2 * PAGE + padding
    sections = [(0,) * 10, (1, 1, 6, PAGE, PAGE, PAGE, 0, 0, 16, 0),
                (0, 2, 0, 0, tables + 256, len(symbols), 3, 1, 8, 24),
                (0, 3, 0, 0, tables + 256 + len(symbols), len(strings), 0, 0, 1, 0)]
    with open(path, "wb") as file:
        file.write(struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, tables, 0,
                               64, 56, 2, 64, len(sections), 3)
                   + struct.pack("<IIQQQQQQ", 1, 5, PAGE, PAGE, PAGE, PAGE, PAGE, PAGE)
                   + struct.pack("<IIQQQQQQ", 4, 4, 176, 176, 176, len(note), len(note), 4) + note)
        file.seek(tables)
        file.write(b"".join(struct.pack("<IIQQQQIIQQ", *section) for section in sections)
                   + symbols + strings)
    return Path(path)


def begin(fields="ip tid time period callchain"):
    rec = Recording(Event(fields=fields, period=1))
    rec.comm(PID, "app")
    return rec


def map_page(rec, path, page=0, pid=PID, build_id=BUILD_ID):
    rec.mmap(pid, LOAD_ADDRESS + page * PAGE, PAGE, path, PAGE, build_id)


def hit_page(rec, page=0, pid=PID, **more):
    address = LOAD_ADDRESS + page * PAGE + 16
    rec.sample(pid, address, callchain=[USER, address], **more)


def processes(folder, count):
    """They all stay alive. Half of them exec."""
    rec, path = begin(), library(folder / "lib")
    map_page(rec, path)
    for pid in range(PID + 1, PID + 1 + count):
        rec.fork(pid, PID)
        if pid % 2:
            rec.comm(pid, "app", exec=True)
            map_page(rec, path, pid=pid)
        hit_page(rec, pid=pid)
    return rec


def mappings(folder, count):
    rec, path = begin(), library(folder / "lib")
    for page in range(count):
        map_page(rec, path, 2 * page)
        hit_page(rec, page // 2 * 2)
    return rec


def forks_with_anonymous_code(folder, count):
    """As many forks as mappings of anonymous code. Each child also runs in one of those."""
    rec = begin()
    map_page(rec, library(folder / "lib"))
    for page in range(1, count + 1):
        rec.mmap(PID, LOAD_ADDRESS + 2 * page * PAGE, PAGE, "//anon")
    for page in range(1, count + 1):
        rec.fork(PID + page, PID)
        hit_page(rec, pid=PID + page)
        hit_page(rec, 2 * page, pid=PID + page)
    return rec


def files(folder, count, with_ids=True):
    rec = begin()
    for page in range(count):
        build_id = struct.pack("<I", page + 1) * 5
        path = library(folder / f"lib{page}", build_id=build_id)
        map_page(rec, path, page, build_id=build_id if with_ids else None)
        hit_page(rec, page)
    return rec


def endless_pipe(rec, rounds):
    """Yields `rec` as a pipe, and then blocks of 1,024 samples of 1 KiB with ever later times."""
    yield rec.as_pipe()
    address = LOAD_ADDRESS + 16
    rec.sample(PID, address, callchain=[USER, address], raw=bytes(956))
    block = bytearray(rec.records.pop() * 1024)
    times = memoryview(block).cast("Q")[3::len(block) // 1024 // 8]
    while True:
        times[:] = memoryview(struct.pack("1024Q", *range(rec.now, rec.now + 1024))).cast("Q")
        rec.now += 1024
        yield bytes(block) + rec.framed(68) * rounds


def equal_samples(mib):
    """Each compressed record holds 16 MiB of samples, of 32 KiB each."""
    rec = begin("ip tid time raw")
    rec.sample(PID, LOAD_ADDRESS, raw=bytes(32732))
    frame = subprocess.run(["zstd", "-c"], input=rec.records.pop() * 512, check=True,
                           capture_output=True).stdout
    for _ in range(mib // 16):
        rec.raw_record(81, frame)
    rec.features[27] = rec.pack("5I", 0, 1, 1, 1, 1 << 24)
    return rec


def distinct_deep_stacks(folder, count, depth=8000):
    """Each is a random walk through 500 unnamed addresses."""
    rec, chooser = begin(), random.Random(1)
    for _ in range(count):
        frames = chooser.choices(range(0x1000, 0x1000 + 500), k=depth)
        rec.sample(PID, frames[0], callchain=[USER, *frames])
    return rec


def deep_stacks(folder, count, depth=8000):
    """A recursion through `work` and unnamed code, sampled at `count` depths up to `depth`."""
    rec = begin()
    map_page(rec, library(folder / "lib"))
    chain = [LOAD_ADDRESS + 16 if level % 2 else 0x1000 + level % 6 for level in range(depth)]
    for sample in range(count):
        frames = chain[sample * depth // count:]
        rec.sample(PID, frames[0], callchain=[USER, *frames])
    return rec
