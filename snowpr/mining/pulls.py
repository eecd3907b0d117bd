"""Adds to the changes what only the forge knows: a PR's text, and which commits were one PR."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from snowpr.benchmark import Benchmark
from snowpr.forges import Message
from snowpr.forges.github import Client, ForgeError, address
from snowpr.forges.pulls import Fetcher, fetching, read_pulls
from snowpr.mining.landings import Landing
from snowpr.progress import Progress
from snowpr.records.pull import Pull, Pulls


class GitHubSource:
    """Asks GitHub as little as it can. If that fails, what git alone gives still stands."""

    def __init__(self, benchmark: Benchmark, progress: Progress) -> None:
        remote = benchmark.repository.setting("remote.origin.url")
        self._client = Client(address(benchmark.config.github, remote), progress.say)
        self._path = benchmark.home.pulls
        self._progress = progress
        self.notes: list[str] = []

    def list_pulls(self, landings: Sequence[Landing]) -> None:
        dates = [commit.date for landing in landings for commit in (landing.commit, *landing.inner)]
        if dates:
            self._ask(lambda fetcher: fetcher.list_back_to(min(dates)))

    def add_subjects(self, landings: Sequence[Landing]) -> None:
        pulls = read_pulls(self._path).by_commit
        pairs = ((landing, pulls.get(landing.commit.oid)) for landing in reversed(landings))
        due = [pull for landing, pull in pairs if pull and _may_be_rebased(landing, pull)]
        self._for_each("Asking GitHub for commits", due, Fetcher.add_subjects)

    def add_issues(self, commits: Iterable[str]) -> None:
        pulls = read_pulls(self._path).by_commit
        due = [pulls[commit] for commit in commits if commit in pulls]
        self._for_each("Asking GitHub for issues", due, Fetcher.add_issues)

    def _for_each(
        self, label: str, pulls: Sequence[Pull], step: Callable[[Fetcher, Pull], None]
    ) -> None:
        def work(fetcher: Fetcher) -> None:
            with self._progress(label, len(pulls)) as advance:
                for pull in pulls:
                    step(fetcher, pull)
                    advance("")

        self._ask(work)

    def _ask(self, work: Callable[[Fetcher], None]) -> None:
        if self.notes:
            return
        try:
            with fetching(self._client, self._path) as fetcher:
                work(fetcher)
        except ForgeError as error:
            note = f"GitHub's part is incomplete. {error} The same command goes on from there."
            self.notes.append(note)


def with_pulls(landings: Sequence[Landing], pulls: Pulls) -> tuple[list[Landing], dict[str, int]]:
    """Returns the landings with their PRs, and the PR of each commit that proved part of one."""
    by_commit = pulls.by_commit
    non_merges = {
        landing.commit.oid: landing for landing in landings if len(landing.commit.parents) == 1
    }
    joined = []
    parts: dict[str, int] = {}
    for landing in landings:
        if pull := by_commit.get(landing.commit.oid):
            earlier = _rebased_with(landing, pull, non_merges, by_commit)
            parts |= {part.commit.oid: pull.number for part in earlier}
            landing = replace(
                landing,
                message=Message(pull.number, pull.title, pull.text),
                inner=(*landing.inner, *(part.commit for part in earlier)),
                base=earlier[0].commit.parents[0] if earlier else None,
                pull=pull,
            )
        joined.append(landing)
    return [landing for landing in joined if landing.commit.oid not in parts], parts


def _may_be_rebased(landing: Landing, pull: Pull) -> bool:
    return len(landing.commit.parents) == 1 and landing.message.pr != pull.number


def _rebased_with(
    last: Landing, pull: Pull, non_merges: dict[str, Landing], by_commit: dict[str, Pull]
) -> list[Landing]:
    """Returns the earlier commits of a PR that was merged by a rebase.

    No field tells how a PR was merged. A rebase keeps the PR's subjects, less those of any commits
    that became empty.
    """
    subjects, commits = list(pull.subjects or ()), []
    landing: Landing | None = last
    while landing and (subject := landing.commit.message.partition("\n")[0].strip()) in subjects:
        if landing is not last and landing.commit.oid in by_commit:
            break
        del subjects[len(subjects) - 1 - subjects[::-1].index(subject) :]
        commits.append(landing)
        landing = non_merges.get(landing.commit.parents[0])
    return commits[:0:-1]
