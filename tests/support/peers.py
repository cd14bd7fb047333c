"""Other people's programs, for the comparisons. Each is installed when first asked for."""
import json
import subprocess

from conftest import ROOT

MODULES = ROOT / "build/consumers/node_modules"


def need_packages(*names):
    subprocess.run([ROOT / "scripts/need-packages", *names], check=True)


def newest_perf():
    return subprocess.check_output([ROOT / "scripts/get-newest-perf"], text=True).strip()


def newest_go():
    return subprocess.check_output([ROOT / "scripts/get-newest-go"], text=True).strip()


def npm_package(lab, name):
    lab.need("npm")
    if not (MODULES / name).exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", MODULES.parent, name], check=True)
    return MODULES / name


def firefox_functions(lab, path):
    """The self and total samples that the Firefox Profiler finds in the file's first thread."""
    npm_package(lab, "@firefox-devtools/profiler-cli")
    profiler = MODULES / ".bin/profiler-cli"
    try:
        # On a slow machine it gives up waiting for its own daemon, which starts all the same.
        lab.sh(f"{profiler} load {path} || true; for _ in $(seq 30); do "
               f"{profiler} thread select t-0 && exit; sleep 1; done; false")
        listing = json.loads(lab.run(profiler, "thread", "functions", "--json").stdout)
    finally:
        lab.run(profiler, "stop", check=False)
    return {row["name"]: (row["selfSamples"], row["totalSamples"]) for row in listing["functions"]}
