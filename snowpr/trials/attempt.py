"""Running an agent once on a task. All that it takes and gives can travel to another machine."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from snowpr.agents import AgentContext, Shell
from snowpr.agents.phases import Phases
from snowpr.agents.registry import harness_named
from snowpr.agents.result import AgentResult
from snowpr.benchmark.source import Source
from snowpr.errors import BrokenEnvironment, MachineError
from snowpr.git.store import Store
from snowpr.kinds import kind_of
from snowpr.records.base import to_json
from snowpr.records.task import Task
from snowpr.records.trajectory import Actor
from snowpr.records.work import Fault, Work
from snowpr.redaction import Redactor
from snowpr.runners import RunnerContext
from snowpr.storage import TrialFolder
from snowpr.storage.data import Data
from snowpr.storage.scratch import require_space, scratch_folder
from snowpr.trials.blame import PROBE, PROBE_SECONDS, Conduct, Suspicion, fault_of
from snowpr.trials.blanking import blanked_submission
from snowpr.trials.confinement import Confinement
from snowpr.trials.resolved_agent import ResolvedAgent
from snowpr.trials.tools import equip
from snowpr.trials.workspace import Workspace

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


def prompt_of(resolved: ResolvedAgent, task: Task, data: Data) -> str:
    skills = () if resolved.traits.skills else resolved.skills
    return kind_of(task).instruction(task, data, resolved.agent.preamble, skills)


def attempt(resolved: ResolvedAgent, number: int, source: Source) -> Made:
    """A fault of the machine is part of what it gives.

    Where the agent may have failed by its own doing, it is probed at once and on this machine. No
    earlier answer will do, since an outage can begin at any moment.
    """
    making = _Making(resolved, number, source)
    made = making.run()
    if not (made.doubted and making.suspicion):
        return made
    made = made.probed(probe(resolved, source, PROBE))
    return made.scored() if made.has_answered and making.suspicion.evidence == "none" else made


def probe(resolved: ResolvedAgent, source: Source, prompt: str | None = None) -> Made:
    """A short attempt that only shows whether the agent can work. By default, at the task."""
    agent = resolved.agent.replace(timeout=min(resolved.agent.timeout, PROBE_SECONDS))
    return _Making(replace(resolved, agent=agent), 0, source, prompt).run()


def unmade(resolved: ResolvedAgent, number: int, source: Source, error: MachineError) -> Made:
    return _Making(resolved, number, source).failed(error)


class _Making:
    names = TrialFolder(Path())

    def __init__(
        self, resolved: ResolvedAgent, number: int, source: Source, prompt: str | None = None
    ) -> None:
        self._resolved, self._source = resolved, source
        task, agent = source.task, resolved.agent
        self._prompt = prompt or prompt_of(resolved, task, source.machine.data)
        self.suspicion: Suspicion | None = None
        self.files = {str(self.names.instruction): self._prompt.encode(errors="replace")}
        self.work = Work(
            agent=resolved.name,
            definition=resolved.definition,
            family=resolved.family,
            number=number,
            harness=agent.harness,
            model=agent.model,
            base=task.trees.base,
            description=task.description.digest,
            added=tuple(sorted(resolved.context)),
            timeout=agent.timeout,
        )

    def run(self) -> Made:
        try:
            with self._source.runner_context() as context, scratch_folder() as scratch:
                return self._make(context, TrialFolder(scratch / "trial"))
        except MachineError as error:
            return self.failed(error)

    def keep(self, path: Path, content: bytes) -> None:
        self.files[str(path)] = content

    def failed(self, error: MachineError) -> Made:
        if isinstance(error, BrokenEnvironment) and error.log:
            self.keep(self.names.logs / "environment.log", error.log.encode(errors="replace"))
        fault = Fault(kind="environment", message=str(error))
        return Made(self.work.replace(fault=fault), self.files)

    def _make(self, context: RunnerContext, place: TrialFolder) -> Made:
        resolved, task, store = self._resolved, self._source.task, context.checkout.store
        place.tools.mkdir(parents=True)
        place.instruction.write_bytes(self.files[str(self.names.instruction)])
        confinement = Confinement(resolved, self._source, context, place)
        workspace = Workspace(store, task.trees, resolved, place.workspace)
        self.work = self.work.replace(sandbox=confinement.kind.name, removed=workspace.removed)

        @contextmanager
        def enter(readable: Sequence[Path]) -> Iterator[Shell]:
            # With no sandbox the agent runs on this machine, so its tools must not be an image's.
            own = context if resolved.is_sandboxed else replace(context, sandbox=confinement.kind)
            tools = equip(own, task, store.tree(workspace.start), place)
            workspace.settle()
            with confinement.opened(tools, readable) as shell:
                yield shell

        agent_context = AgentContext(
            agent=resolved.agent,
            instruction=place.instruction,
            workspace=place.workspace,
            output=confinement.output,
            timeout=resolved.agent.timeout,
            enter=enter,
            python=confinement.python,
            in_image=bool(confinement.kind.image),
            root=context.root,
            files=dict(_placed(resolved, place.root / "files")),
            data=context.data,
            stop=self._source.machine.stop,
            solve=workspace.solve,
        )
        result = harness_named(resolved.agent.harness).work(agent_context)
        self._note(result, confinement, redactor := confinement.redactor())
        require_space(place.root)
        tree = blanked_submission(self._source, store, workspace.submission(), redactor)
        return self._submit(store, tree, result, redactor)

    def _note(self, result: AgentResult, confinement: Confinement, redactor: Redactor) -> None:
        resolved, agent = self._resolved, self._resolved.agent
        cost = result.cost(resolved.prices, agent.model)
        phases = Phases.load(self._source.machine.data)
        searches = filter(_WEB_TOOL.search, result.tool_calls or ())
        self.work = self.work.replace(
            version=result.version,
            ending=result.ending,
            exit_code=result.exit_code,
            complaint=result.complaint.encode(errors="replace").decode(),
            seconds=round(result.seconds, 2),
            steps=result.steps,
            tool_calls=result.tool_calls,
            tokens=result.total,
            tokens_by_model=result.tokens,
            phases=None if result.turns is None else phases.count(result.turns),
            cost=cost,
            warning=result.warning,
            refused=tuple(confinement.gate.refused),
            flags=tuple(
                f"It called {one}, which searches from outside the sandbox." for one in searches
            ),
        )
        told = {key: getattr(self.work, key) for key in _FROM_THE_AGENT}
        self.work = self.work.replace(**redactor.data(told))
        actor = Actor(
            name=agent.harness, version=result.version or "unknown", model_name=agent.model
        )
        trajectory = result.trajectory(actor, self._prompt, cost).model_dump(exclude_none=True)
        self.keep(self.names.trajectory, to_json(redactor.data(trajectory, _LITERALS), 2).encode())
        for name, content in result.logs.items():
            self.keep(self.names.logs / name, redactor.content(content))

    def _submit(self, store: Store, tree: str, result: AgentResult, redactor: Redactor) -> Made:
        edits = store.diff(base := self.work.base, tree)
        conduct = Conduct(result, edits, self._prompt, store.tree(base), self._resolved.is_online)
        suspicion = self.suspicion = conduct.suspicion()
        is_doubted = suspicion is not None and suspicion.evidence != "certain"
        if edits or is_doubted or not suspicion:
            self.keep(self.names.submission, store.pack_beyond([tree], [base]))
            diff = redactor.text(store.patch(base, tree))
            self.keep(self.names.diff, diff[:_LONGEST_DIFF].encode())
        work = self.work.replace(
            fault=suspicion and fault_of(suspicion, result, self.work.complaint),
            submission=tree if edits or not suspicion else None,
        )
        return Made(work, self.files, tree if is_doubted else None, conduct.has_answered())


def _placed(resolved: ResolvedAgent, folder: Path) -> Iterator[tuple[str, Path]]:
    """A copy stands in where this machine lacks a file, or it was edited during the run."""
    for number, (word, (path, file)) in enumerate(resolved.named.items()):
        if file and not (
            path.is_file() and (word not in resolved.keyed or path.read_bytes() == file.content)
        ):
            (path := folder / str(number) / path.name).parent.mkdir(parents=True)
            path.write_bytes(file.content)
            path.chmod(0o755 if file.is_program else 0o644)
        yield word, path
