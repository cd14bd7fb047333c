"""The page in Firefox, over its Marionette protocol. tests/cli/test_page.py has the details."""
import json
import socket
import subprocess
import time

import pytest

from support import known_stacks
from support.browser import LOADED, ROW
from support.peers import need_packages

PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
               "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False}


class Firefox:
    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.receive()
        self.call("NewSession")

    def receive(self):
        size = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(size)))

    def call(self, command, **parameters):
        text = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(text), text))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value")

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])


@pytest.fixture
def firefox(lab):
    need_packages("firefox-esr")
    (lab.home / "user.js").write_text("".join(
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
    port = lab.home / "MarionetteActivePort"
    with subprocess.Popen(["firefox-esr", "--headless", "--marionette", "--profile", lab.home],
                          env=lab.env, stdout=subprocess.DEVNULL) as process:
        try:
            while not (port.exists() and port.read_text()):
                assert process.poll() is None
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 300) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()


def test_it_loads_and_follows_a_click(lab, firefox):
    known_stacks.record(known_stacks.build(lab)).write(lab.dir / "perf.data")
    lab.perfsym("flamegraph", "--source", *known_stacks.KERNEL_OPTIONS)
    firefox.call("Navigate", url=(lab.dir / "flamegraph.html").as_uri())
    assert firefox.evaluate(LOADED) is None
    box = firefox.evaluate("document.getElementById('graph').getBoundingClientRect().toJSON()")
    firefox.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [
        {"type": "pointerMove", "x": int(box["width"] * 0.3), "y": int(box["y"] + 4.5 * ROW)},
        {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]}])
    shown = "['full-name', 'chips'].map((id) => document.getElementById(id).textContent)"
    assert firefox.evaluate(shown) == ["tucked", "Zoom: tucked"]
    assert "self 30.00%" in firefox.evaluate("document.getElementById('figures').textContent")
