"""Debian's debuginfod, on the loopback interface."""
import contextlib
import http.client
import socket
import subprocess
import time

import pytest


def using(*ports, **more):
    return {"DEBUGINFOD_URLS": " ".join(f"http://127.0.0.1:{port}" for port in ports),
            "no_proxy": "*", "DEBUGINFOD_TIMEOUT": "60", **more}


def serves(port, build_id, kind):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        try:
            connection.request("GET", f"/buildid/{build_id}/{kind}")
            return connection.getresponse().status == 200
        except ConnectionError:
            return False


@contextlib.contextmanager
def serving(lab, folder, build_ids):
    """Gives the port, once the server has found the code and the debug information of each ID."""
    lab.need("debuginfod")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with subprocess.Popen(["debuginfod", "-F", "-p", str(port), "-d", "index", "-t0", "-g0", "-c1",
                           folder], cwd=lab.dir, env=lab.env | lab.preload("loopback"),
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            give_up = time.monotonic() + 60
            while not all(serves(port, build_id, kind) for build_id in build_ids
                          for kind in ("debuginfo", "executable")):
                assert server.poll() is None and time.monotonic() < give_up
                time.sleep(0.05)
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.2", port))
            yield port
        finally:
            server.kill()
