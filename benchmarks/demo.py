"""The time and memory of `snowpr demo`, beside a bare pytest run of its sample.

Usage: .venv/bin/python benchmarks/demo.py (Linux only, since it reads /proc)
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def tree_megabytes(root: int) -> float:
    """The resident memory of a process and all below it."""
    parents, pages = {}, {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            parents[int(folder.name)], pages[int(folder.name)] = int(fields[1]), int(fields[21])
    family = {root}
    while more := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= more
    return sum(pages.get(pid, 0) for pid in family) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(line: list[str], folder: Path, variables: dict[str, str]) -> tuple[float, float]:
    started, peak = time.monotonic(), 0.0
    quiet = subprocess.DEVNULL
    environment = {**os.environ, **variables}
    with subprocess.Popen(line, cwd=folder, env=environment, stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            peak = max(peak, tree_megabytes(process.pid))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{' '.join(line)} exited with {process.returncode}")
    return time.monotonic() - started, peak


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        caches = {"SNOWPR_CACHE_DIR": f"{name}/cache", "UV_CACHE_DIR": f"{name}/uv"}
        seconds, peak = measure([sys.executable, "-m", "snowpr", "demo", "demo"], folder, caches)
        pytest = [sys.executable, "-m", "pytest"]
        bare, _ = measure(pytest, folder / "demo/tally", {"PYTHONPATH": "src"})
        helped, _ = measure([sys.executable, "-m", "snowpr", "--help"], folder, {})
    print(f"demo, with empty caches: {seconds:.1f} s, {seconds / bare:.0f} bare pytest runs")
    print(f"peak memory of all its processes together: {peak:.0f} MB")
    print(f"snowpr --help: {helped:.2f} s")


if __name__ == "__main__":
    main()
