"""The Firefox Profiler export, beside samply's import of the same recording."""
import shutil

from harness import Bench, Jobs, compare
from workloads import recording


def export_firefox(bench: Bench) -> str:
    if not (samply := shutil.which("samply")):
        return "skipped: samply is not on PATH"
    recording("fp.data")(bench)
    own = bench.best(bench.perfsym, "export --format firefox -i fp.data -o {home}/out.json")
    arguments = "import --save-only -o {home}/out.json fp.data"
    return compare(own, {
        "samply, without names": bench.best(samply, arguments),
        "samply, with names": bench.best(samply, f"{arguments} --unstable-presymbolicate")})


JOBS: Jobs = {"export-firefox": export_firefox}
