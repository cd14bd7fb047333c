"""doctor's advice, followed on real runtimes. Those that Debian 12 lacks come from the PATH."""
import os
import shutil
import sys
from pathlib import Path

import pytest

from support import live
from support.advice import ODD_NAME, findings, follow, frames, record
from support.peers import need_packages

# Each program prints a line, and then calls heavy() for as many milliseconds as it is told.
JAVA = """public class App { static long sum;
    static void heavy() { for (int i = 0; i < 3000000; i++) sum = sum * 31 + i; }
    public static void main(String[] words) {
        for (int i = 0; i < 20; i++) heavy();
        System.out.println();
        for (long end = System.currentTimeMillis() + Long.parseLong(words[0]);
             System.currentTimeMillis() < end;) heavy(); } }"""
NODE = """function heavy() { let x = 1; for (let i = 0; i < 3e6; i++) x = (x * 31 + i) | 0; }
    console.log(); for (const end = Date.now() + +process.argv[2]; Date.now() < end;) heavy();"""
PYTHON = """import sys, time
def heavy():
    return sum([i * i for i in range(100000)])
print(flush=True)
end = time.monotonic() + int(sys.argv[1]) / 1000
while time.monotonic() < end:
    heavy()"""
ERLANG = """-module(app). -export([main/1]).
    heavy(0, X) -> X; heavy(N, X) -> heavy(N - 1, (X * 31 + N) band 65535).
    main([Ms]) -> io:nl(), spawn(fun() -> heavy(-1, 1) end), timer:sleep(list_to_integer(Ms)),
        halt()."""
CSHARP = """class App { static long sum;
    static void heavy() { for (int i = 0; i < 3000000; i++) sum = sum * 31 + i; }
    static void Main(string[] words) { System.Console.WriteLine();
        for (long end = System.Environment.TickCount64 + int.Parse(words[0]);
             System.Environment.TickCount64 < end;) heavy(); } }"""


def java(lab):
    need_packages("default-jdk-headless")
    (lab.dir / "App.java").write_text(JAVA)
    lab.run("javac", "App.java")
    return "java -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,App::heavy App"


def node(lab):
    lab.need("node")
    (lab.dir / "app.js").write_text(NODE)
    return "node --no-turbo-inlining app.js"


def python(lab):
    # A version manager puts stand-ins on the PATH for versions that it will not run.
    names = filter(shutil.which, (f"python3.{minor}" for minor in range(20, 11, -1)))
    paths = (lab.run(name, "-c", "import sys; print(sys.executable)", check=False).stdout.strip()
             for name in names)
    found = next(filter(None, paths), None)
    if not found:
        pytest.skip("Python 3.12 or later is not installed")
    (lab.dir / "app.py").write_text(PYTHON)
    return f"{found} app.py"


def erlang(lab):
    lab.need("erl", "erlc")
    (lab.dir / "app.erl").write_text(ERLANG)
    lab.run("erlc", "app.erl")
    return "erl -noshell -run app main"


def dotnet(lab):
    """With the bare compiler, since `dotnet build` would use the network."""
    lab.need("dotnet")
    root = Path(shutil.which("dotnet")).resolve().parent
    libraries = max(root.glob("shared/Microsoft.NETCore.App/*"))
    lab.env["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
    (lab.dir / "app.cs").write_text(CSHARP)
    (lab.dir / "app.runtimeconfig.json").write_text(
        '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "%s"}}}'
        % libraries.name)
    lab.run("dotnet", max(root.glob("sdk/*/Roslyn/bincore/csc.dll")), "-out:app.dll", "app.cs",
            *(f"-r:{libraries}/System.{name}.dll" for name in ("Private.CoreLib", "Runtime",
                                                               "Console")))
    return "dotnet app.dll"


RUNTIMES = [java, node, python, erlang, dotnet]


@pytest.fixture(autouse=True)
def leave_no_maps(lab):
    live.need_recording()
    yield
    for pid in set(lab.perfsym("script", "-F", "pid", "-i", ODD_NAME, check=False).stdout.split()):
        for name in f"perf-{pid}.map", f"jit-{pid}.dump":
            Path("/tmp", name).unlink(missing_ok=True)


def check_mended(lab, runtime, **fill_ins):
    reason = "interpreter-only" if runtime is python else "no-jit-map"
    assert "heavy" not in frames(lab)
    finding = follow(lab, reason, **fill_ins)
    assert finding["runtime"] == runtime.__name__
    assert frames(lab).count("heavy") > 10 and not findings(lab, reason)
    return finding["command"]


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("stacks", ["-g", "--call-graph=dwarf"])
def test_a_program_that_was_started(lab, runtime, stacks):
    record(lab, stacks, *runtime(lab).split(), "500")
    check_mended(lab, runtime)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_process_that_still_runs(lab, runtime):
    program = runtime(lab)
    fill_ins = {"COMMAND": f"{program} 500"} if runtime is erlang else {}
    with live.Background(lab, f"{program} 6000") as process:
        process.stdout.readline()
        record(lab, "-g", "-p", str(process.pid), "sleep", "1")
        command = check_mended(lab, runtime, **fill_ins)
    assert command.startswith("jcmd") == (runtime is java)


def test_debians_python_is_told_why_not(lab):
    if sys.version_info >= (3, 12):
        pytest.skip("this Python can name its functions")
    (lab.dir / "app.py").write_text(PYTHON)
    record(lab, "-g", os.path.realpath(sys.executable), "app.py", "300")
    finding, = findings(lab, "interpreter-only")
    assert "3.12 or later" in finding["remedy"]


def test_go_is_not_given_a_c_compilers_flags(lab):
    need_packages("golang-go")
    (lab.dir / "app.go").write_text("""package main
        // #include <stdlib.h>
        // static int order(const void *a, const void *b) { return rand() % 3 - 1; }
        // static void heavy(void) { qsort(calloc(500000, 8), 500000, 8, order); }
        import "C"
        func main() { C.heavy() }""")
    lab.run("go", "build", "app.go", timeout=600)
    record(lab, "-g", "./app")
    text = lab.perfsym("doctor", "-i", ODD_NAME).stdout
    assert "runtimes         Go" in text and " -f" not in text
    reason = max("no-frame-pointer", "undecided", key=lambda reason: len(findings(lab, reason)))
    follow(lab, reason)
    assert not findings(lab, reason) and "qsort" in frames(lab)
