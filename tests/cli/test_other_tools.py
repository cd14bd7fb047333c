"""The command lines with which other tools drive perf, and the patterns that they match."""
import re

import pytest
from support import live

# What flamescope, speedscope, inferno and stackcollapse-perf.pl have in common.
HEADING = re.compile(r"\S.*? +\d+(/\d+)? +(\[\d+\] +)?\d+\.\d+: +\d* *\S+: *")
FRAME = re.compile(r"\s+[0-9a-f]+ (.+?)(\+0x[0-9a-f]+)? \((\S*)\)")
# A guest's counters are so slow with stack copies that the kernel would lower every test's rate.
CLOCK = "-e cpu-clock"


@pytest.fixture
def app(lab):
    live.need_recording()
    live.spinner(lab, "app", "burning", "-g")


def stacks(text):
    """Those that hold our program. With -a, others may have paths that these tools misread."""
    found = []
    for block in re.sub(r"(?m)^#.*\n", "", text).strip("\n").split("\n\n"):
        if " burning" in block:
            heading, *frames = block.split("\n")
            assert HEADING.fullmatch(heading), heading
            found.append([FRAME.fullmatch(frame)[1] for frame in frames])
    return found


@pytest.mark.parametrize("record, script", [
    pytest.param("-F 997 --call-graph dwarf,64000 -g -z=1 -o perf.data ./app 200",
                 "--force --no-inline -i perf.data", id="cargo-flamegraph"),
    pytest.param("-F 997 --call-graph dwarf,64000 -g -z -o perf.data ./app 200", "", id="inferno"),
    pytest.param("-g -F 999 ./app 200", "-F +pid", id="Firefox Profiler"),
    pytest.param("-F 49 -a -g -- ./app 400", "--header", id="flamescope"),
    pytest.param("-a -g -F 997 ./app 200", "-F comm,pid,tid,cpu,time,event,ip,sym,dso,trace",
                 id="FlameGraph"),
    pytest.param("-o perf.data --call-graph dwarf,8192 --event cpu-clock --switch-events --aio "
                 "--compression-level=3 --sample-cpu --mmap-pages 16 ./app 200", "", id="hotspot"),
])
def test_recording_and_its_text(lab, app, record, script):
    if "-a " in record:
        live.need_recording("-a")
        record = f"-N {record}"  # or every other test's program is copied
    if "--event" not in record:
        record = f"{CLOCK} {record}"
    lab.sh(f"$PERFSYM record {record} >/dev/null")
    text = lab.perfsym("script", *script.split()).stdout
    assert any("burning" in stack for stack in stacks(text))


def test_hotspot_finds_its_features(lab):
    built = lab.perfsym("version", "--build-options").stdout
    assert all(f"{name}: [ on  ]" in built for name in ("zstd", "aio", "libtraceevent"))
    assert lab.perfsym("-vv").stdout == built
    options = lab.perfsym("record", "--help").stdout
    assert "--switch-events" in options and "--sample-cpu" in options


def test_gprofiler(lab, app):
    lab.perfsym("record", "-o", "/dev/null", "--", "/bin/true")
    lab.sh("""$PERFSYM record -F 500 -g -o out --switch-output=60s,signal --switch-max-files=1 \\
                  -m 129 -k 1 -- sh -c './app 100; kill -USR2 $PPID
                                        until mv out.2* first 2>/dev/null; do sleep 0.05; done'
              $PERFSYM inject --jit -o first.inject -i first""")
    text = lab.perfsym("script", "-F", "+pid", "-i", "first.inject").stdout
    assert any("burning" in stack for stack in stacks(text))


def test_perfanno(lab, app):
    lab.sh(f"$PERFSYM record {CLOCK} --call-graph dwarf ./app >/dev/null")
    text = lab.perfsym(*"report -g folded,0,caller,srcline,branch,count --no-children "
                       "--full-source-path --stdio -i perf.data".split()).stdout
    place = rf"{lab.dir}/source.c:\d+"
    assert re.search(rf"^\d+ .*;main {place};burning {place}$", text, re.M)
