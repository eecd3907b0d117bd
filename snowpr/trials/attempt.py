"""Runs an agent once on a task. The inputs and the result can be sent to another machine."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from snowpr.agents import AgentContext, Shell
from snowpr.agents.phases import Phases
from snowpr.agents.registry import harness_named
from snowpr.agents.result import AgentResult
from snowpr.benchmark.source import TaskSource
from snowpr.errors import BrokenEnvironment, MachineError
from snowpr.git.store import Store
from snowpr.kinds import kind_of
from snowpr.plugins import blaming_plugins
from snowpr.records.base import to_json
from snowpr.records.task import Task
from snowpr.records.trajectory import Actor
from snowpr.records.work import AgentWork, Fault
from snowpr.redaction import Redactor
from snowpr.runners import RunnerContext
from snowpr.storage import TrialFolder
from snowpr.storage.data import DataFiles
from snowpr.storage.scratch import require_space, scratch_folder
from snowpr.trials.blanking import blanked_submission
from snowpr.trials.confinement import Confinement
from snowpr.trials.faults import PROBE, PROBE_SECONDS, AttemptEvidence, SuspectedFault, fault_of
from snowpr.trials.resolved_agent import ResolvedAgent
from snowpr.trials.tools import install_tools
from snowpr.trials.workspace import Workspace

_MAX_DIFF_LENGTH = 2_000_000
_WEB_TOOL = re.compile(r"(?i)web_?search")
# These fields of `AgentWork` hold the agent's text, so secrets are removed from them.
_AGENT_TEXT_FIELDS = ("version", "complaint", "tool_calls", "warning", "refused", "flags")
# These keys of an ATIF trajectory hold none of it, and must stay as they are.
_FIXED_KEYS = ("schema_version", "source")


@dataclass(frozen=True)
class AttemptResult:
    """The record and the files of one attempt."""

    work: AgentWork
    files: Mapping[str, bytes]
    """The files by their path in the trial's folder."""
    disputed_tree: str | None = None
    """The tree to submit if the suspected fault proves to be the agent's own."""
    has_answered: bool = False
    """Whether the agent showed that it can work, in this probe or in the one after this attempt."""

    def with_probe(self, probe: "AttemptResult") -> "AttemptResult":
        """Returns the attempt with the probe's answer, cost and logs."""
        spent, logs = probe.work.cost.usd or 0, TrialFolder(Path()).logs
        work = self.work.replace(
            probe_usd=self.work.probe_usd + spent, wasted_usd=self.work.wasted_usd + spent
        )
        probe_logs = {
            str(logs / f"probe-{Path(name).name}"): content
            for name, content in probe.files.items()
            if Path(name).parent == logs
        }
        files = {**self.files, **probe_logs}
        return AttemptResult(work, files, self.disputed_tree, probe.has_answered)

    def without_fault(self) -> "AttemptResult":
        """Returns the attempt without its fault, once that has proved to be the agent's own."""
        work = self.work.replace(fault=None, submission=self.disputed_tree)
        return AttemptResult(work, self.files)


def prompt_of(resolved: ResolvedAgent, task: Task, data: DataFiles) -> str:
    skills = () if resolved.traits.skills else resolved.skills
    return kind_of(task).instruction(task, data, resolved.agent.preamble, skills)


def attempt(
    resolved: ResolvedAgent, number: int, source: TaskSource, prompt: str | None = None
) -> AttemptResult:
    """Runs the agent, by default on the task. A fault of the machine is recorded, and not raised.

    If the agent may have failed by its own doing, it is probed at once and on this machine. An
    earlier probe proves nothing, since an outage can begin at any moment.
    """
    run = _Attempt(resolved, number, source, prompt)
    result = run.run()
    if not (result.disputed_tree and run.suspicion):
        return result
    result = result.with_probe(probe(resolved, source, PROBE))
    is_own_fault = result.has_answered and run.suspicion.evidence == "none"
    return result.without_fault() if is_own_fault else result


def probe(resolved: ResolvedAgent, source: TaskSource, prompt: str | None = None) -> AttemptResult:
    """Makes a short attempt, by default at the task, only to see whether the agent can work."""
    agent = resolved.agent.replace(timeout=min(resolved.agent.timeout, PROBE_SECONDS))
    return _Attempt(replace(resolved, agent=agent), 0, source, prompt).run()


def failed_attempt(
    resolved: ResolvedAgent, number: int, source: TaskSource, error: MachineError
) -> AttemptResult:
    """Returns the result of an attempt that could not be run."""
    return _Attempt(resolved, number, source).failed(error)


class _Attempt:
    layout = TrialFolder(Path())

    def __init__(
        self, resolved: ResolvedAgent, number: int, source: TaskSource, prompt: str | None = None
    ) -> None:
        self._resolved, self._source = resolved, source
        task, agent = source.task, resolved.agent
        self._prompt = prompt or prompt_of(resolved, task, source.machine.data)
        self.suspicion: SuspectedFault | None = None
        self.files = {str(self.layout.instruction): self._prompt.encode(errors="replace")}
        self.work = AgentWork(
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

    @blaming_plugins()
    def run(self) -> AttemptResult:
        try:
            with self._source.runner_context() as context, scratch_folder() as scratch:
                return self._run_agent(context, TrialFolder(scratch / "trial"))
        except MachineError as error:
            return self.failed(error)

    def keep(self, path: Path, content: bytes) -> None:
        self.files[str(path)] = content

    def failed(self, error: MachineError) -> AttemptResult:
        if isinstance(error, BrokenEnvironment) and error.log:
            self.keep(self.layout.logs / "environment.log", error.log.encode(errors="replace"))
        fault = Fault(kind="environment", message=str(error))
        return AttemptResult(self.work.replace(fault=fault), self.files)

    def _run_agent(self, context: RunnerContext, folder: TrialFolder) -> AttemptResult:
        resolved, task, store = self._resolved, self._source.task, context.checkout.store
        folder.tools.mkdir(parents=True)
        folder.instruction.write_bytes(self.files[str(self.layout.instruction)])
        confinement = Confinement(resolved, self._source, context, folder)
        workspace = Workspace(store, task.trees, resolved, folder.workspace)
        self.work = self.work.replace(sandbox=confinement.kind.name, removed=workspace.removed)

        @contextmanager
        def enter(readable: Sequence[Path]) -> Iterator[Shell]:
            # With no sandbox the agent runs on this machine, so its tools must not be an image's.
            tools_context = (
                context if resolved.is_sandboxed else replace(context, sandbox=confinement.kind)
            )
            tools = install_tools(tools_context, task, store.tree(workspace.start), folder)
            workspace.mark_start()
            with confinement.opened(tools, readable) as shell:
                yield shell

        agent_context = AgentContext(
            agent=resolved.agent,
            instruction=folder.instruction,
            workspace=folder.workspace,
            output=confinement.output,
            timeout=resolved.agent.timeout,
            enter=enter,
            python=confinement.python,
            in_image=bool(confinement.kind.image),
            root=context.root,
            files=dict(command_files(resolved, folder.root / "files")),
            data=context.data,
            stop=self._source.machine.stop,
            solve=workspace.solve,
        )
        result = harness_named(resolved.agent.harness).work(agent_context)
        self._record(result, confinement, redactor := confinement.redactor())
        require_space(folder.root)
        tree = blanked_submission(self._source, store, workspace.submission(), redactor)
        return self._submit(store, tree, result, redactor)

    def _record(self, result: AgentResult, confinement: Confinement, redactor: Redactor) -> None:
        """Records the agent's result, trajectory and logs, without secrets."""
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
            refused=tuple(confinement.proxy.refused),
            flags=tuple(
                f"It called {tool}, which searches from outside the sandbox." for tool in searches
            ),
        )
        agent_text = {key: getattr(self.work, key) for key in _AGENT_TEXT_FIELDS}
        self.work = self.work.replace(**redactor.data(agent_text))
        actor = Actor(
            name=agent.harness, version=result.version or "unknown", model_name=agent.model
        )
        trajectory = result.trajectory(actor, self._prompt, cost).model_dump(exclude_none=True)
        trajectory = redactor.data(trajectory, _FIXED_KEYS)
        self.keep(self.layout.trajectory, to_json(trajectory, 2).encode())
        for name, content in result.logs.items():
            self.keep(self.layout.logs / name, redactor.content(content))

    def _submit(
        self, store: Store, tree: str, result: AgentResult, redactor: Redactor
    ) -> AttemptResult:
        """Records the submission, and any fault that may have cut the attempt short."""
        edits = store.diff(base := self.work.base, tree)
        is_online = self._resolved.is_online
        evidence = AttemptEvidence(result, edits, self._prompt, store.tree(base), is_online)
        suspicion = self.suspicion = evidence.suspicion()
        is_disputed = suspicion is not None and suspicion.evidence != "certain"
        if edits or is_disputed or not suspicion:
            self.keep(self.layout.submission, store.pack_beyond([tree], [base]))
            diff = redactor.text(store.patch(base, tree))
            self.keep(self.layout.diff, diff[:_MAX_DIFF_LENGTH].encode())
        work = self.work.replace(
            fault=suspicion and fault_of(suspicion, result, self.work.complaint),
            submission=tree if edits or not suspicion else None,
        )
        disputed_tree = tree if is_disputed else None
        return AttemptResult(work, self.files, disputed_tree, evidence.has_answered())


def command_files(resolved: ResolvedAgent, folder: Path) -> Iterator[tuple[str, Path]]:
    """Yields the files that the command names. One that is missing or edited here is a copy."""
    for number, (word, (path, file)) in enumerate(resolved.named.items()):
        if file and not (
            path.is_file() and (word not in resolved.keyed or path.read_bytes() == file.content)
        ):
            (path := folder / str(number) / path.name).parent.mkdir(parents=True)
            path.write_bytes(file.content)
            path.chmod(0o755 if file.is_program else 0o644)
        yield word, path
