"""Builds programs, and asks the command what it makes of addresses in them."""
import re
import struct
from collections import namedtuple
from pathlib import Path

from support.perfdata import USER, Event, Recording

PID = 2**22 + 7  # above any real one
LOAD_ADDRESS = 0x10000000
MACHINES = {3: "i686", 22: "s390x", 40: "armv7l", 62: "x86_64", 183: "aarch64", 243: "riscv64"}
Segment = namedtuple("Segment", "offset address size")
Frame = namedtuple("Frame", "function file line")


class Program:
    """What an ELF file says of itself at this moment, by binutils and by its headers."""

    def __init__(self, lab, path):
        self.lab, self.path = lab, lab.dir / path
        with open(self.path, "rb") as file:
            self.arch = MACHINES[self._machine(file.read(20))]
        listing = lab.run("readelf", "-W", "--segments", "--sections", "--notes", self.path,
                          check=False).stdout
        self.code = [Segment(*(int(word, 16) for word in words)) for words in re.findall(
            r"^ +LOAD +(\S+) (\S+) \S+ (\S+) \S+ ..E", listing, re.M)]
        self.sections = {name: range(int(start, 16), int(start, 16) + int(size, 16))
                         for name, start, size in re.findall(
                             r"^ +\[ *\d+\] (\S+) +\S+ +(\w+) \w+ (\w+)", listing, re.M)
                         if name != "NULL"}
        found = re.search(r"Build ID: (\w+)", listing)
        self.build_id = bytes.fromhex(found[1]) if found else None

    @staticmethod
    def _machine(header):
        return struct.unpack("<H" if header[5] == 1 else ">H", header[18:])[0]

    def symbols(self, *options):
        """The range of each, by nm."""
        return dict(symbols_of(self.lab, self.path, *options))

    def run_time_address(self, address):
        segment = next(s for s in self.code if 0 <= address - s.address < s.size)
        return LOAD_ADDRESS + address - segment.address + segment.offset

    def recording(self, addresses, path=None, release="1.0-test", **identity):
        """One sample at each address. The mapping has the build ID unless told otherwise."""
        rec = Recording(Event(fields="ip tid time callchain"), arch=self.arch, release=release)
        rec.comm(PID, "app")
        self.add_to(rec, addresses, path, **identity)
        return rec

    def add_to(self, rec, addresses, path=None, **identity):
        for segment in self.code:
            start = segment.offset & -4096
            rec.mmap(PID, LOAD_ADDRESS + start, segment.offset + segment.size - start,
                     path or self.path, start, **{"build_id": self.build_id, **identity})
        for address in map(self.run_time_address, addresses):
            rec.sample(PID, address, callchain=[USER, address])

    def names(self, addresses, *arguments, **identity):
        return names_in(self.lab, self.recording(addresses, **identity), *arguments)

    def frames(self, addresses, *arguments, **identity):
        return frames_in(self.lab, self.recording(addresses, **identity), *arguments)


def frames_in(lab, recording, *arguments):
    """For each sample, its inline chain from the innermost function."""
    recording.write(lab.dir / "perf.data")
    text = lab.perfsym("script", "-F", "ip,sym,srcline", "--full-source-path", *arguments).stdout
    return [[_frame(*parts) for parts in re.findall(r"^\t *\w+ (.*)(?:\n  (.*))?", block, re.M)]
            for block in text.strip("\n").split("\n\n")]


def symbols_of(lab, path, *options):
    listing = lab.run("nm", "--defined-only", "-P", *options, path).stdout
    return [(name, range(int(start, 16), int(start, 16) + int(size or "0", 16)))
            for name, start, size in re.findall(r"^(\S+) \w (\w+) (\w*)$", listing, re.M)]


def _frame(function, place):
    found = re.fullmatch(r"(.*):(\d+)( \(inlined\))?", place)
    function = function.removesuffix(" (inlined)")
    return Frame(function, found[1], int(found[2])) if found else Frame(function, None, 0)


def names_in(lab, recording, *arguments, **options):
    lines = lab.script(recording, "-G", "-F", "ip,sym", *arguments, **options)
    return [line.split(" ", 1)[1] for line in lines]


def compile_program(lab, name, source, flags="", compiler="gcc", suffix="c"):
    lab.need(compiler.split()[0])
    Path(lab.dir, f"{name}.{suffix}").write_text(source)
    lab.sh(f"{compiler} -O1 -Wl,--build-id -o {name} {name}.{suffix} {flags}")
    return Program(lab, name)
