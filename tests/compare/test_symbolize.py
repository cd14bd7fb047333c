"""perfsym as the symbolizer of unchanged programs, and beside llvm-symbolizer on large ones."""
import json
import random
import re
import shutil

import pytest

from conftest import PERFSYM, ROOT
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


def ends(path):
    """llvm-symbolizer 14 repeats a relative compilation directory."""
    return path.split("/")[-2:]


def essence(line):
    """All but the physical function's name, for which each has its own choice among aliases."""
    frames = json.loads(line)["Symbol"]
    del frames[-1]["FunctionName"]
    return [frame | {key: ends(frame[key]) for key in ("FileName", "StartFileName")}
            for frame in frames]


@pytest.mark.parametrize("build", [
    f"g++ -O2 -g {ROOT}/bench/app.cc", f"clang++ -O2 -g {ROOT}/bench/app.cc",
    f"cp {PERFSYM} a.out", "rustc -g -O words.rs -o a.out"], ids=["g++", "clang++", "c", "rust"])
def test_frames_are_llvms(lab, links, build):
    lab.need(build.split()[0])
    (lab.dir / "words.rs").write_text(RUST)
    lab.sh(build, timeout=600)
    text = Program(lab, "a.out").sections[".text"]
    code = [at for _, span in symbols_of(lab, "a.out") if span.start in text for at in span]
    asked = "".join(f"{at:#x}\n" for at in random.Random(1).choices(code, k=ADDRESS_COUNT))
    ours, theirs = (
        lab.run(program, "-e", "a.out", "--no-demangle", "--output-style=JSON",
                input=asked.encode()).stdout.splitlines()
        for program in (links / "llvm-symbolizer", "llvm-symbolizer"))
    assert len(ours) == len(theirs) == ADDRESS_COUNT
    assert not [pair for pair in zip(ours, theirs) if essence(pair[0]) != essence(pair[1])][:1]
