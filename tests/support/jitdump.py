"""Assembles jitdump files, independently of the code under test."""
import struct
from pathlib import Path

V8_MARK = 0xdeadbeef


class JitDump:
    def __init__(self, pid, order="<", machine=62, opened=0, cycles=False, padding=0):
        self.pid, self.order, self.count = pid, order, 0
        self.data = self.pack("6IQQ", 0x4a695444, 1, 40, machine, padding, pid, opened, cycles)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, time, body):
        self.data += self.pack("IIQ", kind, 16 + len(body), time) + body

    def load(self, time, address, code, name, pid=None):
        """`code` is bytes or a size. Returns the number by which a move refers to it."""
        code, pid = bytes(code), pid or self.pid
        self.count += 1
        self.record(0, time, self.pack("IIQQQQ", pid, pid, address, address, len(code), self.count)
                    + name.encode() + b"\0" + code)
        return self.count

    def move(self, time, number, old, new, size):
        self.record(1, time, self.pack("II5Q", self.pid, self.pid, new, old, new, size, number))

    def lines(self, address, rows):
        """Describes the next load at `address` by (offset, line, file) rows."""
        self.record(2, 0, self.pack("QQ", address, len(rows)) + b"".join(
            self.pack("QII", address + offset, line, 0) + file + b"\0"
            for offset, line, file in rows))

    def unwinding(self, eh_frame):
        self.record(4, 0, self.pack("QQQ", len(eh_frame), 0, 0) + eh_frame)

    def write(self, path):
        Path(path).write_bytes(self.data)
        return path
