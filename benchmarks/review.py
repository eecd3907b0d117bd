"""Opens the review app's pages in Chromium, over a clone's tasks copied up to 1,000.

Usage: .venv/bin/python benchmarks/review.py CLONE

CLONE holds built tasks, and is only read. Each task's page is opened once, so nothing of it is
cached. It exits with 1 if a target is missed.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path
from statistics import median

from measuring import SNOWPR, Targets
from playwright.sync_api import sync_playwright

from snowpr import Benchmark

TASKS = 1000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
TIMES = (
    "() => performance.getEntriesByType('navigation').map(x => [x.responseEnd, x.loadEventStart])"
)


def enlarge(clone: Path, folder: Path) -> list[str]:
    shutil.copytree(clone / ".snowpr", folder / ".snowpr")
    (folder / "snowpr.toml").write_text(f"repo = {json.dumps(str(clone))}")
    shelf = Benchmark(folder).tasks
    tasks = shelf.all()
    for number, task in zip(range(len(tasks), TASKS), cycle(tasks)):
        copy = task.replace(id=f"zz-{number}")
        shelf.put(copy.id, lambda _, copy=copy: copy)
    return [task.id for task in tasks]


def main() -> None:
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        ids = enlarge(Path(sys.argv[1]).resolve(), Path(folder))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()

        def milliseconds(url: str) -> list[float]:
            assert page.goto(url).ok
            return page.evaluate(TIMES)[0]

        with subprocess.Popen([*SNOWPR, "review"], cwd=folder, stdout=subprocess.PIPE) as app:
            try:
                url = app.stdout.readline().decode().strip()
                # The browser's own start is not the app's.
                page.goto(url)
                times = {
                    "the queue": [milliseconds(f"{url}?start={n * 100}") for n in range(8)],
                    "a task": [milliseconds(f"{url}tasks/{one}") for one in ids],
                }
                icons = [milliseconds(f"{url}static/icon.svg")[1] for _ in range(8)]
            finally:
                app.terminate()
    for what, pairs in times.items():
        served, loaded = zip(*pairs, strict=True)
        print(
            f"{what}: arrives in {median(served):.0f} ms at the median, {max(served):.0f} at most"
        )
        ratio = median(loaded) / median(icons)
        print(f"{what}: loads in {median(loaded):.0f} ms, {ratio:.1f} times an icon's")
        targets.at_most(f"{what}: the slowest load of {len(pairs)}, ms", max(loaded), 300)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
