"""One run of some tests on one tree."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, get_args

from snowpr.records.base import Document, Record
from snowpr.records.change import CaseName

NO_SUCH_FILE = "No such file."
"""The reason in `Run.unbuilt` for a unit that the tree does not have."""
_MAX_HEADLINE_LENGTH = 200

Outcome = Literal[
    "passed", "deselected", "xfail", "skipped", "missing", "error", "failed", "crashed", "timeout"
]
"""From best to worst. With `error` the case could not be set up, so it never ran."""


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=get_args(Outcome).index)


def headline(message: str) -> str:
    """Returns the first line of a runner's message, shortened. That line names the cause."""
    line = message.strip().partition("\n")[0].rstrip(".")
    if len(line) <= _MAX_HEADLINE_LENGTH:
        return line
    return line[:_MAX_HEADLINE_LENGTH].rsplit(" ", 1)[0] + "…"


class Environment(Record):
    """All that a runner needs to rebuild a task's tools and third-party packages."""

    runner: str
    folder: str = ""
    """Where in the tree the test tool starts."""
    projects: tuple[str, ...] = ()
    """Folders of the tree's own packages. They come from the tree under test, never an index."""
    plugins: dict[str, str] = {}
    """What those add to the test tool. A submission cannot add more."""
    tools: dict[str, str] = {}
    packages: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    services: tuple[str, ...] = ()
    """The names of those in the config that each run needs."""
    definitions: str = ""
    """A digest of how they are started and of what they tell the tests."""
    tree: str = ""
    """If build files declare the third-party packages, the tree whose files are used."""
    base: str = ""
    """The base, where its build files differ: a submission may keep the versions that they name."""
    settings: dict[str, str] = {}
    """What takes the place of the runner's own commands, and the options that they get."""
    flags: str = ""
    """A digest of the config's flags for the tool, so that no run under others is reused."""
    origin: str = ""
    """Where the versions came from, in words."""

    @property
    def summary(self) -> str:
        if self.runner == "answer":
            return f"None. {self.settings.get('answer')} is only read."
        tools = ", ".join(f"{name} {version}" for name, version in self.tools.items())
        count = "" if self.tree else f"{len(self.packages)} "
        needs = f" It needs the services {', '.join(self.services)}." if self.services else ""
        tools = tools if self.runner in self.tools else f"{self.runner} on {tools}"
        tools = tools.removesuffix(" on ")
        return f"{tools}, with {count}packages from {self.origin}.{needs}"


class Selection(Record):
    """Which tests a run is to execute."""

    units: tuple[str, ...]
    """What the test tool is asked to run: files, packages or targets."""
    cases: tuple[str, ...] | None = None
    """Exactly these ids, whatever the project's settings deselect. None runs the units whole."""
    wanted: tuple[CaseName, ...] = ()
    """With whole units: cases to run even if the project's settings deselect them."""
    last: tuple[str, ...] = ()
    """Those of `cases` that run after all the others."""
    avoid: tuple[str, ...] = ()
    """Other cases in the units, which may fail.

    A tool that runs whole units must allow for them.
    """
    other_variants: bool = False
    """Also runs and reports the variants of these cases that are neither named nor avoided."""

    def reported(self, results: Iterable["CaseResult"]) -> tuple["CaseResult", ...]:
        """Returns the results that were asked for, out of all that a tool ran."""
        if self.cases is None:
            return tuple(results)
        asked, avoided = set(self.cases), set(self.avoid)
        return tuple(
            result
            for result in results
            if result.id in asked
            or (self.other_variants and result.variant and result.id not in avoided)
        )


class Limits(Record):
    run: float
    """Seconds for a whole run."""
    step: float
    """Seconds for which a run may make no progress, as in one case that hangs."""


class CaseResult(Record):
    id: str
    unit: str
    source: CaseName
    variant: str = ""
    """What tells this case from the others with the same source, such as its parameters."""
    outcome: Outcome
    seconds: float = 0
    message: str = ""


class Run(Document):
    """The results of running a selection of tests once."""

    selection: Selection
    results: tuple[CaseResult, ...] = ()
    unbuilt: dict[str, str] = {}
    """Units that could not be built or imported, or that died with no report, each with why."""
    out_of_time: bool = False
    """The limit for the whole run ended it, so cases without a result never had their turn."""
    lost_service: bool = False
    """A service ended before the tests did, which may be nobody's fault."""
    seconds: float = 0
    """The time that the limits apply to. A build that has a limit of its own is left out."""
    wall_seconds: float = 0
    """With the checkout and the build."""
    longest_step: float = 0
    """Where the tool shows no progress inside a unit, the seconds of the longest."""
    remote_actions: int = 0
    """How many a build farm executed."""
    log: str = ""

    @cached_property
    def by_id(self) -> dict[str, CaseResult]:
        return {result.id: result for result in self.results}

    def outcome(self, case_id: str) -> Outcome:
        result = self.by_id.get(case_id)
        return result.outcome if result else "missing"

    def covers(self, case_id: str, unit: str) -> bool:
        """Whether this run was meant to run the case, and did not end before its turn."""
        if self.out_of_time and case_id not in self.by_id and unit not in self.unbuilt:
            return False
        if self.selection.cases is None:
            return unit in self.selection.units
        return case_id in self._asked

    @cached_property
    def _asked(self) -> frozenset[str]:
        return frozenset(self.selection.cases or ())
