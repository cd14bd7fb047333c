"""Stand-ins for /sys with the PMUs of other machines, for SYSFS_PATH."""
import re

X86_FORMAT = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18",
              "inv": "config:23", "cmask": "config:24-31", "ldlat": "config1:0-15"}
X86_EVENTS = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0",
              "mem-loads": "event=0xcd,umask=0x1,ldlat=3", "needy": "event=0x10,umask=?"}


class Sysfs:
    def __init__(self, lab, cpus="0-1"):
        self.root = lab.dir / "sys"
        self.lab = lab
        lab.env["SYSFS_PATH"] = str(self.root)
        lab.env["LIBPFM_FORCE_PMU"] = "perf"  # and not the tables of the CPU at hand
        for name in "online", "present", "possible":
            self.write(f"devices/system/cpu/{name}", cpus)
        self.pmu("software", 1)

    def write(self, path, contents):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{contents}\n")

    def pmu(self, name, type, **files):
        """A dict among the files is a folder, such as format, events or caps."""
        folder = f"bus/event_source/devices/{name}"
        for file, contents in {"type": type, **files}.items():
            if not isinstance(contents, dict):
                self.write(f"{folder}/{file}", contents)
                continue
            for member, text in contents.items():
                self.write(f"{folder}/{file}/{member}", text)
        return self

    def intel(self):
        return self.pmu("cpu", 4, format=X86_FORMAT, events=X86_EVENTS)

    def hybrid(self):
        self.pmu("cpu_core", 4, cpus="0", format=X86_FORMAT, events=X86_EVENTS)
        return self.pmu("cpu_atom", 10, cpus="1", format=X86_FORMAT,
                        events={"instructions": "event=0xc0", "mem-loads": "event=0xd0,umask=0x5"})

    def tracepoint(self, system, name, id):
        self.write(f"kernel/tracing/events/{system}/{name}/id", id)
        return self


def parse_attrs(text):
    """The lines of `evlist -v` or `record -vv`, as (name, fields) with the values as text."""
    events = []
    for name, rest in re.findall(r"^(\S+): (type: .*)$", text, re.M):
        rest = re.sub(r"\{ (\w+), (\w+) \}", r"\1", re.sub(r" \([^)]*\)", "", rest))
        events.append((name, dict(field.split(": ") for field in rest.split(", "))))
    return events


def planned_attrs(lab, *arguments):
    """What `record` would ask the kernel for."""
    done = lab.perfsym("record", "--dry-run", "-vv", "-o", "unused", *arguments, "--", "true")
    return parse_attrs(done.stderr)
