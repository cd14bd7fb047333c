"""Small kernels: recordings of them, their kallsyms, and their vmlinux, .ko and kcore files."""
import struct
from pathlib import Path

from support.perfdata import Event, Recording

TEXT = 0xffffffff81000000
MODULES = 0xffffffffc0000000
KERNEL_ID = bytes(range(1, 21))
MACHINES = {"x86_64": 62, "aarch64": 183}
CORE = [(0, "T", "_text"), (0, "T", "_stext"), (0x100, "T", "schedule"), (0x200, "t", "read_zero"),
        (0x1000, "T", "_etext")]


class KernelRecording(Recording):
    """Begins with the kernel's mapping record, as recorders write it."""

    def __init__(self, text=TEXT, length=0x1000, reference="_text", build_id=KERNEL_ID,
                 fields="ip tid time", **options):
        super().__init__(Event(fields=fields), **options)
        if text is not None:
            self.mmap(-1, text, length, "[kernel.kallsyms]" + reference, offset=text,
                      build_id=build_id, mode="kernel", time=0)

    def module(self, start, length, path, **options):
        self.mmap(-1, start, length, path, time=0, **{"mode": "kernel"} | options)

    def hit(self, *addresses, mode="kernel"):
        for address in addresses:
            self.sample(1, address, mode=mode)
        return self

    def poke(self, address, old, new):
        body = self.pack("QHH", address, len(old), len(new)) + old + new
        self.kernel_record(20, body + b"\0" * (-len(body) % 8), misc=1)

    def bpf_programs(self, *programs, strings=b""):
        """Each is (functions, lines): (address, tag, code) and (address, file offset, line)."""
        self.features[25] = bytearray(self.pack("I", len(programs)))
        for functions, lines in programs:
            info, data = bytearray(232), b""
            for count_at, pointer_at, count, contents in (
                    (16, 24, sum(len(f[2]) for f in functions), b"".join(f[2] for f in functions)),
                    (104, 112, len(functions), self.words([f[0] for f in functions])),
                    (108, 120, len(functions), b"".join(self.pack("I", len(f[2]))
                                                        for f in functions)),
                    (180, 184, len(functions), b"".join(f[1] for f in functions)),
                    (168, 160, len(lines), self.words([line[0] for line in lines])),
                    (148, 152, len(lines), b"".join(self.pack("4I", 0, file, 0, line << 10)
                                                    for _, file, line in lines))):
                info[count_at:count_at + 4] = self.pack("I", count)
                info[pointer_at:pointer_at + 8] = self.words([len(data)])
                data += contents + b"\0" * (-len(contents) % 8)
            info[128:132], info[172:180] = self.pack("I", 1), self.pack("II", 16, 8)
            self.features[25] += self.pack("IIQ", len(info), len(data), 0b111011001) + info + data
        btf = self.pack("HBB5I", 0xeb9f, 1, 0, 24, 0, 0, 0, len(strings)) + strings
        self.features[26] = self.pack("III", 1, 1, len(btf)) + btf


def named(lab, recording, *options, **how):
    """ "symbol+offset (object)" for each sample."""
    return [line.split(" ", 1)[1]
            for line in lab.script(recording, "-F", "ip,sym,symoff,dso", *options, **how)]


def code_at(lab, recording, *options):
    """The instruction of each sample in hex; "" where it cannot be read."""
    return [line.partition("insn:")[2].replace(" ", "")
            for line in lab.script(recording, "-F", "ip,insn", *options)]


def save(path, contents):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def kallsyms(text=TEXT, core=CORE, digits=16, **modules):
    """Each keyword is an owner, with its (address, name) pairs."""
    return "".join([f"{text + at:0{digits}x} {kind} {name}\n" for at, kind, name in core]
                   + [f"{at:0{digits}x} t {name}\t[{owner}]\n"
                      for owner, symbols in modules.items() for at, name in symbols])


def _header(kind, arch, segments, sections_at=0, sections=0):
    return struct.pack("<4sBBB9xHHIQQQIHHHHHH", b"\x7fELF", 2, 1, 1, kind, MACHINES[arch], 1, 0,
                       64 * bool(segments), sections_at, 0, 64, 56, segments, 64, sections,
                       max(sections - 1, 0))


def _segment(offset, address, size):
    return struct.pack("<II6Q", 1, 7, offset, address, 0, size, size, 1)


def kcore(segments, arch="aarch64"):
    """`segments` holds (address, contents), or (address, contents, claimed size)."""
    start, table, data = 64 + 56 * len(segments), b"", b""
    for address, contents, *size in segments:
        table += _segment(start + len(data), address, size[0] if size else len(contents))
        data += contents
    return _header(4, arch, len(segments)) + table + data


def _elf(kind, arch, code, symbols, build_id, address=0, relocations=()):
    strings = bytearray(1)

    def name(text):
        strings.extend(text.encode() + b"\0")
        return len(strings) - len(text) - 1
    index = {section: number + 1 for number, section in enumerate(code)} | {None: 0}
    table = bytes(24) + b"".join(
        struct.pack("<IBBHQQ", name(symbol), 0x10 + 2 * bool(size), 0, index[section], value, size)
        for symbol, section, value, size in symbols)
    count = len(code) + 5
    note = struct.pack("<III4s", 4, len(build_id), 3, b"GNU") + build_id if build_id else b""
    number = {symbol[0]: n + 1 for n, symbol in enumerate(symbols)}
    rela = b"".join(struct.pack("<QIIq", at, type, number[symbol], addend)
                    for at, type, symbol, addend in relocations)
    # name, type, flags, address, contents, link, info, alignment, entry size
    rows = [(name(section), 1, 6, address, data, 0, 0, 16, 0) for section, data in code.items()]
    rows += [(name(".note.gnu.build-id"), 7, 2, 0, note, 0, 0, 4, 0),
             (name(".rela.text"), 4, 0, 0, rela, count - 2, 1, 8, 24),
             (name(".symtab"), 2, 0, 0, table, count - 1, 1, 8, 24),
             (name(".strtab"), 3, 0, 0, strings, 0, 0, 1, 0)]
    body, headers = bytes(0x1000 - 64 - 56), bytes(64)
    for label, type, flags, at, data, *rest in rows:
        headers += struct.pack("<IIQQQQIIQQ", label, type, flags, at, 120 + len(body), len(data),
                               *rest)
        body += data + bytes(-len(data) % 16)
    return (_header(kind, arch, int(kind == 2), 120 + len(body), count)
            + _segment(0x1000, address, len(code[".text"])) + body + headers)


def vmlinux(functions=(("schedule", 0x100, 0x40), ("read_zero", 0x200, 0x40)), text=TEXT,
            build_id=KERNEL_ID, code=bytes(0x1000), arch="x86_64"):
    symbols = [(name, ".text", text + at, size)
               for name, at, size in [("_text", 0, 0), ("_stext", 0, 0), *functions]]
    return _elf(2, arch, {".text": code}, symbols, build_id, text)


def module(sections, symbols, build_id=b"", arch="x86_64", relocations=()):
    """`symbols` holds (name, section, offset, size); `relocations` are those of .text."""
    return _elf(1, arch, sections, symbols, build_id, relocations=relocations)
