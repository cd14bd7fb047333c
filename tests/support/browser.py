"""Works a page in headless Chromium with real clicks and keys, over the DevTools protocol."""
import base64
import json
import os
import subprocess

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--remote-debugging-pipe", *["--no-sandbox"] * (os.geteuid() == 0)]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8
ROW = 18
NEXT_PAINT = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
LOADED = """new Promise(function look(done) {
  const note = document.getElementById("loading");
  if (!note || note.textContent.includes("cannot")) done(note && note.textContent);
  else setTimeout(look, 5, done);
})"""


class Browser:
    """One tab. An exception in the page fails the step that comes next."""

    def __init__(self, home):
        # Chromium reads commands from descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", "chromium", *FLAGS,
             f"--user-data-dir={home}/chromium", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
            env={"PATH": os.environ["PATH"], "HOME": str(home)})
        self.unread, self.calls, self.session, self.loaded = b"", 0, {}, set()
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1200, 800)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait(60)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        assert message.get("method") != "Runtime.exceptionThrown", message
        if message.get("method") == "Page.lifecycleEvent" and message["params"]["name"] == "load":
            self.loaded.add(message["params"]["loaderId"])
        return message

    def call(self, method, **params):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def navigate(self, url):
        loader = self.call("Page.navigate", url=url)["loaderId"]
        while loader not in self.loaded:
            self.receive()

    def open(self, path, fragment=""):
        self.navigate("about:blank")
        self.navigate(path.resolve().as_uri() + fragment)
        assert not (problem := self.evaluate(LOADED)), problem
        self.evaluate(NEXT_PAINT)

    def travel(self, steps):
        """Back, or Forward."""
        self.evaluate(f"""new Promise((done) => {{
            addEventListener("popstate", () => done(), {{ once: true }});
            history.go({steps}); }})""")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        while self.evaluate("innerWidth") != width:
            self.evaluate(NEXT_PAINT)
        self.evaluate(NEXT_PAINT)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.evaluate(NEXT_PAINT)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def each(self, selector, expression):
        """The value of `expression` for each visible element, which is `it`."""
        return self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter((it) => it.getClientRects().length).map((it) => {expression})""")

    def text(self, selector):
        return "\n".join(self.each(selector, "it.textContent"))

    def table(self, selector):
        return self.each(f"{selector} tr", "[...it.cells].map((cell) => cell.textContent)")

    def box(self, selector, text=""):
        """Scrolls to the first such element that has the text."""
        return self.evaluate(f"""(() => {{
            const it = [...document.querySelectorAll({json.dumps(selector)})].find((each) =>
                each.getClientRects().length && each.textContent.includes({json.dumps(text)}));
            it.scrollIntoView({{ block: "nearest" }});
            return it.getBoundingClientRect().toJSON(); }})()""")

    def mouse(self, kind, x, y):
        button = {} if kind == "mouseMoved" else {"button": "left", "clickCount": 1}
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **button)

    def click_at(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.mouse(kind, x, y)

    def click(self, selector, text=""):
        box = self.box(selector, text)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def drag(self, selector, start, end):
        """Between two fractions of the element's width."""
        box = self.box(selector)
        for kind, at in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.mouse(kind, box["x"] + box["width"] * at, box["y"] + box["height"] / 2)

    def press(self, *keys, modifiers=0):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0), modifiers=modifiers)

    def frame(self, row, fraction):
        """A point of the graph. Rows count from the root."""
        box = self.box("#graph")
        return box["x"] + box["width"] * fraction, box["y"] + ROW * (row + 0.5)

    def hover(self, row, fraction):
        """The lines of the tooltip."""
        self.mouse("mouseMoved", *self.frame(row, fraction))
        return self.each("#tip div", "it.textContent")

    def colors(self, selector, y):
        """The red, green and blue of each pixel in one line of a canvas."""
        [data] = self.each(selector,
                           f"[...it.getContext('2d').getImageData(0, {y}, it.width, 1).data]")
        return [tuple(data[at:at + 3]) for at in range(0, len(data), 4)]
