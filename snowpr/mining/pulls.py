"""Adding to the changes what only the forge knows: a PR's text, and which commits were one PR."""

from collections.abc import Sequence
from dataclasses import replace

from snowpr.benchmark import Benchmark
from snowpr.forges import Message
from snowpr.forges.github import Client, ForgeError, address
from snowpr.forges.pulls import fetching
from snowpr.mining.landings import Landing
from snowpr.progress import Progress
from snowpr.records.pull import Pull, Pulls


def fetch_pulls(benchmark: Benchmark, landings: Sequence[Landing], progress: Progress) -> list[str]:
    """Returns notes. If GitHub fails, what git alone gives still stands."""
    place = address(benchmark.config.github, benchmark.repository.setting("remote.origin.url"))
    if not landings:
        return []
    try:
        with (
            progress("Asking GitHub", len(landings)) as advance,
            fetching(Client(place, progress.say), benchmark.home.pulls) as fetcher,
        ):
            fetcher.list_back_to(min(landing.commit.date for landing in landings))
            by_commit = {pull.commit: pull for pull in fetcher.kept.pulls.values()}
            for landing in reversed(landings):
                if pull := by_commit.get(landing.commit.oid):
                    fetcher.complete(pull, _may_be_rebased(landing, pull))
                advance("")
    except ForgeError as error:
        return [f"GitHub's part is incomplete. {error} The same command goes on from there."]
    return []


def with_pulls(landings: Sequence[Landing], pulls: Pulls) -> tuple[list[Landing], dict[str, int]]:
    """The landings with their PRs, and the PR of each commit that turned out to be part of one."""
    by_commit = {pull.commit: pull for pull in pulls.pulls.values()}
    plain = {one.commit.oid: one for one in landings if len(one.commit.parents) == 1}
    joined = []
    parts: dict[str, int] = {}
    for landing in landings:
        if pull := by_commit.get(landing.commit.oid):
            earlier = _rebased_with(landing, pull, plain, by_commit)
            parts |= {one.commit.oid: pull.number for one in earlier}
            landing = replace(
                landing,
                message=Message(pull.number, pull.title, pull.text),
                inner=(*landing.inner, *(one.commit for one in earlier)),
                base=earlier[0].commit.parents[0] if earlier else None,
                pull=pull,
            )
        joined.append(landing)
    return [one for one in joined if one.commit.oid not in parts], parts


def _may_be_rebased(landing: Landing, pull: Pull) -> bool:
    return len(landing.commit.parents) == 1 and landing.message.pr != pull.number


def _rebased_with(
    last: Landing, pull: Pull, plain: dict[str, Landing], by_commit: dict[str, Pull]
) -> list[Landing]:
    """No field tells how a PR was merged. A rebase keeps its subjects, less any emptied commits."""
    subjects, found = list(pull.subjects or ()), []
    landing: Landing | None = last
    while landing and (subject := landing.commit.message.partition("\n")[0].strip()) in subjects:
        if landing is not last and landing.commit.oid in by_commit:
            break
        del subjects[len(subjects) - 1 - subjects[::-1].index(subject) :]
        found.append(landing)
        landing = plain.get(landing.commit.parents[0])
    return found[:0:-1]
