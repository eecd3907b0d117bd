"""Running an agent once on a task. All that it takes and gives can travel to another machine."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from snowpr.agents import Post, Shell
from snowpr.agents.account import Account
from snowpr.agents.phases import Phases
from snowpr.agents.registry import harness_named
from snowpr.benchmark.source import Source
from snowpr.errors import BrokenEnvironment, MachineError
from snowpr.git.store import Store
from snowpr.home import TrialFolder
from snowpr.home.data import Data
from snowpr.home.scratch import require_space, scratch_folder
from snowpr.records.base import to_json
from snowpr.records.task import Task
from snowpr.records.trajectory import Actor
from snowpr.records.work import Fault, Work
from snowpr.redaction import Redactor
from snowpr.runners import Site
from snowpr.trials.blame import PROBE, PROBE_SECONDS, Conduct, Suspicion, fault_of
from snowpr.trials.blanking import blanked_submission
from snowpr.trials.confinement import Confinement
from snowpr.trials.entrant import Entrant
from snowpr.trials.tools import equip
from snowpr.trials.workspace import Workspace
from snowpr.workspaces.instruction import instruction_of

_LONGEST_DIFF = 2_000_000
_WEB_TOOL = re.compile(r"(?i)web_?search")
# The fields of `Work` that hold the agent's own words, and those of ATIF that hold none.
_FROM_THE_AGENT = ("version", "complaint", "tool_calls", "warning", "refused", "flags")
_LITERALS = ("schema_version", "source")


@dataclass(frozen=True)
class Made:
    work: Work
    files: Mapping[str, bytes]
    """By their path in the trial's folder."""
    doubted: str | None = None
    """The tree that is its submission, should its fault prove to be the agent's own."""
    has_answered: bool = False
    """Whether the agent showed that it can work: in this probe, or in the one after this."""

    def probed(self, probe: "Made") -> "Made":
        """With the probe's answer, cost and logs."""
        spent, logs = probe.work.cost.usd or 0, TrialFolder(Path()).logs
        work = self.work.replace(
            probe_usd=self.work.probe_usd + spent, wasted_usd=self.work.wasted_usd + spent
        )
        printed = {
            str(logs / f"probe-{Path(name).name}"): content
            for name, content in probe.files.items()
            if Path(name).parent == logs
        }
        return Made(work, {**self.files, **printed}, self.doubted, probe.has_answered)

    def scored(self) -> "Made":
        """Once the ending has proved to be the agent's own doing."""
        return Made(self.work.replace(fault=None, submission=self.doubted), self.files)


def prompt_of(entrant: Entrant, task: Task, data: Data) -> str:
    skills = () if entrant.traits.skills else entrant.skills
    return instruction_of(task, data, entrant.agent.preamble, skills)


def attempt(entrant: Entrant, number: int, source: Source) -> Made:
    """A fault of the machine is part of what it gives.

    Where the agent may have failed by its own doing, it is probed at once and on this machine. No
    earlier answer will do, since an outage can begin at any moment.
    """
    making = _Making(entrant, number, source)
    made = making.run()
    if not (made.doubted and making.suspicion):
        return made
    made = made.probed(probe(entrant, source, PROBE))
    return made.scored() if made.has_answered and making.suspicion.evidence == "none" else made


def probe(entrant: Entrant, source: Source, prompt: str | None = None) -> Made:
    """A short attempt that only shows whether the agent can work. By default, at the task."""
    agent = entrant.agent.replace(timeout=min(entrant.agent.timeout, PROBE_SECONDS))
    return _Making(replace(entrant, agent=agent), 0, source, prompt).run()


def unmade(entrant: Entrant, number: int, source: Source, error: MachineError) -> Made:
    return _Making(entrant, number, source).failed(error)


class _Making:
    names = TrialFolder(Path())

    def __init__(
        self, entrant: Entrant, number: int, source: Source, prompt: str | None = None
    ) -> None:
        self._entrant, self._source = entrant, source
        task, agent = source.task, entrant.agent
        self._prompt = prompt or prompt_of(entrant, task, source.machine.data)
        self.suspicion: Suspicion | None = None
        self.files = {str(self.names.instruction): self._prompt.encode(errors="replace")}
        self.work = Work(
            agent=entrant.name,
            definition=entrant.definition,
            family=entrant.family,
            number=number,
            harness=agent.harness,
            model=agent.model,
            base=task.trees.base,
            description=task.description.digest,
            added=tuple(sorted(entrant.context)),
            timeout=agent.timeout,
        )

    def run(self) -> Made:
        try:
            with self._source.site() as site, scratch_folder() as scratch:
                return self._make(site, TrialFolder(scratch / "trial"))
        except MachineError as error:
            return self.failed(error)

    def keep(self, path: Path, content: bytes) -> None:
        self.files[str(path)] = content

    def failed(self, error: MachineError) -> Made:
        if isinstance(error, BrokenEnvironment) and error.log:
            self.keep(self.names.logs / "environment.log", error.log.encode(errors="replace"))
        fault = Fault(kind="environment", message=str(error))
        return Made(self.work.replace(fault=fault), self.files)

    def _make(self, site: Site, place: TrialFolder) -> Made:
        entrant, task, store = self._entrant, self._source.task, site.checkout.store
        place.tools.mkdir(parents=True)
        place.instruction.write_bytes(self.files[str(self.names.instruction)])
        confinement = Confinement(entrant, self._source, site, place)
        workspace = Workspace(store, task.trees, entrant, place.workspace)
        self.work = self.work.replace(sandbox=confinement.kind.name, removed=workspace.removed)

        @contextmanager
        def enter(readable: Sequence[Path]) -> Iterator[Shell]:
            # With no sandbox the agent runs on this machine, so its tools must not be an image's.
            own = site if entrant.is_sandboxed else replace(site, sandbox=confinement.kind)
            tools = equip(own, task, store.tree(workspace.start), place)
            workspace.settle()
            with confinement.opened(tools, readable) as shell:
                yield shell

        post = Post(
            agent=entrant.agent,
            instruction=place.instruction,
            workspace=place.workspace,
            output=confinement.output,
            timeout=entrant.agent.timeout,
            enter=enter,
            python=confinement.python,
            in_image=bool(confinement.kind.image),
            root=site.root,
            files=dict(_placed(entrant, place.root / "files")),
            data=site.data,
            stop=self._source.machine.stop,
            solve=workspace.solve,
        )
        account = harness_named(entrant.agent.harness).work(post)
        self._note(account, confinement, redactor := confinement.redactor())
        require_space(place.root)
        tree = blanked_submission(self._source, store, workspace.submission(), redactor)
        return self._submit(store, tree, account, redactor)

    def _note(self, account: Account, confinement: Confinement, redactor: Redactor) -> None:
        entrant, agent = self._entrant, self._entrant.agent
        cost = account.cost(entrant.prices, agent.model)
        phases = Phases.load(self._source.machine.data)
        searches = filter(_WEB_TOOL.search, account.tool_calls or ())
        self.work = self.work.replace(
            version=account.version,
            ending=account.ending,
            exit_code=account.exit_code,
            complaint=account.complaint.encode(errors="replace").decode(),
            seconds=round(account.seconds, 2),
            steps=account.steps,
            tool_calls=account.tool_calls,
            tokens=account.total,
            tokens_by_model=account.tokens,
            phases=None if account.turns is None else phases.count(account.turns),
            cost=cost,
            warning=account.warning,
            refused=tuple(confinement.gate.refused),
            flags=tuple(
                f"It called {one}, which searches from outside the sandbox." for one in searches
            ),
        )
        told = {key: getattr(self.work, key) for key in _FROM_THE_AGENT}
        self.work = self.work.replace(**redactor.data(told))
        actor = Actor(
            name=agent.harness, version=account.version or "unknown", model_name=agent.model
        )
        trajectory = account.trajectory(actor, self._prompt, cost).model_dump(exclude_none=True)
        self.keep(self.names.trajectory, to_json(redactor.data(trajectory, _LITERALS), 2).encode())
        for name, content in account.logs.items():
            self.keep(self.names.logs / name, redactor.content(content))

    def _submit(self, store: Store, tree: str, account: Account, redactor: Redactor) -> Made:
        edits = store.diff(base := self.work.base, tree)
        conduct = Conduct(account, edits, self._prompt, store.tree(base), self._entrant.is_online)
        suspicion = self.suspicion = conduct.suspicion()
        is_doubted = suspicion is not None and suspicion.evidence != "certain"
        if edits or is_doubted or not suspicion:
            self.keep(self.names.submission, store.pack_beyond([tree], [base]))
            diff = redactor.text(store.patch(base, tree))
            self.keep(self.names.diff, diff[:_LONGEST_DIFF].encode())
        work = self.work.replace(
            fault=suspicion and fault_of(suspicion, account, self.work.complaint),
            submission=tree if edits or not suspicion else None,
        )
        return Made(work, self.files, tree if is_doubted else None, conduct.has_answered())


def _placed(entrant: Entrant, folder: Path) -> Iterator[tuple[str, Path]]:
    """A copy stands in where this machine lacks a file, or it was edited during the run."""
    for number, (word, (path, file)) in enumerate(entrant.named.items()):
        if file and not (
            path.is_file() and (word not in entrant.keyed or path.read_bytes() == file.content)
        ):
            (path := folder / str(number) / path.name).parent.mkdir(parents=True)
            path.write_bytes(file.content)
            path.chmod(0o755 if file.is_program else 0o644)
        yield word, path
