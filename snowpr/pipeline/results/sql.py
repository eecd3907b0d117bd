"""`sql`: queries all records with DuckDB. The database is in memory, and is never stored."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import manifests
from snowpr.benchmark.trials import StoredTrial, read_scorecard
from snowpr.errors import InputError
from snowpr.languages.layout import printable
from snowpr.pipeline.results.sql_output import (
    Row,
    as_file,
    files_named_in,
    is_earlier_answer,
    require_format,
)
from snowpr.pipeline.run.summary import TrialResult
from snowpr.records.change import Origin, Traits
from snowpr.records.opinion import Provenance
from snowpr.records.rubric import checklist_digest
from snowpr.records.task import Task
from snowpr.rubrics.checklist import shared_checklist
from snowpr.storage.outputs import require_writable, write_output
from snowpr.storage.scratch import scratch_folder

if TYPE_CHECKING:
    import duckdb

_ORIGIN = (
    "pr BIGINT, commit TEXT, base TEXT, merged_at TIMESTAMP, title TEXT, labels TEXT[], area TEXT"
)
_TRAITS = "languages TEXT[], source_files BIGINT, modules BIGINT, depth BIGINT, tests_far BOOLEAN"
_PROVENANCE = (
    "model TEXT, prompt_digest TEXT, input_tokens BIGINT, output_tokens BIGINT, cut TEXT[]"
)
TABLES = {
    "changes": f"id TEXT, {_ORIGIN}, {_TRAITS}, dropped_by TEXT, evidence TEXT, "
    "added_cases TEXT[], changed_cases TEXT[]",
    "judgements": "id TEXT, verdict TEXT, hardness BIGINT, gradeability BIGINT, difficulty TEXT, "
    f"reasoning TEXT, faults TEXT[], {_PROVENANCE}, clarity BIGINT, tolerance BIGINT",
    "inspections": f"id TEXT, verdict TEXT, reasons TEXT[], {_PROVENANCE}",
    "tasks": f"id TEXT, {_ORIGIN}, {_TRAITS}, state TEXT, revision TEXT, runner TEXT, "
    "added_lines BIGINT, removed_lines BIGINT, description TEXT, problem TEXT, kind TEXT, "
    "written_by TEXT[], proof TEXT, proof_trials BIGINT, proof_passed BIGINT",
    "cases": "task TEXT, id TEXT, kind TEXT, reason TEXT",
    "checks": "task TEXT, name TEXT, status TEXT, detail TEXT, warnings TEXT[]",
    "findings": "task TEXT, id TEXT, kind TEXT, severity TEXT, summary TEXT, resolved BOOLEAN",
    "decisions": "task TEXT, action TEXT, revision TEXT, reviewer TEXT, made_by TEXT, "
    "made_at TIMESTAMP, reason TEXT",
    "log": "task TEXT, action TEXT, variant TEXT, revision TEXT, reviewer TEXT, made_by TEXT, "
    "made_at TIMESTAMP, detail TEXT",
    "releases": "version TEXT, created_at TIMESTAMP, task TEXT, revision TEXT",
    "trials": "task TEXT, agent TEXT, trial BIGINT, verdict TEXT, reason TEXT, "
    "partial_credit DOUBLE, ending TEXT, seconds DOUBLE, steps BIGINT, tool_calls BIGINT, "
    "input_tokens BIGINT, cached_tokens BIGINT, output_tokens BIGINT, new_tokens BIGINT, "
    "cost_usd DOUBLE, cost_basis TEXT, wasted_usd DOUBLE, flags TEXT[], refused TEXT[], "
    "sandboxed BOOLEAN, folder TEXT, own_verdict TEXT, definition TEXT, revision TEXT, "
    "started_at TIMESTAMP",
    "marks": "task TEXT, agent TEXT, trial BIGINT, concern TEXT, detector TEXT, met BOOLEAN, "
    "evidence TEXT, why TEXT, model TEXT",
}


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[Row]
    notes: list[str]


def query(benchmark: Benchmark, text: str, out: Path | None = None) -> QueryResult:
    import duckdb

    if out:
        require_format(out)
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False
    }
    with scratch_folder() as scratch, duckdb.connect(config=settings) as database:
        database.execute("SET temp_directory = ?", [str(scratch)])
        _load(database, benchmark, scratch)
        try:
            kinds = {
                statement.type.name for statement in database.extract_statements(printable(text))
            }
            if kinds & {"COPY", "EXPORT"}:
                message = "COPY and EXPORT would overwrite any file, so a query cannot have them."
                raise InputError(message, "Give a SELECT, and name its file with --out.")
            result = database.sql(text)
            if result is None:
                raise InputError("The query gives no rows.", f"Select from: {', '.join(TABLES)}.")
            result.create("answer")
        except duckdb.Error as error:
            cause = str(error).partition("\nLINE")[0].replace("\n", " ").strip().rstrip(".")
            remedy = f"The tables are {', '.join(TABLES)}; `DESCRIBE tasks` lists one's columns."
            raise InputError(f"The query failed: {cause}.", remedy) from error
        table = database.table("answer")
        answer = QueryResult(table.columns, _fetch(table), _notes(benchmark, text))
        if out:
            content = as_file(table, answer.rows, out.suffix, scratch)
            is_own = partial(is_earlier_answer, database, content)
            require_writable([out], [*files_named_in(text, out.suffix)], is_own, benchmark.home)
            write_output(out, content, benchmark.home)
    return answer


def _notes(benchmark: Benchmark, text: str) -> list[str]:
    folders = benchmark.trials.folders() if "trials" in text.lower() else ()
    ungraded = sum(StoredTrial.read(folder).grade is None for folder in folders)
    note = f"Trials that are left out, as they have no grade yet: {ungraded:,}."
    return [note] if ungraded else []


def _fetch(table: "duckdb.DuckDBPyRelation") -> list[Row]:
    """Returns the rows. A time with a zone becomes text, since a Python value would need pytz."""
    pairs = enumerate(table.types, start=1)
    picks = (f"#{n}::TEXT" if "TIME ZONE" in str(kind) else f"#{n}" for n, kind in pairs)
    return table.project(", ".join(picks)).fetchall()


def _load(database: "duckdb.DuckDBPyConnection", benchmark: Benchmark, scratch: Path) -> None:
    rows: dict[str, list[Row]] = {name: [] for name in TABLES}
    for name, row in _rows(benchmark):
        rows[name].append(row)
    for name, schema in TABLES.items():
        columns = dict(column.split(" ", 1) for column in schema.split(", "))
        path = scratch / f"{name}.jsonl"
        path.write_bytes(
            b"".join(_line(dict(zip(columns, row, strict=True))) for row in rows[name])
        )
        source = "read_json(?, columns = ?, format = 'newline_delimited')"
        database.execute(f"CREATE TABLE {name} AS FROM {source}", [str(path), columns])


def _line(row: Mapping[str, object]) -> bytes:
    def plain(moment: datetime) -> str:
        return moment.astimezone(UTC).replace(tzinfo=None).isoformat()

    return printable(json.dumps(row, default=plain, ensure_ascii=False)).encode() + b"\n"


def _rows(benchmark: Benchmark) -> Iterator[tuple[str, Row]]:
    """Yields every row of every table, each with its table's name."""
    yield from _candidate_rows(benchmark)
    for task in (tasks := benchmark.tasks.all()):
        yield from _task_rows(task)
    for manifest in manifests(benchmark.home):
        for entry in manifest.tasks:
            yield "releases", (manifest.version, manifest.created_at, entry.id, entry.revision)
    yield from _trial_rows(benchmark, tasks)


def _candidate_rows(benchmark: Benchmark) -> Iterator[tuple[str, Row]]:
    for change in benchmark.changes.all():
        drop, cases = change.drop, change.cases
        names = [list(map(str, kind)) for kind in (cases.added, cases.changed)]
        origin = _origin_columns(change.origin, change.origin.title, change.area, change.traits)
        yield "changes", (change.id, *origin, drop and drop.rule, drop and drop.evidence, *names)
    for key, judged in sorted(benchmark.judgements.all().items()):
        scores = (judged.verdict, judged.hardness, judged.gradeability, judged.difficulty)
        reasons = (judged.reasoning, [objection.fault for objection in judged.objections])
        provenance, fairness = judged.provenance, (judged.clarity, judged.tolerance)
        yield "judgements", (key, *scores, *reasons, *_provenance_columns(provenance), *fairness)
    for key, inspection in sorted(benchmark.inspections.all().items()):
        opinion = (inspection.verdict, inspection.reasons)
        yield "inspections", (key, *opinion, *_provenance_columns(inspection.provenance))


def _task_rows(task: Task) -> Iterator[tuple[str, Row]]:
    origin = _origin_columns(task.origin, task.title, task.area, task.traits)
    facts = (task.state, task.revision, task.runner, task.size.added_lines, task.size.removed_lines)
    texts = (task.description.text, task.problem and task.problem.cause)
    proof = (getattr(task.proof, key, None) for key in ("status", "trials", "passed"))
    yield "tasks", (task.id, *origin, *facts, *texts, task.kind, task.written_by, *proof)
    for case in task.cases.new:
        yield "cases", (task.id, case.id, "new", None)
    for test in task.hardened_tests:
        for key in test.ids:
            yield "cases", (task.id, key, "bonus" if test.is_bonus else "hardened", None)
    for case in task.cases.regression:
        yield "cases", (task.id, case.id, "borrowed" if case.borrowed else "regression", None)
    for existing in task.existing_ids:
        yield "cases", (task.id, existing, "borrowed", None)
    for aside in task.cases.set_aside:
        yield "cases", (task.id, aside.id, "set-aside", aside.reason)
    for name, result in task.checks.results.items() if task.checks else ():
        yield "checks", (task.id, name, result.status, result.detail, result.warnings)
    for finding in task.findings:
        claim = (finding.kind, finding.severity, finding.summary)
        yield "findings", (task.id, finding.id, *claim, finding not in task.open_findings)
    for decision in task.decisions:
        who = (decision.reviewer, decision.by, decision.at)
        yield "decisions", (task.id, decision.action, decision.revision, *who, decision.reason)
    for act in task.log:
        who = (act.reviewer, act.by, act.at)
        yield "log", (task.id, act.action, act.variant, act.revision, *who, act.detail)


def _trial_rows(benchmark: Benchmark, tasks: Sequence[Task]) -> Iterator[tuple[str, Row]]:
    shared = shared_checklist(benchmark)
    checklists = {task.id: checklist_digest({**shared, **task.checklist}) for task in tasks}
    for stored in map(StoredTrial.read, benchmark.trials.folders()):
        if not stored.grade:
            continue
        trial, work = stored.trial, stored.work
        yield (
            "trials",
            (*astuple(TrialResult.of(stored)), work.definition, trial.revision, trial.started_at),
        )
        card = read_scorecard(stored.folder, stored.grade)
        is_current = card and card.checklist == checklists.get(trial.task, card.checklist)
        for mark in card.marks if card and is_current else ():
            scored = (mark.concern, mark.detector, mark.met, mark.evidence, mark.why, mark.model)
            yield "marks", (trial.task, work.agent, work.number, *scored)


def _origin_columns(origin: Origin | None, title: str, area: str, traits: Traits | None) -> Row:
    """Returns the columns of `_ORIGIN` and `_TRAITS`."""
    where = ("pr", "commit", "base", "merged_at")
    what = ("languages", "source_files", "modules", "depth", "tests_far")
    return (
        *(getattr(origin, key, None) for key in where),
        title,
        origin and origin.labels,
        area,
        *(getattr(traits, key, None) for key in what),
    )


def _provenance_columns(provenance: Provenance) -> Row:
    tokens = (provenance.usage.input_tokens, provenance.usage.output_tokens)
    return provenance.model, provenance.prompt_digest, *tokens, provenance.cut
