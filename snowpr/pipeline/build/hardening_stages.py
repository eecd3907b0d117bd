"""The built-in stages that harden a task: by rules, and by an agent that studies solutions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from snowpr.benchmark.source import benchmark_source
from snowpr.benchmark.trials import StoredTrial
from snowpr.errors import NoAnswer
from snowpr.git.store import Store
from snowpr.hardening import hardener, reading, rounds
from snowpr.hardening.later_changes import LaterChanges
from snowpr.hardening.later_tests import MOST_FILES, LaterTests, try_near_fix
from snowpr.hardening.rounds import Result, Solution
from snowpr.hardening.trying import Proposal
from snowpr.kinds import kind_of
from snowpr.pipeline.build.stage import BuildItem, Stage, StageContext, Tokens
from snowpr.pipeline.execution.models import why_model_is_off
from snowpr.records.base import digest
from snowpr.records.hardening import HardenedTest, Hardening, Refusal, StudiedSolution
from snowpr.records.proof import BlindTrial
from snowpr.records.task import Task
from snowpr.storage.scratch import scratch_folder

_MOST_SOLUTIONS = 4


class _HardeningStage(Stage[Hardening]):
    label = "Hardening"

    def may_edit(self, task: Task, context: StageContext) -> bool:
        """A new case voids an approval, so only `snowpr harden` itself takes an approved task."""
        states = ("draft", "approved") if "harden" in context.anew else ("draft",)
        return task.state in states and kind_of(task).can_be_hardened and not task.is_unfair

    def merge(self, stored: Task, seen: Task, record: Hardening, context: StageContext) -> Task:
        if (stored.stamp, stored.hardening) != (seen.stamp, seen.hardening):
            return stored
        return rounds.with_hardening(stored, record, context.check_settings)


class HardenStage(_HardeningStage):
    """Takes cases from later changes, and tries a task's hardened tests again when it has changed.

    It comes before the audit, which new cases would make due again.
    """

    name, order = "harden", 55

    def is_due(self, task: Task, context: StageContext) -> bool:
        if not self.may_edit(task, context):
            return False
        return task.is_hardening_outdated or _rules(task, context) not in ("", _record(task).rules)

    def run(self, task: Task, context: StageContext) -> Hardening:
        if task.is_hardening_outdated:
            task = task.replace(hardening=context.on_worker(rounds.renewed, task))
        hardening, rules = _record(task), _rules(task, context)
        if rules in ("", hardening.rules):
            return hardening
        results: list[Result] = []
        if proposals := _later_proposals(task, context):
            tried = context.on_worker(partial(try_near_fix, proposals), task)
            results = confirmed(tried, task, context)
        others = (refusal for refusal in hardening.refusals if refusal.origin != "later-commit")
        return rounds.with_results(hardening.replace(rules=rules, refusals=(*others,)), results)


class HardenerStage(_HardeningStage):
    """Has an agent find the defects of the solutions that pass, and write a test for each."""

    name, order = "hardener", 97
    model, reruns_after_own_edit = "verifier", True

    def why_skipped(self, context: StageContext) -> str | None:
        if not context.agents.hardener:
            return "no agent is configured under [harden]"
        return super().why_skipped(context)

    def is_due(self, task: Task, context: StageContext) -> bool:
        if not self.may_edit(task, context) or task.is_hardening_outdated:
            return False
        hardening, unstudied = _record(task), _unstudied(task)
        studied = {(solution.agent, solution.model) for solution in hardening.against}
        # Another agent has other faults, so its first solution is always worth a round.
        if any((trial.agent, trial.model) not in studied for trial in unstudied):
            return True
        has_rounds_left = hardening.rounds < context.benchmark.config.harden.rounds
        return bool(unstudied) and has_rounds_left and hardening.rounds == hardening.fruitful_rounds

    def estimate(self, items: Sequence[BuildItem], context: StageContext) -> Tokens:
        """Counts only the second readings, at their limit. What an agent will use is unknown."""
        config = context.benchmark.config
        readings = len(items) * config.harden.rounds * hardener.MOST_TESTS
        return Tokens(most=readings * config.llm.verifier.tokens)

    def run(self, task: Task, context: StageContext) -> Hardening:
        kept, trials = context.benchmark.proof_trials, _unstudied(task)[:_MOST_SOLUTIONS]
        solutions, names = dict[str, Solution](), dict[str, str]()
        for number, trial in enumerate(trials, start=1):
            stored = StoredTrial.read(kept.folder(trial.agent, trial.folder))
            pack = stored.folder.submission.read_bytes()
            # The agent is not told whose they are, so that it favours no vendor.
            solutions[f"solution-{number}"] = Solution(str(stored.work.submission), pack)
            names[f"solution-{number}"] = f"{trial.agent}, trial {trial.number}"
        reported, usd = _ask_agent(task, solutions, context)
        results: list[Result] = [test for test in reported if isinstance(test, Refusal)]
        if proposals := [test for test in reported if isinstance(test, Proposal)]:
            by_trial = {names[name]: solution for name, solution in solutions.items()}
            tried = context.on_worker(partial(rounds.try_all, proposals, by_trial), task)
            results += confirmed(tried, task, context)
        hardening = rounds.with_results(_record(task), results)
        studied = (StudiedSolution(agent=t.agent, model=t.model, trial=t.folder) for t in trials)
        is_fruitful = any(isinstance(r, HardenedTest) and not r.is_bonus for r in results)
        return hardening.replace(
            against=(*hardening.against, *studied),
            rounds=hardening.rounds + 1,
            fruitful_rounds=hardening.fruitful_rounds + is_fruitful,
            usd=hardening.usd if usd is None else usd + (hardening.usd or 0),
        )


def confirmed(results: Sequence[Result], task: Task, context: StageContext) -> list[Result]:
    """Gives each test its second reading, if a model is configured for that."""
    if why_model_is_off(context.benchmark, "verifier"):
        return [*results]
    read = partial(reading.read, context.benchmark, context.models.of("verifier"), task)
    return [read(result) if isinstance(result, HardenedTest) else result for result in results]


def _rules(task: Task, context: StageContext) -> str:
    """Returns a digest of what its later tests depend on, or nothing if no change is near it."""
    commits = [change.origin.commit for change in context.once(LaterChanges.of).near(task)]
    has_reader = not why_model_is_off(context.benchmark, "verifier")
    return digest(commits, task.trees_digest, has_reader)[:16] if commits else ""


def _later_proposals(task: Task, context: StageContext) -> list[Proposal]:
    """Returns the best that the task lacks. One that a reviewer set aside does not come back."""
    benchmark, tests = context.benchmark, _record(task).tests
    benchmark.store.require([task.trees.base, task.trees.merged])
    taken = {path for test in tests if test.origin == "later-commit" for path in test.files}
    proposals = LaterTests(benchmark, task, context.check_settings).proposals(
        context.once(LaterChanges.of).near(task), not why_model_is_off(benchmark, "verifier")
    )
    fresh = (proposal for proposal in proposals if taken.isdisjoint(proposal.files))
    return [*islice(fresh, max(0, MOST_FILES - len(taken)))]


def _ask_agent(
    task: Task, solutions: dict[str, Solution], context: StageContext
) -> tuple[list[Proposal | Refusal], float | None]:
    """Returns the tests that the agent wrote, and what it cost."""
    benchmark, agent = context.benchmark, context.agents.hardener
    assert agent
    trees = {name: solution.tree for name, solution in solutions.items()}
    benchmark.store.require([task.trees.base, task.trees.merged])
    with scratch_folder() as scratch:
        source = benchmark_source(benchmark, task)
        store = Store.create(scratch / "store", source.object_format, source.objects)
        for solution in solutions.values():
            store.unpack(solution.pack)
        workspace = hardener.workspace_task(store, benchmark.data, task, trees)
        prompt = hardener.instruction(benchmark.data, task, trees)
        name = f"{task.id}.harden.{digest(workspace.trees, prompt, agent.definition)[:12]}"
        source = replace(source, task=workspace, objects=store.objects)
        stored = context.blind_trials.attempt(agent, source, name, prompt=prompt)
        work = stored.work
        if work.fault or work.submission is None:
            cause = work.fault.message if work.fault else "It left nothing."
            raise NoAnswer(f"{agent.name} could not work. {cause}", "Run `snowpr harden` again.")
        store.unpack(stored.folder.submission.read_bytes())
        reported = [*hardener.proposals(store, task, work.submission, agent.name)]
    if not reported and work.ending != "finished":
        # Its trial is kept, so this costs nothing more until the agent is given other limits.
        message = f"{agent.name} was stopped ({work.ending}) before it listed a test."
        raise NoAnswer(message, "Raise its limits, and run `snowpr harden` again.")
    return reported, work.cost.usd


def _record(task: Task) -> Hardening:
    return task.hardening or Hardening(trees=task.trees_digest)


def _unstudied(task: Task) -> list[BlindTrial]:
    """Returns the blind trials that pass the change's own cases, and that no agent has studied."""
    studied = {(solution.agent, solution.trial) for solution in _record(task).against}
    attempts = task.proof.attempts if task.proof else ()
    return [t for t in attempts if t.passes_own_cases and (t.agent, t.folder) not in studied]
