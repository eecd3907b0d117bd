"""Reads checklists, and finds the one that applies to a task."""

import re
from functools import lru_cache

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.languages.layout import matcher
from snowpr.languages.phrases import require_words
from snowpr.records.rubric import Checklist, Concern
from snowpr.records.task import Task
from snowpr.rubrics.structure import structure_detector
from snowpr.storage.data import DataFiles
from snowpr.storage.files import read_text
from snowpr.storage.toml_file import TomlFile

MAX_CONCERNS = 100
_DETECTORS = ("keywords", "structure", "rubric")


def checklist_for(benchmark: Benchmark, task: Task) -> Checklist:
    """Returns the shared concerns and the task's own, which replace any of the same name."""
    return {**shared_checklist(benchmark), **task.checklist}


def shared_checklist(benchmark: Benchmark) -> Checklist:
    """Returns the concerns that apply to every task, from the file that the config names."""
    if not (name := benchmark.config.checklist):
        return {}
    path = benchmark.home.config.parent / name
    return parse(str(path), read_text(path), benchmark.data)


def path_in_repository(benchmark: Benchmark) -> str | None:
    """Returns the shared checklist's path in the repository, if it lies there.

    Once it is committed it is in the base of every later task, where an agent could read it.
    """
    if not (benchmark.config.checklist and benchmark.has_repository):
        return None
    path = (benchmark.home.config.parent / benchmark.config.checklist).resolve()
    top = benchmark.top.resolve()
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else None


@lru_cache(64)
def parse(name: str, text: str, data: DataFiles) -> dict[str, Concern]:
    """Parses a checklist's TOML. An error gives `name` and the line."""
    file = TomlFile(name, text)
    if not (tables := file.read()):
        raise InputError(
            f"{name}, line 1: it has no concern.", "Give each a table, as [late-data]."
        )
    for key in [*tables][MAX_CONCERNS:]:
        raise file.fault([key], f"a checklist has at most {MAX_CONCERNS} concerns")
    return {key: _parse_concern(file, key, table, data) for key, table in tables.items()}


def _parse_concern(file: TomlFile, name: str, table: object, data: DataFiles) -> Concern:
    if not (isinstance(table, dict) and re.fullmatch(r"[\w-]{1,60}", name)):
        raise file.fault([name], "each concern is a table with a short name, such as [late-data]")
    fields = {
        key: _as_list(value) if key in ("files", "keywords") else value
        for key, value in table.items()
    }
    if isinstance(queries := table.get("structure"), dict):
        fields["structure"] = {key: _as_list(value) for key, value in queries.items()}
    concern = file.record(Concern, fields, [name])
    if not concern.question.strip():
        raise file.fault([name, "question"], "the question is empty")
    detectors = [key for key in table if key in _DETECTORS]
    if len(detectors) != 1 or not str(table[detectors[0]] or "").strip():
        message = (
            f"`{name}` needs exactly one of `keywords`, `structure` and `rubric`, and not empty"
        )
        raise file.fault([name, *detectors[-1:]], message)
    location = [name, "files"]
    try:
        matcher(concern.files)
        location = [name, "keywords"]
        require_words(concern.keywords or ["any"])
        for language, alternatives in concern.structure.items():
            location = [name, "structure", language]
            for query in alternatives or [""]:
                structure_detector(data).require_valid(language, query)
    except (ValueError, re.error) as error:
        raise file.fault(location, f"{'.'.join(location[1:])}: {error}") from error
    return concern


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value
