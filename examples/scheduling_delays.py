#!/usr/bin/env python3
"""How long each thread waited for a CPU after it became runnable.

    perfsym record -a -e sched:sched_switch -e sched:sched_wakeup -e sched:sched_wakeup_new sleep 5
    scheduling_delays.py [perf.data]
"""
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

import perfsym

WAKEUPS = {"sched:sched_wakeup", "sched:sched_wakeup_new"}
SLEEPING_STATES = 0xff  # the bits above these say that the thread was preempted
IDLE = 0
MILLISECOND = 1e6


def delays(samples: Iterable[perfsym.Sample]) -> Iterator[tuple[int, str, int]]:
    """Yields the thread, its name and the nanoseconds for each wait."""
    runnable_since: dict[int, int] = {}
    on_cpu: dict[int, int] = {}
    gaps = 0
    for sample in samples:
        fields = sample.fields
        if sample.event in WAKEUPS:
            runnable_since.setdefault(fields["pid"], sample.time)
        elif sample.event == "sched:sched_switch":
            leaving, coming = fields["prev_pid"], fields["next_pid"]
            gaps += on_cpu.get(sample.cpu, leaving) != leaving
            on_cpu[sample.cpu] = coming
            # A thread can be woken before it has left its CPU, and then it has not waited.
            runnable_since.pop(leaving, None)
            if leaving != IDLE and not fields["prev_state"] & SLEEPING_STATES:
                runnable_since[leaving] = sample.time
            if coming in runnable_since:
                yield coming, fields["next_comm"], sample.time - runnable_since.pop(coming)
    if gaps:
        print(f"warning: switches are missing in {gaps} places, so waits may come out too long; "
              "record all CPUs, with -a", file=sys.stderr)


def main(path: str = "perf.data") -> None:
    waits: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
    for tid, comm, delay in delays(perfsym.samples(path)):
        waits[tid, comm].append(delay)
    if not waits:
        sys.exit(f"{path} shows no waits for a CPU; record sched:sched_switch and its wake-ups")
    print(f"{'tid':>8} {'waits':>8} {'total ms':>10} {'mean ms':>10} {'most ms':>10}  comm")
    for (tid, comm), times in sorted(waits.items(), key=lambda item: -sum(item[1])):
        total = sum(times) / MILLISECOND
        print(f"{tid:8} {len(times):8} {total:10.3f} {total / len(times):10.3f} "
              f"{max(times) / MILLISECOND:10.3f}  {comm!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
