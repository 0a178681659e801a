"""How long a marker waits for the next answer, in a real browser."""

import re
import statistics
import subprocess

from playwright.sync_api import sync_playwright

# From the key to the first frame that shows the next answer, with its picture drawn.
_TIMED = """async () => {
  const before = location.href, start = performance.now();
  const key = { key: "n", code: "KeyN", bubbles: true };
  document.body.dispatchEvent(new KeyboardEvent("keydown", key));
  while (location.href === before) await new Promise((done) => setTimeout(done));
  const pictures = [...document.images].filter((image) => image.checkVisibility());
  await Promise.all(pictures.map((image) => image.decode()));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def waits(grade, results, chromium, *, steps):
    """By question: the median, the 95th percentile and the longest wait, in milliseconds."""
    command = [grade, "review", results, "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as driver,
    ):
        try:
            link = next(filter(None, (re.search(r"http\S+", line) for line in server.stdout)))[0]
            browser = driver.chromium.launch(
                executable_path=chromium, args=["--disable-background-networking"]
            )
            page = browser.new_page()
            for question in ("curves", "why_it_rose"):
                page.goto(link)
                page.get_by_label(f"Mark {question}").click()
                page.locator(".desk").wait_for()
                times = []
                while page.locator(".desk").count() and len(times) < steps:
                    page.keyboard.press("1")
                    page.locator("#item-1[aria-pressed=true]").wait_for()
                    times.append(page.evaluate(_TIMED))
                yield (
                    question,
                    len(times),
                    statistics.median(times),
                    statistics.quantiles(times, n=20)[-1],
                    max(times),
                )
        finally:
            server.terminate()
