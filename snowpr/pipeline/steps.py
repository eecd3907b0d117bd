"""Running one stage on one task and storing the result, around whatever reviewers did meanwhile."""

from snowpr import checks, drafting
from snowpr.benchmark import Benchmark
from snowpr.errors import BrokenEnvironment
from snowpr.home.files import remove_folder
from snowpr.records.change import Change
from snowpr.records.task import Task


class Steps:
    def __init__(self, benchmark: Benchmark, repeats: int = checks.DEFAULT_REPEATS) -> None:
        self._benchmark = benchmark
        self._repeats = repeats
        self._draft_settings = drafting.draft_settings(benchmark)
        self._check_settings = checks.check_settings(benchmark)

    def needs_draft(self, change: Change, task: Task | None) -> bool:
        if task is None:
            return True
        # What a forge has said since is not worth voiding an approval for.
        better_known = task.origin != change.origin and task.state != "approved"
        stale = better_known or task.state == "error" or task.settings != self._draft_settings
        return stale and task.state != "rejected"

    def needs_check(self, task: Task) -> bool:
        if task.suite is None or task.state == "rejected":
            return False
        done = task.checks
        if done is None or task.problem:
            return True
        return done.settings != self._check_settings or done.repeats < self._repeats

    def draft(self, change: Change, anew: bool = False) -> Task:
        if anew:
            remove_folder(self._benchmark.home.runs(change.id))
        return self._store(drafting.draft(self._benchmark, change))

    def check(self, task: Task) -> Task:
        try:
            checked = checks.check(self._benchmark, task, self._repeats)
        except BrokenEnvironment as error:
            return self._store(task.replace(problem=drafting.problem_from(error)))
        if checked.cases.graded != task.cases.graded:
            checked = checked.replace(description=drafting.describe(self._benchmark, checked))
        return self._store(checked)

    def _store(self, fresh: Task) -> Task:
        def keeping_reviews(stored: Task | None) -> Task:
            if stored is None:
                return fresh
            written = stored.description.author != "template"
            description = stored.description if written else fresh.description
            return fresh.replace(description=description, decisions=stored.decisions)

        task = self._benchmark.tasks.put(fresh.id, keeping_reviews)
        if task.soundness != "unchecked":
            # The runs were kept for resuming. Whoever asks again wants the tests run again.
            remove_folder(self._benchmark.home.runs(task.id))
        return task
