"""Adds to the changes what only the forge knows: a PR's text, and which commits were one PR."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.config import ForgeSettings
from snowpr.errors import JSON_SHAPE_ERRORS
from snowpr.forges import Forge, ForgeContext, ForgeError
from snowpr.forges.messages import Message
from snowpr.forges.pulls import Fetcher, fetching, read_pulls
from snowpr.forges.registry import FORGES
from snowpr.logs import LOGGER
from snowpr.mining.landings import Landing
from snowpr.plugins import PluginFailed, blaming_plugins
from snowpr.progress import Progress
from snowpr.records.pull import Pull, Pulls


class PullSource:
    """Asks a forge as little as it can. If that fails, what git alone gives still stands."""

    def __init__(self, forge: Forge, context: ForgeContext, path: Path, progress: Progress) -> None:
        self._title, self._table = forge.title, context.table
        self._client = forge.connect(context)
        self._path = path
        self._progress = progress
        self.notes: list[str] = []

    @classmethod
    def of(cls, benchmark: Benchmark, github: bool, progress: Progress) -> "PullSource | None":
        """Returns the source that `--github` or the config asks for, if there is one."""
        config = benchmark.config
        settings, table = config.forge, "[forge]"
        if github or (config.github.fetch and not settings.name):
            keys = config.github.model_dump(exclude={"fetch"})
            settings, table = ForgeSettings(name="github", **keys), "[github]"
        if not settings.name:
            return None
        remote = benchmark.repository.setting("remote.origin.url")
        context = ForgeContext(settings, table, remote, benchmark.home.root, progress.say)
        return cls(FORGES.named(settings.name), context, benchmark.home.pulls, progress)

    def list_pulls(self, landings: Sequence[Landing]) -> None:
        dates = [commit.date for landing in landings for commit in (landing.commit, *landing.inner)]
        if dates:
            self._ask(lambda fetcher: fetcher.list_back_to(min(dates)))

    def add_subjects(self, landings: Sequence[Landing]) -> None:
        pulls = read_pulls(self._path).by_commit
        pairs = ((landing, pulls.get(landing.commit.oid)) for landing in reversed(landings))
        due = [pull for landing, pull in pairs if pull and _may_be_rebased(landing, pull)]
        self._for_each(f"Asking {self._title} for commits", due, Fetcher.add_subjects)

    def add_issues(self, commits: Iterable[str]) -> None:
        pulls = read_pulls(self._path).by_commit
        due = [pulls[commit] for commit in commits if commit in pulls]
        self._for_each(f"Asking {self._title} for issues", due, Fetcher.add_issues)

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
            with blaming_plugins(), fetching(self._client, self._path) as fetcher:
                work(fetcher)
        except (ForgeError, PluginFailed) as error:
            self._give_up(str(error))
        except JSON_SHAPE_ERRORS:
            LOGGER.info("A reply of %s cannot be read.", self._title, exc_info=True)
            cause = f"{self._client.source} does not answer as {self._title}'s API does."
            self._give_up(f"{cause} Check `url` under {self._table}.")

    def _give_up(self, cause: str) -> None:
        resuming = "The same command goes on from there."
        self.notes.append(f"{self._title}'s part is incomplete. {cause} {resuming}")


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
