"""Reading trials: a benchmark's own, Harbor's, SWE-bench's, or a table's."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.reports.outcome import Outcome
from snowpr.reports.sources import harbor, own, swebench, table
from snowpr.reports.sources.folders import document, foreign_files, own_trials, passed_over
from snowpr.reports.sources.spelling import spelt_one_way
from snowpr.storage import TrialFolder
from snowpr.storage.data import Data
from snowpr.storage.files import bulk
from snowpr.storage.names import plain_name
from snowpr.words import listed

Source = str | Path
"""A path, or NAME=PATH to give its agent a name."""


@dataclass(frozen=True)
class Read:
    outcomes: list[Outcome]
    notes: list[str]


def read_sources(
    sources: Sequence[Source],
    benchmark: Benchmark | None,
    *,
    gradings: dict[str, str] | None = None,
    unnamed: bool = False,
) -> Read:
    """With no sources, the benchmark's own trials. A table may be `unnamed`, with no agents.

    With `gradings`, a kept trial gives the grade that it has against its task's digest there.
    """
    left: Counter[str] = Counter()
    data, outcomes = benchmark.data if benchmark else Data(), []
    folders: dict[Path, str | None] = {}
    seen: set[Path] = set()
    earlier: list[list[Outcome]] = []
    if benchmark and not sources:
        folders = {one.root: None for one in benchmark.trials.folders()}
    with bulk():
        for name, path in map(split, sources):
            if not path.exists():
                raise InputError(f"There is no file or folder {path}.", "Check the path.")
            if path.is_dir() and (found := own_trials(path)):
                _note_passed_over(path, {*found}, left)
                kept = (one for one in found if TrialFolder(one).work.exists())
                _require_one_agent(name, path, {one.parent.name for one in kept})
                folders |= {one.resolve(): name for one in found}
                continue
            for file, outcome in _foreign(path, name, data, unnamed, left, seen):
                if outcome[1:] and any(outcome == one for one in earlier):
                    left[
                        f"Trials in {file.name}, which is the same as another file, and counts too"
                    ] += len(outcome)
                earlier += [outcome] * bool(outcome[1:])
                outcomes += outcome
                seen.add(file.resolve())
        outcomes += own.read(folders, gradings or {}, left)
        outcomes = spelt_one_way(outcomes)
    return Read(outcomes, [f"{note}: {count:,}." for note, count in left.items() if count])


def attempts_at_tasks(sources: Sequence[Source], benchmark: Benchmark) -> Read:
    """The scored trials, for how hard each task is. The baselines say nothing of that."""
    read = read_sources(sources, benchmark, unnamed=True)
    if sources and not read.outcomes:
        raise InputError("The sources hold no graded trial.", "Run `snowpr grade` on them first.")
    real = [outcome for outcome in read.outcomes if not outcome.is_baseline]
    scored = [outcome for outcome in real if outcome.passed is not None]
    counts = {"of baselines": len(read.outcomes) - len(real), "errors": len(real) - len(scored)}
    notes = (f"Trials that are left out, as they are {x}: {n:,}." for x, n in counts.items() if n)
    return Read(scored, [*read.notes, *notes])


def split(source: Source) -> tuple[str | None, Path]:
    name, mark, rest = str(source).partition("=")
    is_named = mark and plain_name(name) and not Path(source).exists()
    return (plain_name(name), Path(rest).expanduser()) if is_named else (None, Path(source))


def _note_passed_over(folder: Path, read: Collection[Path], left: Counter[str]) -> None:
    if missed := [*passed_over(folder, read)]:
        why = "they are unfinished, lie too deep or are another tool's"
        example = missed[0].relative_to(folder)
        left[
            f"Trials under {folder.name or '.'}, such as {example}, that are left out, as {why}"
        ] = len(missed)


def _foreign(
    path: Path, name: str | None, data: Data, unnamed: bool, left: Counter[str], seen: set[Path]
) -> Iterator[tuple[Path, list[Outcome]]]:
    """Each file counts once, however often it is named."""
    files = foreign_files(path) if path.is_dir() else [path]
    if not files:
        remedy = "Name trial folders, a Harbor job, a SWE-bench report, or a CSV or JSONL file."
        raise InputError(f"{path} holds no graded trial.", remedy)
    if path.is_dir():
        _note_passed_over(path, {file.parent for file in files}, left)
    agents: set[str] = set()
    for file in (one for one in files if one.resolve() not in seen):
        whole = {} if (is_log := file.name == swebench.LOG) else document(file)
        if harbor.fits(whole):
            found = [harbor.read(file, whole, data)]
        elif is_log or swebench.fits(whole):
            found = swebench.read(file, whole, left)
        elif path.is_dir():
            left[
                f"Files under {path.name} that hold no result, as of a trial that was cut off"
            ] += 1
            found = []
        else:
            found = table.read(file, name, unnamed, left)
        agents.update(plain_name(one.agent) for one in found if whole or is_log)
        _require_one_agent(name, path, agents)
        yield file, [x._replace(agent=name) for x in found] if name and agents else found


def _require_one_agent(name: str | None, path: Path, agents: set[str]) -> None:
    if name and len(agents) > 1:
        message = f"`{name}=` names one agent, and {path} has {listed(sorted(agents))}."
        raise InputError(message, "Leave the name out, or give one agent's folder.")
