"""Assembles perf.data files from readable descriptions, independently of the code under test.

    rec = Recording(Event("cpu-clock", fields="ip tid time callchain"))
    rec.comm(7, "app")
    rec.mmap(7, 0x1000, 0x2000, "/bin/app")
    rec.sample(7, 0x1234, callchain=[USER, 0x1234, 0x1800])
    rec.write(path)

Each record is one microsecond later than the one before, unless it is given a time.
"""
import struct
import subprocess
from pathlib import Path

FIELDS = ("ip tid time addr read callchain id cpu period stream_id raw branch_stack regs_user "
          "stack_user weight data_src identifier transaction regs_intr phys_addr aux cgroup "
          "data_page_size code_page_size weight_struct").split()
SAMPLE_ORDER = ("identifier ip tid time addr id stream_id cpu period read callchain raw "
                "branch_stack regs_user stack_user weight weight_struct data_src transaction "
                "regs_intr phys_addr cgroup data_page_size code_page_size aux").split()
TRAILER_ORDER = "tid time id stream_id cpu identifier".split()
FLAGS = ("disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle "
         "mmap comm freq inherit_stat enable_on_exec task watermark precise_1 precise_2 mmap_data "
         "sample_id_all exclude_host exclude_guest exclude_callchain_kernel "
         "exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward "
         "namespaces ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread "
         "remove_on_exec sigtrap defer_callchain defer_output").split()
MODES = {"unknown": 0, "kernel": 1, "user": 2, "hypervisor": 3, "guest_kernel": 4, "guest_user": 5}
READ_ENABLED, READ_RUNNING, READ_ID, READ_GROUP, READ_LOST = 1, 2, 4, 8, 16
BRANCH_CALL_STACK, BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 11, 1 << 17, 1 << 19

HYPERVISOR, KERNEL, USER, USER_DEFERRED, GUEST_KERNEL, GUEST_USER = (
    2**64 - n for n in (32, 128, 512, 640, 2176, 2560))


def padded(text, alignment=8):
    data = (text if isinstance(text, bytes) else text.encode()) + b"\0"
    return data + b"\0" * (-len(data) % alignment)


class Event:
    def __init__(self, name="cpu-clock", fields="ip tid time period", flags="sample_id_all",
                 type=1, config=0, period=1000, ids=None, read_format=0, branch_type=0,
                 user_regs=0, stack_size=0, intr_regs=0, clockid=0, size=128):
        self.__dict__.update(name=name, fields=fields.split(), flags=flags.split(), type=type,
                             config=config, period=period, ids=ids, read_format=read_format,
                             branch_type=branch_type, user_regs=user_regs, stack_size=stack_size,
                             intr_regs=intr_regs, clockid=clockid, size=size)

    def attr(self, order):
        bits = [FLAGS.index(flag) for flag in self.flags]
        # A big-endian compiler fills bit fields from the top.
        flags = sum(1 << (bit if order == "<" else 63 - bit) for bit in bits)
        sample_type = sum(1 << FIELDS.index(field) for field in self.fields)
        return struct.pack(order + "IIQQQQQ24xQQIiQ", self.type, self.size, self.config,
                           self.period, sample_type, self.read_format, flags, self.branch_type,
                           self.user_regs, self.stack_size, self.clockid,
                           self.intr_regs).ljust(self.size, b"\0")[:self.size]


class Recording:
    def __init__(self, *events, order="<", arch="x86_64", hostname="test", release="1.0-test"):
        self.events = list(events) or [Event()]
        self.order = order
        self.records = []
        self.features = {}
        self.now = 10**9
        for number, event in enumerate(self.events):
            event.ids = [100 + number] if event.ids is None else event.ids
        for feature, text in ((3, hostname), (4, release), (6, arch)):
            if text is not None:
                self.features[feature] = self.string(text)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def framed(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def raw_record(self, kind, body=b"", misc=0, payload=b""):
        """Adds a record as it stands."""
        self.records.append(self.framed(kind, body, misc) + payload)

    def _tick(self, time):
        if time is None:
            time = self.now + 1000
        self.now = time or self.now
        return time

    def _identity(self, event, pid, tid, time, cpu):
        own = self.words(event.ids[:1] or [0])
        return {"tid": self.pack("ii", pid, pid if tid is None else tid),
                "time": self.words([self._tick(time)]), "cpu": self.pack("II", cpu, 0),
                "id": own, "stream_id": own, "identifier": own}

    def kernel_record(self, kind, body, misc=0, pid=0, tid=None, time=None, cpu=0, event=None):
        """Adds a record with the sample ID that the event asks for at its end."""
        event = event or self.events[0]
        parts = self._identity(event, pid, tid, time, cpu)
        if "sample_id_all" in event.flags:
            body += b"".join(parts[field] for field in TRAILER_ORDER if field in event.fields)
        self.raw_record(kind, body, misc)

    def comm(self, pid, name, tid=None, exec=False, **when):
        body = self.pack("ii", pid, pid if tid is None else tid) + padded(name)
        self.kernel_record(3, body, exec << 13, pid, tid, **when)

    def _task(self, kind, misc, pid, parent, tid, parent_tid, time):
        tid, time = pid if tid is None else tid, self._tick(time)
        body = self.pack("iiiiQ", pid, parent, tid, parent_tid or parent, time)
        writer = (parent, parent_tid) if kind == 7 else (pid, tid)
        self.kernel_record(kind, body, misc, *writer, time)

    def fork(self, pid, parent, tid=None, parent_tid=None, synthesized=False, time=None):
        self._task(7, synthesized << 13, pid, parent, tid, parent_tid, time)

    def exit(self, pid, parent=1, tid=None, time=None):
        self._task(4, 0, pid, parent, tid, None, time)

    def mmap(self, pid, start, length, path, offset=0, build_id=None, device=(0, 0), inode=0,
             generation=0, protection=5, flags=2, mode="user", version=2, **when):
        body, misc = self.pack("iiQQQ", pid, max(pid, 0), start, length, offset), MODES[mode]
        if version == 2:
            if build_id is None:
                body += self.pack("IIQQ", *device, inode, generation)
            else:
                body += struct.pack("B3x20s", len(build_id), build_id)
                misc |= 1 << 14
            body += self.pack("II", protection, flags)
        self.kernel_record(10 if version == 2 else 1, body + padded(str(path)), misc, pid, **when)

    def ksymbol(self, address, length, name, unregister=False, kind=1, **when):
        body = self.pack("QIHH", address, length, kind, unregister) + padded(name)
        self.kernel_record(17, body, **when)

    def deferred_callchain(self, pid, cookie, addresses, **when):
        body = self.words([cookie, len(addresses), *addresses])
        self.kernel_record(22, body, MODES["user"], pid, **when)

    def round(self):
        self.raw_record(68)

    def build_id(self, path, build_id, mode="user", pid=-1):
        """Adds an entry to the table."""
        body = self.pack("i20sB3x", pid, build_id, len(build_id)) + padded(str(path), 64)
        self.features[2] = self.features.get(2, b"") + self.framed(0, body, MODES[mode] | 1 << 15)

    def _counters(self, event, counters):
        times = [1] * bin(event.read_format & (READ_ENABLED | READ_RUNNING)).count("1")
        rows = [[value] + [id] * bool(event.read_format & READ_ID)
                + [0] * bool(event.read_format & READ_LOST) for value, id in counters]
        if event.read_format & READ_GROUP:
            return self.words([len(rows), *times, *sum(rows, [])])
        return self.words([rows[0][0], *times, *rows[0][1:]] if rows else [])

    def _branches(self, event, branches):
        return self.words([len(branches)] + [0] * bool(event.branch_type & BRANCH_HW_INDEX)
                          + [word for branch in branches for word in (*branch, 0)[:3]]
                          + [0] * len(branches) * bool(event.branch_type & BRANCH_COUNTERS))

    def sample(self, pid, ip, tid=None, time=None, cpu=0, mode="user", event=None, callchain=(),
               read=(), raw=b"", branches=(), regs=(), intr_regs=(), abi=2, stack=b"", aux=b"",
               **numbers):
        """`read` holds (value, id) pairs, and `branches` (from, to[, flags]) tuples."""
        event = event or self.events[0]
        raw += b"\0" * (-(len(raw) + 4) % 8)
        copy = stack + b"\0" * (-len(stack) % 8)
        parts = self._identity(event, pid, tid, time, cpu) | {
            "ip": self.words([ip]),
            "period": self.words([numbers.get("period", event.period)]),
            "read": self._counters(event, read),
            "callchain": self.words([len(callchain), *callchain]),
            "raw": self.pack("I", len(raw)) + raw,
            "branch_stack": self._branches(event, branches),
            "regs_user": self.words([abi, *regs] if regs else [0]),
            "regs_intr": self.words([abi, *intr_regs] if intr_regs else [0]),
            "stack_user": self.words([len(copy)]) + copy + self.words([len(stack)] * bool(stack)),
            "aux": self.words([len(aux)]) + aux,
        }
        body = b"".join(parts.get(field, self.words([numbers.get(field, 0)]))
                        for field in SAMPLE_ORDER if field in event.fields)
        self.raw_record(9, body, MODES[mode] | numbers.get("misc", 0))

    def compress(self, kind=81, piece=4000):
        """Replaces the records by one zstd stream, cut into pieces without regard to them."""
        stream = subprocess.run(["zstd", "-c"], input=b"".join(self.records), check=True,
                                capture_output=True).stdout
        self.records = []
        for start in range(0, len(stream), piece):
            part = stream[start:start + piece]
            if kind == 83:
                part = self.words([len(part)]) + part + b"\0" * (-len(part) % 8)
            self.raw_record(kind, part)
        self.features[27] = self.pack("5I", 0, 1, 1, 1, 1 << 24)

    def _all_features(self):
        features = dict(self.features)
        if all(event.name for event in self.events):
            features.setdefault(12, self.pack("II", len(self.events), self.events[0].size)
                                + b"".join(event.attr(self.order) + self.pack("I", len(event.ids))
                                           + self.string(event.name) + self.words(event.ids)
                                           for event in self.events))
        return dict(sorted(features.items()))

    def as_file(self, finished=True, magic=None):
        """An unfinished file is what a killed recorder leaves: no data size and no features."""
        ids = attrs = b""
        for event in self.events:
            attrs += event.attr(self.order) + self.words([104 + len(ids), 8 * len(event.ids)])
            ids += self.words(event.ids)
        data, features = b"".join(self.records), self._all_features()
        start = 104 + len(ids) + len(attrs)
        at, table = start + len(data) + 16 * len(features), b""
        for contents in features.values():
            table += self.words([at, len(contents)])
            at += len(contents)
        bitmap = sum(1 << feature for feature in features)
        header = (magic or self.words([0x32454c4946524550])) + self.words(
            [104, self.events[0].size + 16, 104 + len(ids), len(attrs), start,
             len(data) * finished, 0, 0, *(bitmap >> 64 * i & 2**64 - 1 for i in range(4))])
        return header + ids + attrs + data + (table + b"".join(features.values())) * finished

    def as_pipe(self):
        out = self.words([0x32454c4946524550, 16])
        for event in self.events:
            out += self.framed(64, event.attr(self.order) + self.words(event.ids))
        for feature, contents in self._all_features().items():
            out += self.framed(80, self.words([feature]) + contents + b"\0" * (-len(contents) % 8))
        return out + b"".join(self.records)

    def write(self, path, **options):
        Path(path).write_bytes(self.as_file(**options))
        return path
