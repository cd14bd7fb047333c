"""What `make install` lays down, used from outside the checkout."""
import json
import re
from pathlib import Path

import pytest

from conftest import PERFSYM, ROOT
from support import known_stacks

BUILD = Path(PERFSYM).parent


@pytest.fixture(scope="module")
def site(module_lab):
    lab = module_lab
    if not (BUILD / "build.ninja").exists():
        pytest.skip("the command under test is not in a build folder")
    options = {option["name"]: option["value"] for option in json.loads(
        (BUILD / "meson-info/intro-buildoptions.json").read_text())}
    # The examples must be built as the library was, or a sanitizer's run-time would be missing.
    command = json.loads((BUILD / "compile_commands.json").read_text())[0]["command"]
    compiler = command.split(" -")[0] + re.search(r" -fsanitize=\S+|$", command)[0]
    lab.run("meson", "install", "--no-rebuild", "-C", BUILD, "--destdir", lab.dir / "root")
    lab.prefix = lab.dir / f"root{options['prefix']}"
    lab.libdir = lab.prefix / options["libdir"]
    lab.env.update(PKG_CONFIG_PATH=f"{lab.libdir}/pkgconfig", LD_LIBRARY_PATH=str(lab.libdir),
                   PKG_CONFIG_SYSROOT_DIR=f"{lab.dir}/root",
                   PATH=f"{lab.prefix}/bin:{lab.env['PATH']}")
    for name in ("stacks", "symbolize"):
        lab.sh(f"{compiler} -std=c99 -Wall -Wextra -pedantic -Werror "
               f"{lab.prefix}/share/doc/perfsym/examples/{name}.c "
               f"$(pkg-config --cflags --libs perfsym) -o {name}")
    lab.program = known_stacks.build(lab)
    return lab


def test_example_iterates_over_samples(site):
    known_stacks.record(site.program, known_stacks.STACKS[:3]).write(site.dir / "perf.data")
    done = site.run("./stacks")
    words = re.sub(r" \d{7} ", " ", done.stdout).split()
    assert words == ("app cycles 100 tucked (inlined) hot main " * 3
                     + "app cycles 50 cold cold main " * 2
                     + "helper cycles 600 0xffffffff81000110 (no-kernel-symbols) cold "
                       "0x1234 (unmapped)").split()
    assert done.stderr == ""


def test_damage_is_reported_after_the_intact_samples(site):
    rec = known_stacks.record(site.program, known_stacks.STACKS[:1])
    rec.records.insert(-1, b"\xff" * 16)
    done = site.run("./stacks", rec.write(site.dir / "damaged.data"), check=False)
    assert (done.returncode, done.stdout.count("cycles")) == (1, 3)
    assert "damaged.data: damaged at offset" in done.stderr


def test_example_symbolizes_by_file_and_by_build_id(site):
    address, source = hex(site.program.symbols()["spot"].start), f"{site.program.path}.c"
    wanted = [f"{address} tucked {source}:4", f"{address} hot {source}:5",
              "0x7000000 no symbol covers the address"]
    by_id = f"cache:{site.program.build_id.hex()}"
    assert site.run("./symbolize", "app", address, "7000000").stdout.splitlines() == wanted
    assert site.run("./symbolize", by_id, address).stdout == f"{address} the file was not found\n"
    site.sh("objcopy --only-keep-debug app app.debug; "
            "perfsym --buildid-dir cache buildid-cache --add app.debug; rm app.debug")
    assert site.run("./symbolize", by_id, address, "7000000").stdout.splitlines() == wanted
    assert "not a build ID" in site.run("./symbolize", "cache:xyz", "0", check=False).stderr


def test_library_exports_its_header_and_nothing_else(site):
    listing = site.run("nm", "-D", site.libdir / "libperfsym.so").stdout
    nodes = {}
    for node, folder in (("PERFSYM_0.2", "include"), ("PERFSYM_0.1", "tests/released/0.1.0")):
        header = re.sub(r"/\*.*?\*/", "", (ROOT / folder / "perfsym.h").read_text(), flags=re.S)
        nodes |= dict.fromkeys(re.findall(r"(perfsym_\w+)\(", header), node)
    assert set(re.findall(r" [B-TV-Z] (\S+)", listing)) - set(nodes.values()) == {
        f"{name}@@{node}" for name, node in nodes.items()}
    imported = set(re.findall(r" U (\w+)", listing))
    assert "malloc" in imported or "calloc" in imported
    assert not imported & {"exit", "_exit", "abort", "printf", "fprintf", "puts", "stderr",
                           "stdout", "setenv"}


def test_man_pages_list_every_option(site):
    site.need("groff")
    for command in re.findall(r"^  (\S+)  ", site.run("perfsym", "--help").stdout, re.M):
        done = site.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n",
                        site.prefix / f"share/man/man1/perfsym-{command}.1")
        assert done.stderr == ""
        options = re.findall(r"^ {2,6}(?:-., )?(--[\w-]+)",
                             site.run("perfsym", command, "--help").stdout, re.M)
        assert options and all(option in done.stdout for option in options)


@pytest.mark.parametrize("line, wanted", [
    ("perfsym buildid-l", "buildid-list"), ("perfsym script --symf", "--symfs"),
    ("perfsym --no-p", "--no-pager"), ("perfsym --strict buildid-l", "buildid-list"),
    ("perfsym --buildid-dir cache script --symf", "--symfs"),
    ("perfsym export --format sp", "speedscope")])
def test_completion(site, line, wanted):
    words = line.split()
    done = site.sh(f""". {site.prefix}/share/bash-completion/completions/perfsym
        COMP_WORDS=({line}) COMP_CWORD={len(words) - 1}
        _perfsym perfsym {words[-1]} {words[-2]}; echo "${{COMPREPLY[@]}}" """)
    assert done.stdout.split() == [wanted]
    site.need("zsh")
    site.run("zsh", "-fc", f"""zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'fpath+=({site.prefix}/share/zsh/site-functions)'
        zpty -w shell 'autoload compinit; compinit -uD'
        zpty -w shell $'{line}\\t \\001echo typed\\\\: '
        zpty -r shell seen '*typed: perfsym*\n'
        [[ $seen == *"typed: {' '.join(words[:-1])} {wanted}"* ]]""")
