"""Sums up a task's blind trials as a proof. It runs nothing, and asks no model."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from snowpr.benchmark.trials import StoredTrial
from snowpr.git.store import parent_folders
from snowpr.records.proof import BlindTrial, Failure, Ground, Proof, ProofStatus
from snowpr.records.task import Task
from snowpr.records.trial import GradedCase
from snowpr.storage.files import decode
from snowpr.words import count, listed

# What differs between two runs that fail alike: addresses, line numbers, durations and folders.
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|(?<=\w):\d+(:\d+)?\b|\b\d+\.\d+ ?m?s\b|(?<!\w)/\S+/|\s+")
_NEVER_RAN = ("missing", "error")
_MOST_FAILURES_OF_A_TEST = 5
_MOST_MESSAGES = 3
_MAX_MESSAGE_LENGTH = 1500

_Results = dict[int, GradedCase]
"""How one case failed, by the position of each trial that failed it."""


def proof_from(task: Task, trials: Sequence[StoredTrial]) -> Proof:
    """Returns what these graded trials show. What a model said of the same failures is kept."""
    earlier = task.proved
    attempts = tuple(map(_attempt, trials))
    failures = tuple(_failures(task, trials))
    is_same_task = earlier and earlier.own_revision == task.own_revision
    is_same_task = earlier and is_same_task and not earlier.awaits_trials
    if earlier and is_same_task:
        failures = tuple(_with_earlier_reading(failure, earlier) for failure in failures)
    failures = _with_unmended(failures, task.unmended_failures)
    unfair = earlier.unfair_revisions if earlier else ()
    if earlier and earlier.status == "unfair" and earlier.revision != task.revision:
        unfair += (earlier.revision,)
    proof = Proof(
        status="unknown",
        reason="",
        trials=sum(attempt.verdict != "error" for attempt in attempts),
        passed=sum(attempt.verdict == "pass" for attempt in attempts),
        revision=task.revision,
        own_revision=task.own_revision,
        grading_digest=task.grading_digest,
        description=task.description.digest,
        attempts=attempts,
        failures=failures,
        provenance=earlier.provenance if earlier and is_same_task else None,
        repairs=earlier.repairs if earlier else (),
        rounds=earlier.rounds if earlier and (is_same_task or earlier.awaits_trials) else 0,
        unfair_revisions=unfair,
    )
    if earlier and earlier.awaits_trials and not proof.trials:
        # An outage must not clear a task whose repair nobody has tried.
        reason = f"It was repaired, and no trial since has a verdict. {attempts[0].reason}"
        return proof.replace(status="unfair", reason=reason, awaits_trials=True)
    return concluded(proof)


def concluded(proof: Proof) -> Proof:
    """Returns the proof with the status that its attempts and failures amount to."""
    status, reason = _status(proof)
    return proof.replace(status=status, reason=reason)


def _status(proof: Proof) -> tuple[ProofStatus, str]:
    trials = count(proof.trials, "blind trial")
    # A lucky guess may pass a case that nothing demands, so a pass does not outweigh this.
    if unfair := [failure for failure in proof.failures if failure.is_unfair]:
        cases = listed([case for failure in unfair for case in failure.cases], 2)
        return "unfair", f"Nothing that an agent sees demands what is expected by {cases}."
    if proof.solutions:
        return "solved", "An agent passed with a solution of its own."
    if not proof.trials:
        return "unknown", f"No trial got a verdict. {proof.attempts[0].reason}"
    if not proof.failures:
        if proof.passed:
            return "unknown", "Only copies of the real fix passed, or flagged submissions."
        return "unknown", f"None of {trials} passed, and no case shows why."
    if all(failure.never_ran for failure in proof.failures):
        return "unknown", f"None of {trials} got as far as running the cases that it failed."
    if all(failure.ground for failure in proof.failures):
        return "argued", f"None of {trials} solved it, and each failed case has a ground."
    return "unknown", f"None of {trials} solved it, and no model has explained the failures."


def _attempt(trial: StoredTrial) -> BlindTrial:
    work, grade = trial.work, trial.grade
    assert grade
    attempt = BlindTrial(
        agent=work.agent,
        model=work.model,
        definition=work.definition,
        number=work.number,
        folder=trial.folder.root.name,
        verdict=grade.verdict,
        reason=grade.reason,
        usd=work.cost.usd,
        is_copy=grade.is_copy,
        flags=(*grade.flags, *work.flags),
    )
    if (grade.own_verdict or grade.verdict) != "pass" or attempt.is_copy or attempt.flags:
        return attempt
    diff = decode(trial.folder.diff.read_bytes()) if attempt.is_solution else ""
    return attempt.replace(passes_own_cases=True, diff=diff)


def _failures(task: Task, trials: Sequence[StoredTrial]) -> Iterator[Failure]:
    """Yields the failed cases in groups that one sentence is likely to explain."""
    failed: dict[str, _Results] = defaultdict(dict)
    solvers = set()
    for position, trial in enumerate(trials):
        if trial.grade and trial.grade.verdict != "error":
            # One that submits nothing fails as the base does, whatever the description says.
            solvers |= {position} if trial.work.submission != trial.work.base else set()
            for case in _own_failures(trial.grade.cases):
                failed[case.id][position] = case
    visible = _visible_cases(task)
    known = {case: test.ground for test in task.hardened_tests if test.reader for case in test.ids}
    known |= dict.fromkeys(visible, Ground(source="existing-test"))
    for cases in _groups(task, failed, visible):
        results = [failed[case] for case in cases]
        messages = dict.fromkeys(_message(case) for result in results for case in result.values())
        ground = known[cases[0]] if known.keys() >= set(cases) else None
        yield Failure(
            cases=tuple(cases),
            message="\n\n".join([*messages][:_MOST_MESSAGES]),
            trials=tuple(sorted({position for result in results for position in result})),
            is_shared=any(_is_shared(result, solvers) for result in results),
            never_ran=all(case.outcome in _NEVER_RAN for r in results for case in r.values()),
            ground=ground,
            has_own_ground=ground is not None,
        )


def _own_failures(cases: Sequence[GradedCase]) -> list[GradedCase]:
    """Leaves out a test that fails only because its subtests do."""
    failing = [case for case in cases if case.outcome != "passed"]
    parents = {parent for case in failing for parent in parent_folders(case.id)}
    return [case for case in failing if case.message.strip() or case.id not in parents]


def _groups(task: Task, failed: Mapping[str, _Results], visible: set[str]) -> Iterator[list[str]]:
    """Groups a test's variants that fail alike, and the cases that one error kept from running."""
    tests = {case.id: str(case.source) for case in task.cases.graded}
    by_test: dict[str, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    existing = []
    for case, results in failed.items():
        ways = tuple((position, _way(result)) for position, result in results.items())
        if all(result.outcome in _NEVER_RAN for result in results.values()):
            by_test[""][ways].append(case)
        elif case in visible:
            existing.append(case)
        else:
            by_test[tests.get(case, case)][ways].append(case)
    for test, groups in by_test.items():
        if test and len(groups) > _MOST_FAILURES_OF_A_TEST:
            yield [case for cases in groups.values() for case in cases]
        else:
            yield from groups.values()
    if existing:
        yield existing


def _visible_cases(task: Task) -> set[str]:
    """Returns the graded cases that the workspace has too, so that an agent can run them."""
    edited = {*task.case_edits.touched, *(rename.new for rename in task.case_edits.renamed)}
    # Only mining tells which cases of a hidden file are old, and new data can alter any of them.
    is_known = task.is_one_change and not task.case_edits.data
    old = (case for case in task.cases.regression if is_known and case.source not in edited)
    return {*task.existing_ids, *(case.id for case in old)}


def _is_shared(results: _Results, solvers: set[int]) -> bool:
    if not solvers or not solvers <= results.keys():
        return False
    return len({_way(results[position]) for position in solvers}) == 1


def _way(case: GradedCase) -> tuple[str, str]:
    return case.outcome, _INCIDENTAL.sub("", case.message)


def _message(case: GradedCase) -> str:
    message = case.message.strip() or case.outcome
    return message if len(message) <= _MAX_MESSAGE_LENGTH else f"{message[:_MAX_MESSAGE_LENGTH]}…"


def _with_unmended(failures: Sequence[Failure], unmended: Sequence[Failure]) -> tuple[Failure, ...]:
    """A case that was found unfair stays so, whatever later trials, or outages, make of it."""
    failures = list(failures)
    for known in unmended:
        again = [n for n, new in enumerate(failures) if not set(known.cases).isdisjoint(new.cases)]
        finding = {"ground": None, "is_unfair": True, "explanation": known.explanation}
        for position in again:
            failures[position] = failures[position].replace(**finding)
        if not again:
            failures.append(known.replace(trials=()))
    return tuple(failures)


def _with_earlier_reading(failure: Failure, earlier: Proof) -> Failure:
    for known in earlier.failures:
        if (known.cases, known.message) == (failure.cases, failure.message):
            return failure.replace(ground=known.ground, explanation=known.explanation)
    return failure
