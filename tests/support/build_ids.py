"""Small libraries with chosen build IDs, recordings of them, and a reader of what perfsym wrote."""
import os
import struct
from pathlib import Path

from support.perfdata import Event, Recording

BASE = 0x7f0000000000
SIZE = 0x10000
PID = 4_200_000  # above any pid_max, so no live process answers for it


class Library:
    """One hidden function, which only .symtab or DWARF can name."""

    def __init__(self, lab, name, function="work", build_id=None, flags=()):
        self.lab, self.path, self.function = lab, lab.dir / name, function
        self.id = build_id or (name + function).encode().ljust(20, b"\x01")[:20]
        self.hex = self.id.hex()
        (lab.dir / f"{name}.c").write_text(
            '__attribute__((visibility("hidden")))\n'
            f"int {function}(int x) {{ return x * 3; }}\n")
        lab.run("gcc", "-g", "-fPIC", "-c", *flags, f"{name}.c", "-o", f"{name}.o")
        lab.run("gcc", "-shared", "-nostdlib", "-o", f"{name}.new", f"{name}.o",
                "-Wl,--build-id=" + ("none" if build_id == "" else f"0x{self.hex}"))
        (lab.dir / f"{name}.new").rename(self.path)
        symbols = lab.run("nm", self.path).stdout.split()
        self.offset = int(symbols[symbols.index(function) - 2], 16)

    def split(self):
        """Strips it, and returns the path of the debug file that it now links to."""
        debug = Path(f"{self.path}.debug")
        self.lab.run("objcopy", "--only-keep-debug", self.path, debug)
        self.lab.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", self.path)
        return debug

    def map(self, recording, slot=0, with_id=False, pid=PID, **options):
        """Returns the function's address."""
        status = self.path.stat()
        start = BASE + slot * SIZE
        recording.mmap(pid, start, SIZE, self.path, build_id=self.id if with_id else None,
                       device=(os.major(status.st_dev), os.minor(status.st_dev)),
                       inode=status.st_ino, **options)
        return start + self.offset

    def entry(self, cache=None):
        return (cache or self.lab.home / ".debug") / ".build-id" / self.hex[:2] / self.hex[2:]


def local_recording(*events, fields="ip tid time callchain", **options):
    """One that nothing shows to be from another machine."""
    host = os.uname()
    return Recording(*(events or [Event(fields=fields)]), arch=host.machine,
                     hostname=host.nodename, release=host.release, **options)


def recording_of(lab, *libraries, with_id=True):
    """Writes perf.data, with one sample in each library."""
    recording = local_recording(fields="ip tid time")
    for slot, library in enumerate(libraries):
        recording.sample(PID, library.map(recording, slot, with_id))
    recording.write(lab.dir / "perf.data")
    return recording


def names(lab, *arguments, **options):
    return lab.perfsym("script", "-F", "ip,sym", *arguments, **options).stdout.split()[1::2]


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*")
                  if path.is_symlink() or not path.is_dir())


class Parsed:
    """A perf.data in file or pipe form, taken apart."""

    def __init__(self, data):
        self.order = "<" if data[:8] == b"PERFILE2" else ">"
        self.is_pipe = self.unpack("Q", data, 8) == (16,)
        self.features, self.attr_sizes = {}, []
        if self.is_pipe:
            self.records = self.split(data[16:])
            self.attr_sizes = [self.unpack("I", record, 12)[0] for record in self.of_type(64)]
            self.features = {self.unpack("Q", record, 8)[0]: record[16:]
                             for record in self.of_type(80)}
            return
        step, attrs, attrs_size, start, size, _, _, *bitmap = self.unpack("11Q", data, 16)
        self.attr_sizes = [self.unpack("I", data, at + 4)[0]
                           for at in range(attrs, attrs + attrs_size, step)]
        self.records = self.split(data[start:start + size])
        present = [bit for bit in range(256) if bitmap[bit // 64] >> bit % 64 & 1]
        for index, feature in enumerate(present):
            offset, length = self.unpack("QQ", data, start + size + 16 * index)
            self.features[feature] = data[offset:offset + length]

    def unpack(self, layout, data, offset=0):
        return struct.unpack_from(self.order + layout, data, offset)

    def split(self, data):
        records, at = [], 0
        while at < len(data):
            kind, _, size = self.unpack("IHH", data, at)
            size += self.unpack("Q", data, at + 8)[0] if kind == 71 else 0
            records.append(data[at:at + size])
            at += size
        return records

    def of_type(self, *kinds):
        return [record for record in self.records if self.unpack("I", record)[0] in kinds]

    def table(self):
        """{path: (ID, CPU mode)}"""
        entries = self.of_type(67) if self.is_pipe else self.split(self.features.get(2, b""))
        return {entry[36:].split(b"\0")[0].decode():
                (entry[12:12 + entry[32]], self.unpack("H", entry, 4)[0] & 7) for entry in entries}

    def mappings(self):
        """[(path, ID or None)]"""
        return [(record[72 if kind == 10 else 40:].split(b"\0")[0].decode(),
                 record[44:44 + record[40]] if misc & 1 << 14 else None)
                for record in self.of_type(1, 10) for kind, misc in [self.unpack("IH", record)]]
