"""Downloads from Debian's debuginfod, and from servers that are dead, slow or lying."""
import contextlib
import http.server
import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from conftest import PERFSYM
from support.build_ids import PID, Library, files_under, local_recording, names, recording_of
from support.debuginfod import serving, using
from support.live import wait_until
from support.terminal import BareTerminal

COUNT = 9


@pytest.fixture(scope="module")
def libraries(module_lab):
    return [Library(module_lab, f"lib{number}", f"work{number}") for number in range(COUNT)]


def write_remote(lab, libraries, hits):
    """A recording of libraries that this machine lacks, with that many samples in each."""
    recording = local_recording(fields="ip tid time")
    for slot, (library, count) in enumerate(zip(libraries, hits)):
        recording.mmap(PID, (slot + 1) << 20, 1 << 16, f"/gone/{slot}", build_id=library.id)
        for _ in range(count):
            recording.sample(PID, ((slot + 1) << 20) + library.offset)
    recording.write(lab.dir / "perf.data")


@contextlib.contextmanager
def mock_server(answer):
    """`answer(ID, kind)` gives the bytes, or None. Yields the port and the requests so far."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            request = tuple(self.path.split("/")[2:4])
            requests.append(request)
            body = answer(*request)
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port, requests
        finally:
            server.shutdown()


def honest(libraries):
    files = {library.hex: library.path.read_bytes() for library in libraries}
    return lambda build_id, _: files.get(build_id)


@pytest.fixture(scope="module")
def real_server(module_lab):
    """Serves a stripped library and its debug file."""
    library = Library(module_lab, "served")
    (module_lab.dir / "files").mkdir()
    for path in (library.split(), library.path):
        shutil.copy(path, module_lab.dir / "files")
    (module_lab.dir / "served.debug").unlink()
    with serving(module_lab, "files", [library.hex]) as port:
        yield port, library


def test_names_come_from_the_real_server(lab, real_server):
    port, library = real_server
    write_remote(lab, [library], [1])
    assert names(lab) == ["[unknown]"]
    assert names(lab, env=using(port)) == ["work"]
    assert "work" in lab.perfsym("report", "--stdio", env=using(port)).stdout


def test_a_stripped_local_file_gets_its_debug_file(lab, real_server):
    port, library = real_server
    recording_of(lab, library)
    assert names(lab, env=using(port)) == ["work"]
    assert not any(path.endswith("executable") for path in files_under(lab.home))


@pytest.mark.parametrize("how", ["environment", "option", "perfconfig"])
def test_the_cache_downloads_only_when_asked(lab, real_server, how):
    port, library = real_server
    write_remote(lab, [library], [1])
    add, url = ["buildid-cache", "--add", "perf.data"], using(port)["DEBUGINFOD_URLS"]
    lab.perfsym(*add, env=using(port))
    assert files_under(lab.home) == []
    if how == "perfconfig":
        (lab.home / ".perfconfig").write_text(f"[buildid-cache]\ndebuginfod = {url}\n")
    option = {"environment": ["--debuginfod"], "option": [f"--debuginfod={url}"]}.get(how, [])
    lab.perfsym(*add, *option, env=using(port) if how == "environment" else using())
    assert sorted(os.listdir(library.entry(lab.home / ".debug"))) == ["debug", "elf"]
    assert names(lab) == ["work"]


def test_only_hits_are_fetched_hottest_first_and_in_parallel(lab, libraries):
    write_remote(lab, libraries, range(COUNT))
    answer, together, first = honest(libraries), threading.Barrier(6), []

    def when_six_wait(build_id, kind):
        if len(first) < together.parties:
            first.append(build_id)
            together.wait(timeout=50)
        return answer(build_id, kind)

    with mock_server(when_six_wait) as (port, requests):
        found = names(lab, "--jobs", "1", env=using(port))
    assert found == [f"work{number}" for number in range(COUNT) for _ in range(number)]
    assert set(first) == {library.hex for library in libraries[-6:]} and not together.broken
    assert len(requests) == len(set(requests))
    assert libraries[0].hex not in dict(requests)


def test_complete_local_files_and_inject_ask_for_nothing(lab, libraries):
    with mock_server(honest(libraries)) as (port, requests):
        recording_of(lab, libraries[0])
        assert names(lab, env=using(port)) == ["work0"]
        write_remote(lab, libraries, [1])
        lab.perfsym("inject", "-b", "-o", "out.data", env=using(port))
        lab.perfsym("buildid-list", "-H", env=using(port))
    assert requests == []


def test_a_slow_server_is_waited_for_with_progress(lab, libraries):
    write_remote(lab, libraries, [1])
    answer = honest(libraries)

    def slowly(*request):
        wait_until(lambda: b"downloading" in terminal.written())
        return answer(*request)

    with BareTerminal() as terminal, mock_server(slowly) as (port, _):
        done = subprocess.run([PERFSYM, "script", "-F", "ip,sym"], cwd=lab.dir, check=True,
                              env=lab.env | using(port), stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=terminal.fd)
    assert b"work0" in done.stdout


def test_a_refusing_server_costs_one_message(lab, libraries):
    write_remote(lab, libraries, [1] * COUNT)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = lab.perfsym("script", env=using(closed.getsockname()[1]))
    assert done.stderr.count("debuginfod at") == 1 and len(done.stdout.splitlines()) == COUNT


def test_a_dead_server_does_not_hide_a_live_one(lab, libraries):
    write_remote(lab, libraries, [1] * COUNT)
    with socket.socket() as closed, mock_server(honest(libraries[1:])) as (port, _):
        closed.bind(("127.0.0.1", 0))
        found = names(lab, env=using(closed.getsockname()[1], port))
    assert found == ["[unknown]"] + [library.function for library in libraries[1:]]


def test_a_silent_server_costs_one_time_out_and_is_not_held_against_files(lab, libraries):
    write_remote(lab, libraries, [1] * COUNT)
    answer, recovered = honest(libraries), threading.Event()
    with mock_server(honest(libraries[-1:])) as (port, _):
        names(lab, env=using(port))
    for miss in lab.home.rglob("*"):
        if miss.is_file() and not miss.stat().st_size:
            miss.unlink()
    with mock_server(lambda *request: recovered.wait(60) and answer(*request)) as (port, requests):
        done = lab.perfsym("script", env=using(port, DEBUGINFOD_TIMEOUT="1",
                                               DEBUGINFOD_RETRY_LIMIT="0"))
        assert done.stderr.count("debuginfod at") == 1
        assert len(requests) <= 6
        assert libraries[-1].function in done.stdout
        recovered.set()
        assert "[unknown]" not in names(lab, env=using(port))


def test_a_library_that_never_calls_back_is_left_behind(lab, libraries):
    """As libdebuginfod 0.192 and later, when the server stays silent."""
    unused = "set_user_data get_user_data set_progressfn get_url end"
    (lab.dir / "mute.c").write_text(
        "int pause(void); void *debuginfod_begin(void) { return (void *)1; }\n"
        + "".join(f"void debuginfod_{name}(void) {{}}\n" for name in unused.split())
        + "".join(f"void debuginfod_find_{kind}(void) {{ for (;;) pause(); }}\n"
                  for kind in ("debuginfo", "executable", "source")))
    lab.sh("mkdir -p mute cache; gcc -shared -fPIC mute.c -o mute/libdebuginfod.so.1")
    write_remote(lab, libraries, [1])
    done = lab.perfsym("script", env={"DEBUGINFOD_URLS": "file:///nowhere",
                                      "DEBUGINFOD_TIMEOUT": "1", "DEBUGINFOD_CACHE_PATH": "cache",
                                      "LD_LIBRARY_PATH": str(lab.dir / "mute")})
    assert "[unknown]" in done.stdout and done.stderr.count("no answer in time") == 1


def test_a_home_that_cannot_be_written_is_named(lab, libraries):
    write_remote(lab, libraries, [1])
    with mock_server(honest(libraries)) as (port, _):
        done = lab.perfsym("script", env=using(port, HOME="/proc/none"))
        assert "/proc/none/.cache/debuginfod_client cannot be written" in done.stderr
        assert "DEBUGINFOD_CACHE_PATH" in done.stderr and "debuginfod at" not in done.stderr
        assert names(lab, env=using(port, HOME="/proc/none",
                                    DEBUGINFOD_CACHE_PATH=str(lab.dir / "cache"))) == ["work0"]


def test_a_download_has_descriptors_of_its_own(lab, libraries):
    """libdebuginfod 0.188 closes one twice, which hit other threads' files now and then."""
    write_remote(lab, libraries, [1])
    serve, holders, child = honest(libraries), [], None

    def is_socket(fd):
        with contextlib.suppress(OSError):  # it was closed meanwhile
            return os.readlink(fd).startswith("socket:")

    def has_socket(task):
        with contextlib.suppress(OSError):  # it has ended meanwhile
            return any(map(is_socket, task.glob("fd/*")))

    def answer(*request):
        wait_until(lambda: child)
        holders.append([task.name for task in Path(f"/proc/{child.pid}/task").iterdir()
                        if has_socket(task)])
        return serve(*request)

    with mock_server(answer) as (port, _):
        child = subprocess.Popen([PERFSYM, "script"], cwd=lab.dir, env=lab.env | using(port),
                                 stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        assert libraries[0].function in child.communicate()[0]
    assert holders and all(tasks and str(child.pid) not in tasks for tasks in holders)


@pytest.mark.parametrize("lie", ["another build", "no ELF"])
def test_a_wrong_file_is_neither_used_nor_kept(lab, libraries, lie):
    write_remote(lab, libraries, [1, 1])
    wrong = libraries[-1].path.read_bytes() if lie == "another build" else b"<html>log in</html>"
    with mock_server(lambda *_: wrong) as (port, _):
        done = lab.perfsym("script", "-F", "ip,sym", env=using(port))
        lab.perfsym("buildid-cache", "--add", "perf.data", "--debuginfod", env=using(port))
    assert done.stdout.count("[unknown]") == 2 and done.stderr.count("sent another file") == 1
    assert not (lab.home / ".debug").exists()
    with mock_server(honest(libraries)) as (port, _):
        assert names(lab, env=using(port)) == ["work0", "work1"]
