"""Inline frames and source lines from hundreds of MB of DWARF."""
import random
import subprocess
import sys

from harness import ROOT, Bench, Jobs, Race

sys.path.append(str(ROOT / "tests"))
from support.perfdata import KERNEL, Event, Recording  # noqa: E402

SAMPLE_COUNT = 4000
FUNCTION_COUNT = 200


def make_recording(bench: Bench) -> None:
    """Samples in functions from all over Debian's kernel, so that nearly each has its own unit."""
    folder = subprocess.check_output([ROOT / "scripts/get-vmlinux"], text=True).strip()
    bench.shell(f"ln -sf '{folder}/vmlinux' vmlinux")
    listing = subprocess.check_output(["nm", "-nP", f"{folder}/vmlinux"], text=True)
    rows = [line.split() for line in listing.splitlines()]
    start, end = (next(int(row[2], 16) for row in rows if row[0] == name)
                  for name in ("_text", "_etext"))
    functions = [(int(row[2], 16), int(row[3], 16)) for row in rows
                 if len(row) == 4 and row[1] in "tT" and start <= int(row[2], 16) < end]
    chance = random.Random(1)
    hot = chance.sample(functions, FUNCTION_COUNT)
    recording = Recording(Event(fields="ip tid time period callchain"), arch=None)
    recording.mmap(-1, start, end - start, "[kernel.kallsyms]_text", start, mode="kernel",
                   version=1)
    for function, size in chance.choices(hot, k=SAMPLE_COUNT):
        address = function + chance.randrange(size)
        recording.sample(1, address, mode="kernel", callchain=[KERNEL, address])
    recording.write(bench.folder / "vmlinux.data")


JOBS: Jobs = {
    "script-vmlinux": Race("script --inline -F +srcline -k vmlinux -i vmlinux.data",
                           make_recording),
}
