"""What is not known about a task, or known against it, in the words that every command uses."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.kinds import kind_of
from snowpr.records.proof import Proof
from snowpr.records.review import MAIN
from snowpr.records.task import Task
from snowpr.words import count, listed


class Caveat(NamedTuple):
    """A reason to doubt a task's verdicts, though it passes every check."""

    label: str
    risk: str
    advice: str

    def __str__(self) -> str:
        return f"{self.label}, so {self.risk}. {self.advice}"


_UNFAIR_FAILURE = "a failure may be the task's fault"
_RIGHT_MAY_FAIL, _WRONG_MAY_PASS = "a right solution may fail", "a wrong solution may pass"
_READ = "`snowpr show ID` has the evidence."
_PROVE = "`snowpr prove` has agents solve tasks blind."
_AUDIT = "`snowpr audit` tries cheats and mutants."
_HARDEN = "`snowpr harden` tries them again."
_RENEW = "Use a version that is proved fair."
CAVEATS = {
    "unfair": Caveat("Proved unfair", _UNFAIR_FAILURE, _READ),
    "unfair-later": Caveat("Proved unfair or repaired since this version", _UNFAIR_FAILURE, _RENEW),
    "was-unfair": Caveat(
        "Proved unfair, then edited and not proved again", _RIGHT_MAY_FAIL, _PROVE
    ),
    "shared-failure": Caveat(
        "Failed by every solver in the same way", "a demand may be unstated", _READ
    ),
    "thin": Caveat("Too thinly described", "agents must guess", "`snowpr describe` mends that."),
    "proof-unknown": Caveat("Not shown to be fair by blind trials", _RIGHT_MAY_FAIL, _READ),
    "proof-outdated": Caveat("Changed since the last proof", _RIGHT_MAY_FAIL, _PROVE),
    "never-proved": Caveat("Never proved", _RIGHT_MAY_FAIL, _PROVE),
    "hardening-outdated": Caveat(
        "Changed, so that its hardened cases do not count", _WRONG_MAY_PASS, _HARDEN
    ),
    "audit-outdated": Caveat("Changed since the last audit", _WRONG_MAY_PASS, _AUDIT),
    "never-audited": Caveat("Never audited", _WRONG_MAY_PASS, _AUDIT),
}
"""The gravest first. The names are keys in JSON and in manifests, so they cannot change."""
KNOWN_UNFAIR = ("unfair", "unfair-later")
OF_AUDITS = ("audit-outdated", "never-audited")


def needs_audit(task: Task) -> bool:
    """Whether its kind has attacks. One that is not installed is taken to have them."""
    try:
        return bool(kind_of(task).attacks)
    except InputError:
        return True


def caveats_of(task: Task, today: Task | None = None) -> dict[str, Caveat]:
    """Returns a task's caveats by name.

    If it is an earlier version, as in a release, `today` brings what has been found out since.
    """
    later = today.proved if today and today.proved != task.proved else None
    if later and later.revision == task.revision and not later.awaits_trials:
        task, later = task.replace(proved=later), None
    repairs = len(task.proved.repairs) if task.proved else 0
    proof = task.proof
    # The main description's proof was never one of a variant.
    earlier = task.proved if not proof and task.variant == MAIN else None
    lacks_audit = not task.audit and needs_audit(task)
    applies = {
        "unfair": task.is_unfair,
        "unfair-later": later and (_faults(later, task) or len(later.repairs) > repairs),
        "was-unfair": earlier and _faults(earlier, task),
        "shared-failure": proof and not task.is_unfair and proof.flagged,
        "thin": task.is_thin and not (proof and proof.solutions),
        "proof-unknown": proof and proof.status == "unknown",
        "proof-outdated": earlier and not _faults(earlier, task),
        "never-proved": not (proof or earlier),
        "hardening-outdated": task.hardening
        and task.hardening.tests
        and task.is_hardening_outdated,
        "audit-outdated": lacks_audit and task.audited,
        "never-audited": lacks_audit and not task.audited,
    }
    return {name: caveat for name, caveat in CAVEATS.items() if applies[name]}


def _faults(other: Proof, task: Task) -> bool:
    """Whether the proof of another revision found that one unfair, or remembers this one to be."""
    return other.status == "unfair" or task.revision in other.unfair_revisions


def ids_by_caveat(
    tasks: Iterable[Task], benchmark: Benchmark | None = None, only: Collection[str] = CAVEATS
) -> dict[str, list[str]]:
    """Returns the ids of the tasks that have each caveat, with what `benchmark` knows today."""
    ids: dict[str, dict[str, None]] = {name: {} for name in CAVEATS}
    for task in tasks:
        today = None
        # A release must stay usable when the benchmark's own record is damaged.
        with suppress(InputError):
            today = benchmark.tasks.get(task.id) if benchmark else None
        for name in caveats_of(task, today):
            ids[name][task.id] = None
    return {name: list(found) for name, found in ids.items() if found and name in only}


def caveat_notes(ids: Mapping[str, Sequence[str]], total: int, most: int = 6) -> list[str]:
    """Returns one note for each caveat, which names up to `most` of its tasks."""
    notes = []
    for name, found in ids.items():
        label, risk, advice = CAVEATS[name]
        which = listed(found, len(found) if name in KNOWN_UNFAIR else most)
        if total > 1:
            which = f"{len(found):,} of {count(total, 'task')} ({which})"
        notes.append(f"{label}, so {risk}: {which}. {advice}")
    return notes
