"""Reading a checklist, and finding the one that holds for a task."""

import re
from functools import lru_cache

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.languages.layout import matcher
from snowpr.languages.phrases import require_words
from snowpr.records.rubric import Checklist, Concern
from snowpr.records.task import Task
from snowpr.rubrics.structure import structures
from snowpr.storage.data import Data
from snowpr.storage.files import read_text
from snowpr.storage.located import Located

MOST_CONCERNS = 100
_DETECTORS = ("keywords", "structure", "rubric")


def checklist_for(benchmark: Benchmark, task: Task) -> Checklist:
    """A task's own concern takes the place of the benchmark's with the same name."""
    return {**shared_checklist(benchmark), **task.checklist}


def shared_checklist(benchmark: Benchmark) -> Checklist:
    if not (name := benchmark.config.checklist):
        return {}
    path = benchmark.home.config.parent / name
    return parse(str(path), read_text(path), benchmark.data)


def path_in_repository(benchmark: Benchmark) -> str | None:
    """The shared checklist's. Once it is committed, it is in the base of every later task."""
    if not (benchmark.config.checklist and benchmark.has_repository):
        return None
    path = (benchmark.home.config.parent / benchmark.config.checklist).resolve()
    top = benchmark.top.resolve()
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else None


@lru_cache(64)
def parse(name: str, text: str, data: Data) -> dict[str, Concern]:
    file = Located(name, text)
    if not (tables := file.read()):
        raise InputError(
            f"{name}, line 1: it has no concern.", "Give each a table, as [late-data]."
        )
    for key in [*tables][MOST_CONCERNS:]:
        raise file.fault([key], f"a checklist has at most {MOST_CONCERNS} concerns")
    return {key: _concern(file, key, table, data) for key, table in tables.items()}


def _concern(file: Located, name: str, table: object, data: Data) -> Concern:
    if not (isinstance(table, dict) and re.fullmatch(r"[\w-]{1,60}", name)):
        raise file.fault([name], "each concern is a table with a short name, such as [late-data]")
    given = {
        key: _listed(one) if key in ("files", "keywords") else one for key, one in table.items()
    }
    if isinstance(queries := table.get("structure"), dict):
        given["structure"] = {key: _listed(one) for key, one in queries.items()}
    concern = file.record(Concern, given, [name])
    if not concern.question.strip():
        raise file.fault([name, "question"], "the question is empty")
    named = [key for key in table if key in _DETECTORS]
    if len(named) != 1 or not str(table[named[0]] or "").strip():
        said = f"`{name}` needs exactly one of `keywords`, `structure` and `rubric`, and not empty"
        raise file.fault([name, *named[-1:]], said)
    place = [name, "files"]
    try:
        matcher(concern.files)
        place = [name, "keywords"]
        require_words(concern.keywords or ["any"])
        for language, own in concern.structure.items():
            place = [name, "structure", language]
            for query in own or [""]:
                structures(data).require_valid(language, query)
    except (ValueError, re.error) as error:
        raise file.fault(place, f"{'.'.join(place[1:])}: {error}") from error
    return concern


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value
