"""Holds function, inline chain and line against llvm-symbolizer, on large real binaries.

Debian's packages are downloaded and unpacked into ~/.cache/perfsym-compare, and not installed.
Run with -s to see the counts.
docs/source-lines.md explains the kinds of disagreement that are allowed.
"""
import collections
import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from conftest import ROOT
from support.peers import need_packages
from support.perfdata import KERNEL, Event, Recording
from support.programs import Frame, Program, frames_in, symbols_of

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "perfsym-compare")
ADDRESS_COUNT = 20000
RUST = """use std::collections::{BTreeMap, HashMap};
fn main() {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for word in std::env::args() { *counts.entry(word.to_lowercase()).or_default() += 1; }
    let sorted: BTreeMap<_, _> = counts.into_iter().collect();
    std::thread::spawn(move || println!("{sorted:?} {}", 1.5f64.sqrt())).join().unwrap();
}"""


@pytest.fixture(scope="module", autouse=True)
def tools():
    need_packages("llvm", "clang", "dwz")


def unpacked(*packages):
    root = CACHE / packages[0]
    if not (root / "ready").exists():
        root.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "-qq", "download", *packages], cwd=root, check=True)
        for package in root.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, root], check=True)
            package.unlink()
        (root / "ready").touch()
    return root


def chosen_addresses(program):
    text = program.sections[".text"]
    return sorted(random.Random(1).sample(text, min(ADDRESS_COUNT, len(text))))


def by_llvm(lab, path, addresses):
    text = lab.run("llvm-symbolizer", f"--obj={path}", "--no-demangle", "--output-style=JSON",
                   input="".join(f"{a:#x}\n" for a in addresses).encode(),
                   timeout=900).stdout
    return [[Frame(frame["FunctionName"], frame["FileName"] or None, frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in text.splitlines()]


def places(chain):
    """llvm-symbolizer 14 repeats a relative compilation directory, so paths count by their ends."""
    return [(frame.line and frame.file.split("/")[-2:], frame.line) for frame in chain]


def holds(symbols, name, address):
    return any(address in span or not span and span.start <= address for span in symbols[name])


def verdict(ours, theirs, address, symbols):
    inlined = [[frame.function for frame in chain[:-1]] for chain in (ours, theirs)]
    same_chain = inlined[0] == inlined[1] and places(ours) == places(theirs)
    if same_chain and ours[-1].function == (theirs[-1].function or "[unknown]"):
        return "equal"
    if same_chain and holds(symbols, ours[-1].function, address):
        return "alias"
    if (ours[-1].function == "[unknown]" and places(ours) == places(theirs[:1])
            and not any(address in span for span in symbols[theirs[-1].function])):
        return "no symbol"
    return "unexplained"


def symbol_spans(lab, path):
    spans = collections.defaultdict(list)
    for name, span in symbols_of(lab, path):
        for spelling in {name, name.split("@")[0]}:
            spans[spelling].append(span)
    return spans


def compare(lab, program, debug_file, *arguments, **identity):
    addresses = chosen_addresses(program)
    judge(lab, debug_file, addresses,
          program.frames(addresses, "--no-demangle", "--strict", *arguments, **identity))


def judge(lab, debug_file, addresses, ours):
    theirs = by_llvm(lab, debug_file, addresses)
    assert len(ours) == len(theirs) == len(addresses)
    symbols, verdicts = symbol_spans(lab, debug_file), collections.defaultdict(list)
    for address, own, other in zip(addresses, ours, theirs):
        verdicts[verdict(own, other, address, symbols)].append((hex(address), own, other))
    print(f"\n{sum(len(chain) > 1 for chain in ours)} with inline frames;",
          {kind: len(cases) for kind, cases in verdicts.items()})
    assert not verdicts["unexplained"][:3]
    assert sum(chain[0].line > 0 for chain in ours) > len(addresses) / 3


def compare_packaged(lab, root, pattern):
    path = next(path for path in root.glob(pattern) if not path.is_symlink())
    program = Program(lab, path)
    digits = program.build_id.hex()
    debug_file = root / f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"
    compare(lab, program, debug_file if debug_file.exists() else path, "--symfs", root,
            path=f"/{path.relative_to(root)}")


def test_libc(lab):
    compare_packaged(lab, unpacked("libc6", "libc6-dbg"), "**/libc.so.6")


def test_libstdcxx(lab):
    major = lab.run("gcc", "-dumpversion").stdout.strip()
    compare_packaged(lab, unpacked(f"libstdc++6-{major}-dbg"), "**/debug/libstdc++.so.6.*[0-9]")


def test_python(lab):
    python = Path("/usr/bin/python3").resolve().name
    compare_packaged(lab, unpacked(f"{python}-minimal", f"{python}-dbg"), f"usr/bin/{python}")


def test_rust(lab):
    lab.need("rustc")
    (lab.dir / "words.rs").write_text(RUST)
    lab.run("rustc", "-g", "-O", "words.rs")
    compare(lab, Program(lab, "words"), "words")


@pytest.fixture(scope="module")
def kernel():
    return Path(subprocess.check_output([ROOT / "scripts/get-vmlinux"], text=True).strip())


def test_vmlinux(lab, kernel):
    compare(lab, Program(lab, kernel / "vmlinux"), kernel / "vmlinux")


def test_module(lab, kernel):
    """The judge gets a linked copy, so that its linker does what we do by relocating."""
    module, start = Program(lab, kernel / "ext4.ko"), 0xffffffffc0000000
    offsets = chosen_addresses(module)
    (lab.dir / "layout").write_text(f"SECTIONS {{ .text {start:#x} : {{ *(.text) }} }}")
    lab.run("ld", "-T", "layout", "--noinhibit-exec", "--unresolved-symbols=ignore-all",
            "-o", "linked", module.path)
    rec = Recording(Event(fields="ip tid time callchain"), arch=module.arch)
    rec.mmap(-1, start, 2**24, "/ext4.ko", build_id=module.build_id, mode="kernel")
    for offset in offsets:
        rec.sample(1, start + offset, mode="kernel", callchain=[KERNEL, start + offset])
    judge(lab, "linked", [start + offset for offset in offsets],
          frames_in(lab, rec, "--strict", "--symfs", kernel))


CXX = """#include <regex>
int main(int count, char **words) { return std::regex_match(words[0], std::regex(words[1])); }"""


@pytest.mark.parametrize("compiler", ["g++", "clang++", "g++ -flto", "clang++ -gdwarf-4"])
def test_repackaged_dwarf_gives_the_same(lab, compiler):
    """llvm-symbolizer 14 reads neither dwz nor zstd, so it judges only the plain file."""
    (lab.dir / "app.cc").write_text(CXX)
    lab.sh(f"{compiler} -O2 -g -Wl,--build-id -o app app.cc", timeout=600)
    program = Program(lab, "app")
    compare(lab, program, "app")
    addresses = chosen_addresses(program)
    plain = program.frames(addresses)
    if compiler != "clang++":  # dwz lacks its forms
        lab.sh("cp app twin; dwz -m common.debug app twin")
        assert "gnu_debugaltlink" in lab.sh("readelf -SW app").stdout
    lab.sh("objcopy --compress-debug-sections=zstd app")
    assert program.frames(addresses, "--strict") == plain
