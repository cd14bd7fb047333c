"""perfsym as the symbolizer of unchanged programs, and beside llvm-symbolizer on large ones."""
import json
import random
import re
import shutil

import pytest

from conftest import PERFSYM
from support.peers import need_packages
from support.programs import Program, symbols_of

ADDRESS_COUNT = 5000
FAULTY = """#include <pthread.h>
#include <stdlib.h>
int shared;
static inline __attribute__((always_inline)) int peek(volatile int *at) { return at[1]; }
static void *bump(void *unused) { shared++; return 0; }
int main(void) { pthread_t other; pthread_create(&other, 0, bump, 0); shared++;
    pthread_join(other, 0); return peek(malloc(4)); }
"""
BUSY = """volatile int sink;
static inline __attribute__((always_inline)) void inner(int i) { sink += i; }
static inline __attribute__((always_inline)) void middle(int i) { inner(i); inner(sink); }
int main(void) { for (int i = 0; i < 100000000; i++) middle(i); }
"""
CXX = """#include <algorithm>
#include <map>
#include <sstream>
#include <vector>
int main(int count, char **words) {
    std::map<std::string, std::vector<int>> places;
    for (int i = 0; i < count; i++) places[words[i]].push_back(i);
    std::stable_sort(words, words + count, [&](auto a, auto b) { return places[a] < places[b]; });
    std::ostringstream text;
    std::for_each(words, words + count, [&](auto word) { text << word; });
    return text.str().size();
}"""
RUST = """fn main() {
    let mut words: Vec<String> = std::env::args().map(|word| word.to_lowercase()).collect();
    words.sort();
    println!("{words:?}");
}"""


@pytest.fixture
def links(lab):
    need_packages("llvm", "clang", "libclang-rt-dev")
    (lab.dir / "bin").mkdir()
    for name in "llvm-symbolizer", "addr2line":
        (lab.dir / "bin" / name).symlink_to(PERFSYM)
    return lab.dir / "bin"


@pytest.mark.parametrize("sanitizer, variable, wanted", [
    ("address", "ASAN", ["in peek faulty.c:4:", "in main faulty.c:7:"]),
    ("thread", "TSAN", ["bump faulty.c:5:", "global 'shared' of size 4"])])
def test_sanitizers(lab, links, sanitizer, variable, wanted):
    (lab.dir / "faulty.c").write_text(FAULTY)
    lab.sh(f"clang -O1 -g -fsanitize={sanitizer} faulty.c -o faulty")
    options = f"external_symbolizer_path={links}/llvm-symbolizer:strip_path_prefix={lab.dir}/"
    report = lab.sh("setarch -R ./faulty || true", env={f"{variable}_OPTIONS": options}).stderr
    assert all(text in report for text in wanted) and "perfsym" not in report, report


@pytest.fixture
def recorded(lab):
    lab.need("perf")
    (lab.dir / "busy.c").write_text(BUSY)
    lab.sh("""gcc -O2 -g -no-pie busy.c -o busy
              perf record -q -N -o perf.data -F 500 -e cpu-clock:u --call-graph dwarf ./busy""")


def test_perf(lab, links, recorded):
    def stacks(path):
        text = lab.sh(f"PATH={path} perf script --inline -F ip,sym,srcline").stdout
        return [line for line in text.splitlines() if re.search("busy|inner|middle|main$", line)]

    ours = stacks(f"{links}:$PATH")
    assert ours == stacks("$PATH") and any("inner" in line for line in ours)


@pytest.fixture(scope="module")
def pprof(module_lab):
    """`go tool pprof` reads DWARF itself. Go's copy of the library, run plainly, asks the tools."""
    module_lab.need("go")
    (module_lab.dir / "main.go").write_text("""package main
        import "github.com/google/pprof/driver"
        func main() { if err := driver.PProf(&driver.Options{}); err != nil { panic(err) } }""")
    module_lab.sh("""cp -rL "$(go env GOROOT)/src/cmd/vendor" src
                     GO111MODULE=off GOPATH=$PWD go build -o pprof main.go""", timeout=600)
    return module_lab.dir / "pprof"


@pytest.mark.parametrize("tool", ["llvm-symbolizer", "addr2line"])
def test_pprof(lab, pprof, tool):
    """A profile in gperftools' format holds only addresses, so pprof has to ask."""
    (lab.dir / "busy.c").write_text(BUSY)
    lab.sh("gcc -O2 -g -no-pie -Wl,-z,noseparate-code busy.c -o busy")
    main = dict(symbols_of(lab, "busy"))["main"]
    words = [0, 3, 0, 1000, 0, *(word for at in main for word in (1, 1, at)), 0, 1, 0]
    (lab.dir / "profile").write_bytes(
        b"".join(word.to_bytes(8, "little") for word in words) +
        f"00400000-00401000 r-xp 00000000 00:00 1 {lab.dir}/busy\n".encode())

    def table(program):
        shutil.rmtree(lab.dir / "only", ignore_errors=True)
        lab.sh(f"mkdir only; ln -s {program} only/{tool}")
        return lab.run(pprof, "-top", "-lines", "busy", "profile",
                       env={"PATH": str(lab.dir / "only")}).stdout

    ours = table(PERFSYM)
    assert ours == table(shutil.which(tool)) and re.search(r"inner \S*busy.c:2 \(inline\)", ours)


def requests_in(lab, path):
    text = Program(lab, path).sections[".text"]
    spans = [span for _, span in symbols_of(lab, path) if span and span.start in text]
    chance = random.Random(1)
    chosen = chance.choices(spans, [len(span) for span in spans], k=ADDRESS_COUNT)
    return "".join(f"{chance.choice(span):#x}\n" for span in chosen).encode()


def chains(lab, program, path, requests):
    """Each has its own choice among a function's aliases, so the symbol's address stands in."""
    starts = {}
    for name, span in symbols_of(lab, path):
        starts.setdefault(name, set()).add(span.start)
    text = lab.run(program, "-e", path, "--no-demangle", "--output-style=JSON",
                   input=requests).stdout
    found = [json.loads(line)["Symbol"] for line in text.splitlines()]
    for *_, physical in found:
        assert int(physical["StartAddress"], 16) in starts[physical.pop("FunctionName")]
    assert len(found) == ADDRESS_COUNT
    return found


def assert_same(ours, theirs):
    assert not [pair for pair in zip(ours, theirs) if pair[0] != pair[1]][:1]


@pytest.mark.parametrize("build", [
    "g++ -O2 -gdwarf-4 words.cc", "clang++ -O2 -g words.cc", "rustc -g -O words.rs -o a.out",
    "g++ -O2 -gdwarf-4 -ffunction-sections -fuse-ld=gold -Wl,--icf=all words.cc"],
    ids=["g++", "clang++", "rust", "folded"])
def test_frames_are_llvms(lab, links, build):
    lab.need(build.split()[0])
    (lab.dir / "words.cc").write_text(CXX)
    (lab.dir / "words.rs").write_text(RUST)
    lab.sh(build)
    requests = requests_in(lab, "a.out")
    ours = chains(lab, links / "llvm-symbolizer", "a.out", requests)
    assert_same(ours, chains(lab, "llvm-symbolizer", "a.out", requests))
    assert max(map(len, ours)) > 5


def test_gccs_dwarf_5_tells_what_its_dwarf_4_does(lab, links):
    """LLVM loses a DW_AT_decl_file of the form implicit_const, which DWARF 4 does not have."""
    (lab.dir / "words.cc").write_text(CXX)
    lab.sh("for version in 4 5; do g++ -O2 -gdwarf-$version words.cc -o v$version; done")
    requests = requests_in(lab, "v5")
    assert_same(chains(lab, links / "llvm-symbolizer", "v5", requests),
                chains(lab, "llvm-symbolizer", "v4", requests))


def test_frames_of_a_large_c_program(lab, links):
    """Where LLVM loses the file of a declaration, as above, it keeps the line."""
    requests = requests_in(lab, PERFSYM)
    ours, theirs = (chains(lab, program, PERFSYM, requests)
                    for program in (links / "llvm-symbolizer", "llvm-symbolizer"))
    for our_chain, their_chain in zip(ours, theirs):
        for our, their in zip(our_chain, their_chain):
            if their["StartLine"] and not their["StartFileName"]:
                assert our.pop("StartFileName") != their.pop("StartFileName")
    assert_same(ours, theirs)
