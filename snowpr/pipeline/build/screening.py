"""The commands `judge` and `inspect`."""

from collections.abc import Sequence
from dataclasses import dataclass

from snowpr.benchmark import Benchmark
from snowpr.pipeline.build.driver import open_driver
from snowpr.pipeline.build.ranking import best_first
from snowpr.pipeline.build.screening_stages import InspectorStage, JudgeStage
from snowpr.pipeline.build.selection import candidates, to_inspect
from snowpr.pipeline.build.stage import AnyStage, StageReport
from snowpr.progress import SILENT, Progress
from snowpr.records.change import Change
from snowpr.records.opinion import Opinions

DEFAULT_TOP = 50


@dataclass(frozen=True)
class ScreeningResult:
    report: StageReport
    candidates: list[tuple[Change, Opinions]]
    """The best are first, and the rejected ones last."""


def judge(
    benchmark: Benchmark, ids: Sequence[str] = (), *, progress: Progress = SILENT
) -> ScreeningResult:
    """Judges the candidates that are due or, with ids, those anew."""
    return _screen(benchmark, JudgeStage(), candidates(benchmark, ids), bool(ids), progress)


def inspect(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    top: int = DEFAULT_TOP,
    progress: Progress = SILENT,
) -> ScreeningResult:
    """Inspects those of the `top` best candidates that are due or, with ids, those anew."""
    changes = to_inspect(benchmark, ids, top)
    return _screen(benchmark, InspectorStage(), changes, bool(ids), progress)


def _screen(
    benchmark: Benchmark, stage: AnyStage, changes: Sequence[Change], anew: bool, progress: Progress
) -> ScreeningResult:
    with open_driver(benchmark, anew=stage.name if anew else None, progress=progress) as driver:
        driver.run([stage], changes)
        report = driver.final_report(stage)
    opinions = benchmark.opinions()
    judged = {key: opinion.judgement for key, opinion in opinions.items() if opinion.judgement}
    kept = (change for change in changes if not opinions[change.id].rejected_by)
    best = best_first(kept, judged, benchmark.config.llm.of("writer").is_on)
    rejected = (change for change in changes if opinions[change.id].rejected_by)
    return ScreeningResult(report, [(change, opinions[change.id]) for change in (*best, *rejected)])
