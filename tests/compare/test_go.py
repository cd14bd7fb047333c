"""A stripped Go program has the names that its unstripped twin has by nm."""
import os

import pytest

from support.peers import need_packages
from support.programs import Program

SOURCE = """package main
%s
import "fmt"
func main() { fmt.Println("hello") }
"""


@pytest.mark.parametrize("cgo", [False, True])
@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_stripped_program(module_lab, mode, cgo):
    need_packages("golang-go")
    lab = module_lab
    (lab.dir / "main.go").write_text(SOURCE % ('import "C"' * cgo))
    lab.run("go", "build", f"-buildmode={mode}", "-o", "app",
            f"-ldflags=-B 0x{os.urandom(20).hex()} -linkmode={'external' if cgo else 'internal'}",
            "main.go", timeout=600)
    app = Program(lab, "app")
    symbols = app.symbols()
    text = range(symbols["runtime.text"].start, symbols["runtime.etext"].start)
    functions = {span[-1]: name.removesuffix(".abi0") for name, span in symbols.items()
                 if span and span.start in text and name.startswith(("fmt.", "main.", "os."))
                 and "[" not in name}
    lab.sh("strip app")
    assert len(functions) > 50 and app.names(functions) == list(functions.values())
