"""The built-in stages in which a model passes or rejects a candidate before it is drafted."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from snowpr.benchmark import Benchmark
from snowpr.benchmark.stored import StoredOpinions
from snowpr.config.llm import ModelRole
from snowpr.errors import NoAnswer
from snowpr.pipeline.build.stage import BaseStage, BuildItem, StageContext, StageReport, Tokens
from snowpr.pipeline.build.tokens import prompt_tokens
from snowpr.prompt_context.change import ChangeContext, contexts_of_changes
from snowpr.records.change import Change
from snowpr.records.opinion import Inspection, Judgement
from snowpr.screening import inspector, judge

OpinionT = TypeVar("OpinionT", Judgement, Inspection)


class ScreeningStage(BaseStage[Change, OpinionT]):
    """Stores a model's opinion of a mined change in a file of its own, since no task exists yet."""

    model: ModelRole
    only_asks_model = True

    @abstractmethod
    def opinions(self, benchmark: Benchmark) -> StoredOpinions[OpinionT]: ...

    @abstractmethod
    def ask(self, change: Change, diff: ChangeContext, context: StageContext) -> OpinionT: ...

    def subject(self, item: BuildItem) -> Change | None:
        return item.candidate if isinstance(item.candidate, Change) else None

    def is_due(self, change: Change, context: StageContext) -> bool:
        benchmark = context.benchmark
        if self.name in context.anew or not (opinion := self.opinions(benchmark).get(change.id)):
            return True
        inputs = judge.inputs(context.models.of(self.model), benchmark.config, change)
        return opinion.provenance.inputs != inputs

    def run(self, change: Change, context: StageContext) -> OpinionT:
        return next(self.jobs([change], context))()

    def jobs(
        self, subjects: Sequence[Change], context: StageContext
    ) -> Iterator[Callable[[], OpinionT]]:
        """Reads the diffs in batches, which takes far fewer calls of git."""

        def ask_if_readable(change: Change, diff: ChangeContext) -> OpinionT:
            if not diff.is_readable:
                raise NoAnswer("git cannot read its diff.", "Fetch the history that it came from.")
            return self.ask(change, diff, context)

        for change, diff in zip(
            subjects, contexts_of_changes(context.benchmark, subjects), strict=True
        ):
            yield partial(ask_if_readable, change, diff)

    def store(self, change: Change, opinion: OpinionT, context: StageContext) -> str:
        self.opinions(context.benchmark).put(change.id, opinion)
        return opinion.verdict

    def notes(self, report: StageReport, context: StageContext) -> list[str]:
        opinions = self.opinions(context.benchmark)
        if earlier := sum(opinions.get(change_id) is not None for change_id in report.unanswered):
            return [f"For {earlier} with no answer, the {self.name}'s earlier opinion stands."]
        return []


class JudgeStage(ScreeningStage[Judgement]):
    """Has a model score a candidate from its diff, in one request."""

    name, order, label, model = "judge", 10, "Judging", "judge"

    def opinions(self, benchmark: Benchmark) -> StoredOpinions[Judgement]:
        return benchmark.judgements

    def ask(self, change: Change, diff: ChangeContext, context: StageContext) -> Judgement:
        return judge.judge(context.models.of("judge"), context.benchmark.config, change, diff)

    def estimate(self, items: Sequence[BuildItem], context: StageContext) -> Tokens:
        return prompt_tokens("judge", [item.candidate for item in items], context)


class InspectorStage(ScreeningStage[Inspection]):
    """Has a model with tools read the code around a candidate."""

    name, order, label, model = "inspector", 20, "Inspecting", "inspector"

    def opinions(self, benchmark: Benchmark) -> StoredOpinions[Inspection]:
        return benchmark.inspections

    def ask(self, change: Change, diff: ChangeContext, context: StageContext) -> Inspection:
        return inspector.inspect(context.benchmark, context.models.of("inspector"), change, diff)

    def estimate(self, items: Sequence[BuildItem], context: StageContext) -> Tokens:
        budget = context.benchmark.config.llm.inspector.tokens
        return prompt_tokens("inspector", [item.candidate for item in items], context, budget)
