"""`symbolize` beside llvm-symbolizer, and as the addr2line of perf 6.1."""
import os
import random
import subprocess

from harness import ROOT, Bench, Jobs, compare
from workloads import recording

ADDRESS_COUNT = 50000
# Ceph's common library: 6 MiB of C++ code, and 260 MiB of DWARF.
UNPACK_LIBRARY = """apt-get -qq -o APT::Sandbox::User="$(id -un)" download librados2-dbg
dpkg-deb -x librados2-dbg_*.deb rados
objcopy --decompress-debug-sections "$(ls -S rados/usr/lib/debug/.build-id/*/* | head -1)" new
mv new large-cxx
rm -r rados librados2-dbg_*.deb"""


def functions_of(bench: Bench, path: str) -> list[range]:
    listing = subprocess.check_output(["nm", "-nP", path], cwd=bench.folder, text=True)
    rows = (line.split() for line in listing.splitlines())
    return [range(int(row[2], 16), int(row[2], 16) + int(row[3], 16))
            for row in rows if len(row) == 4 and row[1] in "tTW"]


def race(bench: Bench, path: str, addresses: list[int]) -> str:
    (bench.folder / "addresses").write_text("".join(f"{at:#x}\n" for at in addresses))
    own, peer = (bench.best("sh", f"-c 'exec {program} --obj={path} <addresses'")
                 for program in (f"{bench.perfsym} symbolize", "llvm-symbolizer"))
    return compare(own, {"llvm-symbolizer": peer})


def many_addresses(bench: Bench) -> str:
    if not (bench.folder / "large-cxx").exists():
        bench.shell(UNPACK_LIBRARY)
    functions, chance = functions_of(bench, "large-cxx"), random.Random(1)
    chosen = chance.choices(functions, [len(code) for code in functions], k=ADDRESS_COUNT)
    return race(bench, "large-cxx", [chance.choice(code) for code in chosen])


def first_answer(bench: Bench) -> str:
    folder = subprocess.check_output([ROOT / "scripts/get-vmlinux"], text=True).strip()
    functions = functions_of(bench, f"{folder}/vmlinux")
    return race(bench, f"{folder}/vmlinux", [functions[len(functions) // 2].start])


def under_perf(bench: Bench) -> str:
    recording("lines.data")(bench)
    bench.shell(f"mkdir -p stand-in; ln -sf '{bench.perfsym}' stand-in/addr2line")
    own, peer = (bench.best("env", f"PATH='{path}' perf script --inline -i lines.data")
                 for path in (f"{bench.folder}/stand-in:{os.environ['PATH']}", os.environ["PATH"]))
    return compare(own, {"binutils": peer})


JOBS: Jobs = {
    "symbolize-cxx": many_addresses,
    "symbolize-vmlinux": first_answer,
    "symbolize-perf": under_perf,
}
