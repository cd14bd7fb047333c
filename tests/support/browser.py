"""Opens a flame graph page in headless Chromium, and works it as a person would."""
import html
import json
import os
import re

# `hover` and `click` take a row, counted from the root, and a fraction of the width.
DRIVER = """
const control = (id) => document.getElementById(id);
function mouse(type, row, fraction) {
  const canvas = control("graph"), box = canvas.getBoundingClientRect();
  const y = 4 + 18 * row + 9;
  const place = { clientX: box.left + box.width * fraction,
                  clientY: control("invert").checked ? box.top + y : box.bottom - y };
  canvas.dispatchEvent(new MouseEvent(type, place));
  return [place.clientX - box.left, place.clientY - box.top];
}
function hover(row, fraction) {
  mouse("mousemove", row, fraction);
  const tip = control("tip");
  return tip.hidden ? null : [...tip.children].map((part) => part.textContent);
}
const click = (row, fraction) => mouse("click", row, fraction);
const color = (row, fraction) => [...control("graph").getContext("2d")
  .getImageData(...mouse("mousemove", row, fraction), 1, 1).data.slice(0, 3)];
function set(id, value) {
  control(id).value = value;
  for (const type of ["input", "change"]) control(id).dispatchEvent(new Event(type));
}
const press = (key) =>
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const seen = {};
"""


def drive(lab, page, steps):
    """Returns what the steps, in JavaScript, put into `seen`."""
    lab.need("chromium")
    (lab.dir / "driven.html").write_bytes((lab.dir / page).read_bytes() + f"""<script>{{
        {DRIVER}
        try {{ {steps} }} catch (error) {{ seen.error = error.stack; }}
        document.body.textContent = "SEEN" + JSON.stringify(seen) + "SEEN"; }}</script>""".encode())
    done = lab.run("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                   "--disable-background-networking", "--disable-component-update",
                   "--disable-sync", f"--user-data-dir={lab.home}/chromium",
                   *["--no-sandbox"] * (os.geteuid() == 0), "--window-size=1200,800", "--dump-dom",
                   lab.dir / "driven.html")
    seen = json.loads(html.unescape(re.search("SEEN(.*)SEEN", done.stdout)[1]))
    assert "error" not in seen, seen["error"]
    return seen
