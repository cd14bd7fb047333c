"""Terminals to run the command in: a bare one, and a tmux server of the test's own."""
import os
import pty
import re
import shlex
import tempfile
import time

import pytest

from conftest import PERFSYM

PATIENCE = 60


class BareTerminal:
    """`fd` is for the command."""

    def __enter__(self):
        self.master, self.fd = pty.openpty()
        self.seen = b""
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.close(self.fd)

    def written(self):
        """All so far. The kernel passes it on in its own time, so a mark is sent after it."""
        os.write(self.fd, b"\0")
        while b"\0" not in self.seen:
            self.seen += os.read(self.master, 4096)
        self.seen = self.seen.replace(b"\0", b"")
        return self.seen


class Terminal:
    def __init__(self, lab, socket):
        self.lab, self.socket = lab, socket

    def tmux(self, *arguments, **options):
        return self.lab.run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments,
                            **options).stdout

    def run(self, *arguments, width=100, height=24):
        self.tmux("new-session", "-d", "-x", width, "-y", height, "sh", "-c",
                  f"{shlex.join([PERFSYM, *arguments])}; echo exit status $?; read line")

    def start(self, profile, options="", **size):
        self.run("report", "-q", *profile.write(self.lab), *options.split(), **size)
        self.shows("? help")

    def press(self, keys):
        self.tmux("send-keys", *keys.split())

    def lines(self):
        return [" ".join(line.split()) for line in self.tmux("capture-pane", "-p").splitlines()]

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(lines := self.lines()):
            assert time.monotonic() < deadline, "\n".join(lines)
            time.sleep(0.02)

    def shows(self, *texts):
        self.wait(lambda lines: all(any(text in line for line in lines) for text in texts))

    def lists(self, *wanted):
        """All that is between the heading and the foot."""
        self.wait(lambda lines: list(filter(None, lines[2:-1])) == list(wanted))

    def selects(self, text):
        """Waits until the row in reverse video, between the title and the foot, holds `text`."""
        def is_selected(_):
            rows = self.tmux("capture-pane", "-p", "-e").splitlines()[2:-1]
            return any(text in " ".join(re.sub(r"\x1b\[.*?m", "", row).split()) for row in rows
                       if re.search(r"\x1b\[(\d+;)*7m", row))
        self.wait(is_selected)

    def leave(self):
        self.press("q")
        self.shows("exit status 0")


@pytest.fixture(name="terminal")
def terminal_fixture(lab):
    lab.need("tmux")
    lab.env.pop("TMUX", None)
    # The test's own folder may be too long a path for a socket.
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(lab, f"{folder}/socket")
        yield terminal
        terminal.tmux("kill-server", check=False)
