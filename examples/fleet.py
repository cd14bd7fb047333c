#!/usr/bin/env python3
"""Turns the recordings of many hosts into one profile on a Dask cluster, as folded stacks.

    DEBUGINFOD_URLS=... fleet.py --scheduler tcp://HOST:8786 /shared/*.data > fleet.folded

The workers need perfsym and pyarrow, and must see the recordings at the same paths. The hosts'
binaries come from debuginfod by their build IDs, and stay in each worker's cache. Only sums travel.
"""
import argparse
import logging
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import perfsym
import pyarrow  # type: ignore
from dask import bag  # type: ignore
from distributed import Client  # type: ignore

RECORDINGS_PER_TASK = 16
# The period of each folded stack, by event.
Sums = dict[str, Counter[str]]


def rows(table: perfsym.Table) -> list[dict[str, Any]]:
    return list(pyarrow.table(table).to_pylist())


def read_each(paths: list[str], options: perfsym.Options) -> Iterator[perfsym.Profile]:
    """A host's empty or damaged recording costs a warning and what it lacks, not the whole run."""
    for path in paths:
        try:
            profile = perfsym.read(path, options, allow_damage=True)
        except perfsym.CorruptError as error:
            logging.getLogger("perfsym").warning("%s", error)
            continue
        if not pyarrow.table(profile.stacks).num_rows:
            logging.getLogger("perfsym").warning("%s has no samples", path)
        yield profile


def fold(paths: list[str], options: perfsym.Options) -> Sums:
    perfsym.map_files()  # so that a worker does not copy a debug file for each recording
    profile = perfsym.merge(read_each(paths, options))
    labels = rows(profile.labels)
    functions = defaultdict(list)
    for frame in rows(profile.frames):
        functions[frame["location"]].append(frame["function"])
    sums: Sums = defaultdict(Counter)
    for stack in rows(profile.stacks):
        label = labels[stack["label"]]
        names = [name for location in stack["locations"] for name in functions[location]]
        line = ";".join(name.replace(";", ":") for name in [label["comm"], *reversed(names)])
        sums[label["event"]][line] += stack["period"]
    return sums


def add_up(parts: list[Sums]) -> Sums:
    total: Sums = defaultdict(Counter)
    for part in parts:
        for event, stacks in part.items():
            total[event].update(stacks)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scheduler", help="by default, a cluster is started on this machine")
    parser.add_argument("--event", help="needed if the recordings have several")
    parser.add_argument("recordings", nargs="+")
    arguments = parser.parse_args()
    # Dask keeps the CPUs busy, so each recording gets one thread.
    options = perfsym.Options(debuginfod_urls=os.environ.get("DEBUGINFOD_URLS", ""), jobs=1)
    local = {"host": "127.0.0.1", "dashboard_address": None}
    absolute = [os.path.abspath(path) for path in arguments.recordings]
    recordings = bag.from_sequence(absolute, partition_size=RECORDINGS_PER_TASK)
    with Client(arguments.scheduler) if arguments.scheduler else Client(**local):
        sums = recordings.reduction(lambda paths: fold(list(paths), options), add_up).compute()
    if not arguments.event and len(sums) > 1:
        sys.exit(f"choose one with --event: {', '.join(sorted(sums))}")
    event = arguments.event or next(iter(sums), "any event")
    if event not in sums:
        sys.exit(f"the recordings have no samples of {event}")
    for line, period in sorted(sums[event].items()):
        print(line, period)


if __name__ == "__main__":
    main()
