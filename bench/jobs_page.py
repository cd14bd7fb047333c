"""The page in Chromium: its size, the time until it can be used, and until it answers."""
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Callable

from harness import ROOT, Bench, Jobs, describe
from workloads import recording

sys.path.append(str(ROOT / "tests"))
from support.browser import NEXT_PAINT, Browser  # noqa: E402

# Notes the longest time from an input to the paint after it, by the browser's own clock.
STOPWATCH = f"""for (const type of ["click", "pointerup", "keydown"]) {{
  addEventListener(type, ({{ timeStamp }}) => {{
    window.answered = {NEXT_PAINT}.then(() => performance.now() - timeStamp); }}, true);
}}"""


def answers(browser: Browser) -> dict[str, float]:
    """The median of five different steps of each kind, in milliseconds."""
    def timed(step: Callable[[int], object], undo: Callable[[], object]) -> float:
        times = []
        for turn in range(5):
            step(turn)
            times.append(float(browser.evaluate("window.answered")))
            undo()
            browser.evaluate(NEXT_PAINT)
        return statistics.median(times)

    def back() -> None:
        browser.travel(-1)

    def invert(turn: int) -> None:
        browser.drag("#overview", turn / 50, 1)  # or the last result would be used again
        browser.evaluate(NEXT_PAINT)
        browser.press("i")

    browser.evaluate(STOPWATCH)
    return {
        "zoom": timed(lambda turn: browser.click_at(*browser.frame(8 + turn, 0.4)), back),
        "range": timed(lambda turn: browser.drag("#overview", turn / 50, 0.9), back),
        "invert": timed(invert, lambda: browser.travel(-2)),
        "search": timed(lambda turn: browser.press("/", "aeiou"[turn]),
                        lambda: browser.press("Escape")),
    }


def page_job(name: str) -> Callable[[Bench], str]:
    def job(bench: Bench) -> str:
        if not shutil.which("chromium"):
            return "skipped: chromium is not on PATH"
        recording(name)(bench)
        with tempfile.TemporaryDirectory() as home:
            page = Path(home, "page.html")
            written = bench.best(bench.perfsym, f"flamegraph -i {name} -o {page}")
            with Browser(home) as browser:
                loads = []
                for _ in range(3):
                    browser.open(page)
                    loads.append(browser.evaluate(f"{NEXT_PAINT}.then(() => performance.now())"))
                times = {"usable": statistics.median(loads), **answers(browser)}
            return "; ".join([f"{page.stat().st_size / 1e6:.1f} MB, written in {describe(written)}",
                              *(f"{what} {time:.0f} ms" for what, time in times.items())])
    return job


JOBS: Jobs = {"page": page_job("fp.data"), "page-tenfold": page_job("fp-tenfold.data")}
