"""A stripped Go program has the names, lines and inlined calls of its unstripped twin."""
import os
import random

import pytest

from support.peers import need_packages, newest_go
from support.programs import Frame, Program

SOURCE = """package main
%s
import "fmt"
func main() { fmt.Println("hello") }
"""


@pytest.fixture(params=["Debian's", "the newest"])
def go(request):
    need_packages("golang-go")
    return newest_go() if request.param == "the newest" else "go"


def build(lab, go, mode, linker):
    (lab.dir / "main.go").write_text(SOURCE % ('import "C"' if linker else ""))
    link = f"-linkmode=external -extldflags=-fuse-ld={linker}" if linker else "-linkmode=internal"
    lab.run(go, "build", f"-buildmode={mode}", "-o", "app",
            f"-ldflags=-B 0x{os.urandom(20).hex()} -compressdwarf=false {link}", "main.go",
            timeout=600)
    return Program(lab, "app")


def functions_of(app):
    symbols = app.symbols()
    text = range(symbols["runtime.text"].start, symbols["runtime.etext"].start)
    return {name.removesuffix(".abi0"): span for name, span in symbols.items()
            if span and span.start in text and name.startswith(("fmt.", "main.", "os."))
            and "[" not in name}


def frames_by_llvm(lab, addresses):
    text = lab.run("llvm-symbolizer", "--obj=app", "--output-style=LLVM",
                   *map(hex, addresses)).stdout
    for block in text.strip().split("\n\n"):
        lines = block.splitlines()
        places = [place.rsplit(":", 2) for place in lines[1::2]]
        yield [Frame(name.removesuffix(".abi0"), os.path.basename(file), int(line))
               for name, (file, line, _) in zip(lines[::2], places)]


@pytest.mark.parametrize("mode, linker", [("exe", None), ("pie", None), ("exe", "bfd"),
                                          ("pie", "bfd"), ("pie", "lld"), ("c-shared", "bfd")])
def test_stripped_program(module_lab, go, mode, linker):
    lab = module_lab
    app = build(lab, go, mode, linker)
    functions = functions_of(app)
    addresses = [random.Random(name).choice(span) for name, span in functions.items()]
    expected = list(frames_by_llvm(lab, addresses))
    lab.sh("strip app")
    assert len(functions) > 50
    assert app.names([span[-1] for span in functions.values()], "--no-inline") == list(functions)
    assert sum(len(frames) > 1 for frames in expected) > 5
    assert [[frame._replace(file=os.path.basename(frame.file)) for frame in frames]
            for frames in app.frames(addresses)] == expected


def test_no_names_where_the_text_cannot_be_placed(module_lab):
    lab = module_lab
    app = build(lab, newest_go(), "exe", "bfd")
    addresses = [span.start for span in functions_of(app).values()]
    (lab.dir / "zeros").write_bytes(bytes(len(app.sections[".go.module"])))
    lab.sh("objcopy --strip-all --update-section .go.module=zeros app")
    assert set(app.names(addresses)) == {"[unknown]"}
