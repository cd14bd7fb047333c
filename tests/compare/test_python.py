"""The Python package as its users install it, with the libraries that take its tables."""
import collections
import os
import shutil
import subprocess

import pytest

from conftest import ROOT
from support import known_stacks, peers
from support.debuginfod import serving, using
from support.perfdata import USER, Event, Recording
from support.programs import PID, compile_program
from support.python_package import SYSTEM_PYTHON, evaluate, install, prepare

DATA_PACKAGES = ("python=3.12", "pyarrow-core", "pandas", "polars", "python-duckdb", "distributed")


@pytest.fixture(scope="module")
def site(module_lab):
    """One Python builds the package and a newer one runs it, as the stable ABI allows."""
    python = ROOT / "build/consumers/python/bin/python"
    if not python.exists():
        module_lab.need("micromamba")
        subprocess.run(["micromamba", "create", "-qy", "-p", python.parent.parent, "-c",
                        "conda-forge", *DATA_PACKAGES], check=True)
    return prepare(module_lab, python)


def test_installs_from_a_git_url(site):
    install(site, f"git+file://{ROOT}", "from-git")
    done = site.run(SYSTEM_PYTHON, "-c", "import perfsym; print(len(list(perfsym.samples())))",
                    env={"PYTHONPATH": "from-git"})
    assert done.stdout == "10\n"


def test_users_get_the_types(site):
    peers.need_packages("mypy")
    (site.dir / "user.py").write_text("import perfsym\nx: str = next(perfsym.samples()).pid\n")
    done = site.run(SYSTEM_PYTHON, "-m", "mypy", "--strict", "user.py", check=False)
    assert 'user.py:2: error: Incompatible types in assignment (expression has type "int"' in (
        done.stdout)
    assert "Found 1 error" in done.stdout


def test_the_manuals_example(site):
    code = (ROOT / "docs/python.md").read_text().split("```python\n")[1].split("```")[0]
    assert len(code.splitlines()) <= 10
    words = site.run(site.python, "-c", code).stdout.replace("│", " ").split()
    assert "hot 300 cold 100" in " ".join(words)


def test_each_library_sees_the_stacks(site):
    wanted = [[count, count * period] for *_, count, period in known_stacks.STACKS]
    assert evaluate(site, """
        import duckdb, pandas, polars
        stacks = perfsym.read().stacks
        result = [pandas.DataFrame.from_arrow(stacks)[["samples", "period"]].values.tolist(),
                  polars.DataFrame(stacks)["samples", "period"].rows(),
                  duckdb.sql("select samples, period from stacks").fetchall()]""") == [wanted] * 3


def test_large_columns_are_not_copied(site):
    first, second, in_polars = evaluate(site, """
        import polars, pyarrow
        stacks = perfsym.read().stacks
        tables = [pyarrow.table(stacks), pyarrow.table(stacks), polars.DataFrame(stacks).to_arrow()]
        result = [[table[name].chunk(0).buffers()[-1].address for name in ("period", "locations")]
                  for table in tables]""")
    assert first == second == in_polars


def test_tables_are_valid_and_join(site):
    tables = evaluate(site, """
        import pyarrow
        options = perfsym.Options(kallsyms="kallsyms", source_lines=True, time_index=True)
        result = {}
        for profile in (perfsym.merge([]), perfsym.read("perf.data", perfsym.Options(comms="none")),
                        perfsym.merge([perfsym.read("perf.data", options)] * 2)):
            for name in ("stacks", "labels", "locations", "frames", "samples"):
                table = pyarrow.table(getattr(profile, name))
                table.validate(full=True)
                result[name] = table.to_pylist()""")
    assert [(tables["labels"][stack["label"]]["event"], tables["labels"][stack["label"]]["comm"],
             [frame["function"] for location in stack["locations"] for frame in tables["frames"]
              if frame["location"] == location], stack["samples"])
            for stack in tables["stacks"]] == [stack[:4] for stack in known_stacks.STACKS] * 2
    assert len(tables["samples"]) == 20
    assert tables["frames"][0]["line"] == known_stacks.TUCKED_LINE
    assert tables["locations"][0]["build_id"] == site.program.build_id.hex()
    assert {row["reason"] for row in tables["locations"]} == {None, "unmapped"}


def test_a_damaged_recording_keeps_its_intact_samples(site):
    rec = known_stacks.record(site.program, known_stacks.STACKS[:1])
    rec.records.insert(-1, b"\xff" * 16)
    rec.write(site.dir / "damaged.data")
    assert evaluate(site, """
        import pyarrow
        stacks = perfsym.read("damaged.data", allow_damage=True).stacks
        result = pyarrow.table(stacks)["samples"].to_pylist()""") == [3]


def test_a_fleet_of_several_events_needs_a_choice(site):
    first, second = (Event(name, "identifier ip tid time period") for name in ("cycles", "faults"))
    rec = Recording(first, second)
    rec.comm(PID, "app")
    rec.sample(PID, 1, event=second, period=2)
    rec.sample(PID, 1, event=first, period=3)
    fleet = (site.python, ROOT / "examples/fleet.py", rec.write(site.dir / "two.data"))
    done = site.run(*fleet, check=False)
    assert done.returncode and not done.stdout and "--event: cycles, faults" in done.stderr
    assert site.run(*fleet, "--event=cycles").stdout == "app;[unknown] 3\n"


def test_a_fleet_outlasts_its_idle_hosts(site):
    rec = Recording(Event("cycles", "ip tid time period"))
    rec.write(site.dir / "idle.data")
    rec.comm(PID, "app")
    rec.sample(PID, 1, period=3)
    rec.write(site.dir / "busy.data")
    (site.dir / "empty.data").write_bytes(b"")
    paths = ["empty.data"] * 16 + ["idle.data", "busy.data"]  # a whole task gets nothing
    done = site.run(site.python, ROOT / "examples/fleet.py", *paths)
    assert done.stdout == "app;[unknown] 3\n"
    assert "empty.data: not a perf" in done.stderr and "idle.data has no samples" in done.stderr


def test_a_thousand_hosts_on_dask_equal_one_export(site):
    hosts, builds = 1000, []
    (site.dir / "served").mkdir()
    for number in range(3):
        program = compile_program(site, f"build{number}",
                                  known_stacks.SOURCE.replace("cold", f"cold{number}"), "-g")
        symbols = program.symbols()
        builds.append((program, [symbols["spot"].start, symbols[f"cold{number}"].start + 1,
                                 symbols["main"].start + 1]))
    for host in range(hosts):
        program, starts = builds[host % len(builds)]
        spot, cold, main = map(program.run_time_address, starts)
        rec = Recording(Event("cycles", "ip tid time period callchain"), hostname=f"host{host}")
        rec.comm(PID, f"app;{host % 2}")
        program.add_to(rec, [])
        for leaf, period in ((spot, host + 1), (cold, 1), (0x1234, 2)):
            rec.sample(PID, leaf, callchain=[USER, leaf, main], period=period)
        rec.write(site.dir / f"host{host}.data")
    identities = [program.build_id.hex() for program, _ in builds]
    for program, _ in builds:
        shutil.move(program.path, site.dir / "served")
    paths = [f"host{host}.data" for host in range(hosts)]
    with serving(site, "served", identities) as port:
        on_dask = site.run(site.python, ROOT / "examples/fleet.py", *paths, timeout=600,
                           env=using(port)).stdout
        os.mkdir(site.dir / "other-home")
        exported = site.perfsym("export", "--format=folded", *(f"-i{path}" for path in paths),
                                env=using(port, HOME=f"{site.dir}/other-home"), timeout=600).stdout
    # `export` repeats a line where functions of different files have the same names.
    weights = collections.Counter()
    for line in exported.splitlines():
        weights[line.rpartition(" ")[0]] += int(line.split()[-1])
    assert on_dask.splitlines() == [f"{stack} {weights[stack]}" for stack in sorted(weights)]
    assert f"app:0;main;hot;tucked {sum(range(1, hosts, 2))}\n" in on_dask
    assert "app:1;main;cold2 166\n" in on_dask
