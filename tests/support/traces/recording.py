"""A perf.data with an AUX area. Read it with `--symfs FOLDER`, the folder of its machine."""
from ..perfdata import Event, Recording, padded

PMU_TYPE = 8
AUX, ITRACE_START, SWITCH, SWITCH_CPU_WIDE, TEXT_POKE, HARDWARE_ID = 11, 12, 14, 15, 20, 21
AUXTRACE_INFO, AUXTRACE, TIME_CONV = 70, 71, 79
TRUNCATED, OVERWRITE, WITHOUT_FRAMES = 1, 2, 0x100
AUXTRACE_FEATURE, AUXTRACE_SIZE = 18, 48


class TraceRecording(Recording):
    """The buffers are those of CPUs, with times, or else those of threads, without."""

    def __init__(self, machine, pmu, config, kind, metadata, per_cpu, slide=0, guest=False,
                 identifier="identifier", app="/app", **options):
        fields = f"ip tid {identifier}" + " time cpu" * per_cpu
        flags = "sample_id_all" + " exclude_guest" * (not guest)
        self.traced = Event(f"{pmu}//", fields, flags, type=PMU_TYPE, config=config, period=1,
                            read_format=4)
        tracking = Event("dummy:u", fields, flags + " mmap mmap2 comm task"
                         + " context_switch" * per_cpu, config=9, period=1, read_format=4)
        super().__init__(self.traced, tracking, arch=machine.arch.name, **options)
        self.machine, self.per_cpu, self.app = machine, per_cpu, app
        self.heads, self.saved = {}, []
        self.features[7] = self.pack("II", 8, 8)
        self.features[9] = self.string("GenuineIntel,6,78,3" if pmu.startswith("intel")
                                       else "0x00000000410fd0c0")
        self.features[16] = self.pack("II", 1, PMU_TYPE) + self.string(pmu)
        if per_cpu:  # one tick is one nanosecond
            self.raw_record(TIME_CONV, self.pack("5QBB6x", 0, 1, 0, 0, 0, 1, 0))
        self.raw_record(AUXTRACE_INFO, self.pack("II", kind, 0) + self.words(metadata))
        self.build_id(app, machine.images["app"].build_id)
        if "vmlinux" in machine.images:
            self.build_id("[kernel.kallsyms]", machine.images["vmlinux"].build_id, "kernel")
            self._map_kernel(-1, "kernel", "[kernel.kallsyms]", slide)
        if guest:
            self._map_kernel(0, "guest_kernel", "[guest.kernel.kallsyms]", 0)

    def _map_kernel(self, pid, mode, name, slide):
        start = self.machine.arch.kernel_base + slide
        self.mmap(pid, start, 0x1000, name + "_text", start, mode=mode, version=1)

    def start(self, pid, cpu=0, name="app", distance=0):
        """Executes the app, and starts tracing it."""
        self.comm(pid, name, exec=True, cpu=cpu)
        self.map_app(pid, distance, cpu=cpu)
        self.kernel_record(ITRACE_START, self.pack("ii", pid, pid), pid=pid, cpu=cpu)

    def map_app(self, pid, distance=0, **when):
        self.mmap(pid, self.machine.arch.user_base + distance, 0x2000, self.app, **when)

    def switch(self, pid, out, **when):
        self.kernel_record(SWITCH, b"", out << 13, pid, **when)

    def text_poke(self, address, old, new, **when):
        body = self.pack("QHH", address, len(old), len(new)) + old + new
        self.kernel_record(TEXT_POKE, padded(body), 1, **when)

    def hardware_id(self, cpu, trace_id, sink=0):
        self.kernel_record(HARDWARE_ID, self.words([1 << 56 | sink << 8 | trace_id]), cpu=cpu)

    def written(self, size, pid, cpu=0, flags=0, **when):
        """Says that the hardware wrote `size` more bytes, and returns their position."""
        buffer = cpu if self.per_cpu else pid
        head = self.heads.get(buffer, 0)
        self.heads[buffer] = head + size
        self.kernel_record(AUX, self.words([head, size, flags]), pid=pid, cpu=cpu, **when)
        return head

    def save(self, data, position, pid, cpu=0):
        data += bytes(-len(data) % 8)
        owner = (cpu, -1, cpu) if self.per_cpu else (0, pid, -1)
        self.saved.append(len(self.records))
        self.raw_record(AUXTRACE, self.pack("3QIii4x", len(data), position, self.now, *owner),
                        payload=data)

    def trace(self, data, pid, cpu=0, flags=0, **when):
        self.save(data, self.written(len(data), pid, cpu, flags, **when), pid, cpu)

    def as_file(self, **options):
        offset = 104 + sum(event.size + 16 + 8 * len(event.ids) for event in self.events)
        index, saved = [], set(self.saved)
        for number, record in enumerate(self.records):
            index += [offset, AUXTRACE_SIZE] * (number in saved)
            offset += len(record)
        self.features[AUXTRACE_FEATURE] = self.words([len(saved), *index])
        return super().as_file(**options)
