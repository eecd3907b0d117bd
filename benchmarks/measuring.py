"""What the benchmarks share: timing a command, and holding a figure against its target."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SNOWPR = [sys.executable, "-m", "snowpr"]
# As an installation would have done.
compileall.compile_dir(Path(__file__).parent.with_name("snowpr"), quiet=1)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    megabytes: float
    """The peak of its largest process."""


def cost(line: Sequence[object], folder: Path, ok: Sequence[int] = (0,)) -> Cost:
    started, quiet = time.monotonic(), subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, line)), cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ok:
        sys.exit(f"{' '.join(map(str, line))} exited with {process.returncode} in {folder}")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)


def medians(*jobs: Callable[[], Cost], rounds: int = 3) -> list[Cost]:
    """The jobs take turns, so that a slow minute of the machine falls on all of them."""
    costs = zip(*([job() for job in jobs] for _ in range(rounds)), strict=True)
    return [sorted(each, key=lambda one: one.seconds)[rounds // 2] for each in costs]


class Targets:
    def __init__(self) -> None:
        self.missed = 0

    def at_most(self, what: str, figure: float, limit: float) -> None:
        self._show(what, figure, f"at most {limit}", figure <= limit)

    def at_least(self, what: str, figure: float, limit: float) -> None:
        self._show(what, figure, f"at least {limit}", figure >= limit)

    def _show(self, what: str, figure: float, target: str, met: bool) -> None:
        self.missed += not met
        print(f"{what}: {figure:.3g} ({target}{'' if met else ': MISSED'})", flush=True)
