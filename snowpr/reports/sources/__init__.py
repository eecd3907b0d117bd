"""Reads trials from SnowPR's own folders, Harbor jobs, SWE-bench reports and tables."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.reports.outcome import Outcome
from snowpr.reports.sources import folders, harbor, snowpr_trials, swebench, table
from snowpr.reports.sources.names import normalize_names
from snowpr.storage import TrialFolder
from snowpr.storage.data import DataFiles
from snowpr.storage.files import gc_paused
from snowpr.storage.names import plain_name
from snowpr.words import listed

Source = str | Path
"""A path, or NAME=PATH to give its agent a name."""


@dataclass(frozen=True)
class LoadedTrials:
    outcomes: list[Outcome]
    notes: list[str]
    """What the sources hold that was left out, or is in doubt."""


def read_sources(
    sources: Sequence[Source],
    benchmark: Benchmark | None,
    *,
    grading_digests: dict[str, str] | None = None,
    agent_optional: bool = False,
) -> LoadedTrials:
    """Reads the trials in the sources or, with none, the benchmark's own.

    With `grading_digests`, which are by task, a trial that was graded again gives the grade that it
    got against that digest. With `agent_optional`, a table need not name its agents.
    """
    counts: Counter[str] = Counter()
    data, outcomes = benchmark.data if benchmark else DataFiles(), []
    trial_folders: dict[Path, str | None] = {}
    seen_files: set[Path] = set()
    seen_contents: list[list[Outcome]] = []
    if benchmark and not sources:
        trial_folders = {folder.root: None for folder in benchmark.trials.folders()}
    with gc_paused():
        for name, path in map(parse_source, sources):
            if not path.exists():
                raise InputError(f"There is no file or folder {path}.", "Check the path.")
            if path.is_dir() and (roots := folders.snowpr_trials_in(path)):
                _count_unread(path, {*roots}, counts)
                from_run = (root for root in roots if TrialFolder(root).work.exists())
                _require_one_agent(name, path, {root.parent.name for root in from_run})
                trial_folders |= {root.resolve(): name for root in roots}
                continue
            for file, content in _read_files(path, name, data, agent_optional, counts, seen_files):
                if len(content) > 1:
                    if content in seen_contents:
                        note = "which is the same as another file, and counts too"
                        counts[f"Trials in {file.name}, {note}"] += len(content)
                    seen_contents.append(content)
                outcomes += content
                seen_files.add(file.resolve())
        outcomes += snowpr_trials.read(trial_folders, grading_digests or {}, counts)
        outcomes = normalize_names(outcomes)
    return LoadedTrials(outcomes, count_notes(counts))


def read_scored_trials(sources: Sequence[Source], benchmark: Benchmark) -> LoadedTrials:
    """Reads the trials that show how hard each task is, which errors and baselines do not."""
    loaded = read_sources(sources, benchmark, agent_optional=True)
    if sources and not loaded.outcomes:
        raise InputError("The sources hold no graded trial.", "Run `snowpr grade` on them first.")
    of_agents = [outcome for outcome in loaded.outcomes if not outcome.is_baseline]
    scored = [outcome for outcome in of_agents if outcome.passed is not None]
    counts = {
        "Trials that are left out, as they are of baselines": len(loaded.outcomes) - len(of_agents),
        "Trials that are left out, as they are errors": len(of_agents) - len(scored),
    }
    return LoadedTrials(scored, [*loaded.notes, *count_notes(counts)])


def parse_source(source: Source) -> tuple[str | None, Path]:
    """Returns the agent's name, if the source gives one, and the path."""
    name, separator, rest = str(source).partition("=")
    is_named = separator and plain_name(name) and not Path(source).exists()
    return (plain_name(name), Path(rest).expanduser()) if is_named else (None, Path(source))


def count_notes(counts: Mapping[str, int]) -> list[str]:
    """Returns a note for each count that is not zero."""
    return [f"{note}: {count:,}." for note, count in counts.items() if count]


def _count_unread(folder: Path, read: Collection[Path], counts: Counter[str]) -> None:
    if unread := list(folders.unread_trials(folder, read)):
        where = f"under {folder.name or '.'}, such as {unread[0].relative_to(folder)}"
        reason = "they are unfinished, lie too deep or are another tool's"
        counts[f"Trials {where}, that are left out, as {reason}"] = len(unread)


def _read_files(
    path: Path,
    name: str | None,
    data: DataFiles,
    agent_optional: bool,
    counts: Counter[str],
    seen: set[Path],
) -> Iterator[tuple[Path, list[Outcome]]]:
    """Reads a table, or Harbor's or SWE-bench's results. A file that is named twice counts once."""
    files = folders.result_files_in(path) if path.is_dir() else [path]
    if not files:
        remedy = "Name trial folders, a Harbor job, a SWE-bench report, or a CSV or JSONL file."
        raise InputError(f"{path} holds no graded trial.", remedy)
    if path.is_dir():
        _count_unread(path, {file.parent for file in files}, counts)
    agents: set[str] = set()
    for file in (file for file in files if file.resolve() not in seen):
        is_log = file.name == swebench.LOG
        document = {} if is_log else folders.read_json_object(file)
        if harbor.is_result(document):
            outcomes = [harbor.read(file, document, data)]
        elif is_log or swebench.is_report(document):
            outcomes = swebench.read(file, document, counts)
        elif path.is_dir():
            note = f"Files under {path.name} that hold no result, as of a trial that was cut off"
            counts[note] += 1
            outcomes = []
        else:
            outcomes = table.read(file, name, agent_optional, counts)
        agents.update(plain_name(outcome.agent) for outcome in outcomes if document or is_log)
        _require_one_agent(name, path, agents)
        if name and agents:
            outcomes = [outcome._replace(agent=name) for outcome in outcomes]
        yield file, outcomes


def _require_one_agent(name: str | None, path: Path, agents: set[str]) -> None:
    if name and len(agents) > 1:
        message = f"`{name}=` names one agent, and {path} has {listed(sorted(agents))}."
        raise InputError(message, "Leave the name out, or give one agent's folder.")
