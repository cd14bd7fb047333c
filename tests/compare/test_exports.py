"""Each export, as its real consumer reads it. DuckDB must be on PATH; the rest is installed."""
import json
import re

import pytest

from support import known_stacks
from support.known_stacks import KERNEL_OPTIONS, STACKS, TOTALS
from support.peers import firefox_functions, need_packages, npm_package


@pytest.fixture(scope="module")
def studio(module_lab):
    need_packages("golang-go", "libdevel-nytprof-perl", "python3-jsonschema")
    known_stacks.record(known_stacks.build(module_lab)).write(module_lab.dir / "perf.data")
    for format in ("folded", "pprof", "firefox", "speedscope", "jsonl"):
        module_lab.perfsym("export", "--format", format, "-o", f"out.{format}", *KERNEL_OPTIONS)
    return module_lab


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
    assert firefox_functions(studio, "out.firefox") == {
        "tucked": (3, 3), "hot": (0, 3), "cold": (2, 2), "main": (0, 5)}
