"""Each export, as its real consumer reads it. DuckDB must be on PATH; the rest is installed."""
import json
import re
import subprocess

import pytest

from conftest import ROOT
from support import known_stacks
from support.known_stacks import KERNEL_OPTIONS, STACKS, TOTALS

MODULES = ROOT / "build/consumers/node_modules"


@pytest.fixture(scope="module")
def studio(module_lab):
    subprocess.run([ROOT / "scripts/need-packages", "golang-go", "libdevel-nytprof-perl",
                    "python3-jsonschema"], check=True)
    known_stacks.record(known_stacks.build(module_lab)).write(module_lab.dir / "perf.data")
    for format in ("folded", "pprof", "firefox", "speedscope", "jsonl"):
        module_lab.perfsym("export", "--format", format, "-o", f"out.{format}", *KERNEL_OPTIONS)
    return module_lab


def npm_package(lab, name):
    lab.need("npm")
    if not (MODULES / name).exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", MODULES.parent, name], check=True)
    return MODULES / name


def test_flamegraph_pl(studio):
    svg = studio.run("perl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl", "out.folded").stdout
    assert "all (1,000 samples, 100%)" in svg and "tucked (300 samples, 30.00%)" in svg


def test_go_pprof(studio):
    top = studio.run("go", "tool", "pprof", "-top", "-lines", "out.pprof").stdout
    assert f"100% of {TOTALS['cycles'][1]} total" in top
    assert re.search(rf"300 +30.00% .* tucked \S+app.c:{known_stacks.TUCKED_LINE} \(inline\)", top)
    assert re.search(r"100 +10.00% +\S+ +700 +70.00% +cold", top)


def test_speedscope_schema(studio):
    import jsonschema
    schema = npm_package(studio, "speedscope") / "dist/release/file-format-schema.json"
    jsonschema.validate(json.loads((studio.dir / "out.speedscope").read_text()),
                        json.loads(schema.read_text()))


def test_duckdb(studio):
    studio.need("duckdb")
    rows = studio.run("duckdb", "-csv", "-noheader", "-c", """
        select event, frames[1].function, sum(period) from read_ndjson('out.jsonl')
        group by all order by all""").stdout
    assert rows.split() == sorted(f"{event},{stack[0]},{samples * period}"
                                  for event, _, stack, samples, period in STACKS)


def test_firefox_profiler(studio):
    npm_package(studio, "@firefox-devtools/profiler-cli")
    profiler = MODULES / ".bin/profiler-cli"
    try:
        # On a slow machine it gives up waiting for its own daemon, which starts all the same.
        studio.sh(f"{profiler} load out.firefox || true; for _ in $(seq 30); do "
                  f"{profiler} thread select t-0 && exit; sleep 1; done; false")
        listing = json.loads(studio.run(profiler, "thread", "functions", "--json").stdout)
    finally:
        studio.run(profiler, "stop", check=False)
    assert {row["name"]: (row["selfSamples"], row["totalSamples"])
            for row in listing["functions"]} == {
                "tucked": (3, 3), "hot": (0, 3), "cold": (2, 2), "main": (0, 5)}
