"""Runs a configured agent on one request of a model stage, in its sandbox and with no task."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from snowpr.agents import AgentContext
from snowpr.agents.events import opened
from snowpr.agents.registry import harness_named
from snowpr.agents.result import AgentResult
from snowpr.benchmark import Benchmark
from snowpr.config.llm import Endpoint
from snowpr.errors import InputError
from snowpr.llm.agent_client import ANSWER_FILE, AgentReply
from snowpr.llm.client import read_key
from snowpr.plugins import blaming_plugins
from snowpr.records.base import digest
from snowpr.records.opinion import Usage
from snowpr.records.work import Tokens
from snowpr.redaction import Redactor
from snowpr.storage import TrialFolder
from snowpr.storage.files import decode
from snowpr.storage.scratch import scratch_folder
from snowpr.trials.attempt import command_files
from snowpr.trials.confinement import AgentSandbox
from snowpr.trials.resolved_agent import ResolvedAgent, resolve_agent
from snowpr.words import listed

_REQUEST_FILE = "request.md"
# Linux takes 128 KiB in one argument, and some programs are given their instruction as one.
_MAX_INSTRUCTION_BYTES = 120_000
_READ_THE_FILE = f"Read all of `{_REQUEST_FILE}` in your working folder, and do as it says.\n"
# The solvers have no tools. This tells them what to read, and where their answer goes.
_FOR_SOLVERS = f'answer = "{ANSWER_FILE}"\nshared = ["/{_REQUEST_FILE}"]\n'
_MAX_ANSWER_BYTES = 1_000_000
_LOGGED_BYTES = 2000
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SandboxedStageAgent:
    """A `StageAgent`. It can write only to a temporary folder, of which only its answer is kept."""

    benchmark: Benchmark
    resolved: ResolvedAgent
    url_of: Callable[[Endpoint], str]

    @classmethod
    def named(
        cls, benchmark: Benchmark, name: str, url_of: Callable[[Endpoint], str]
    ) -> "SandboxedStageAgent":
        return cls(benchmark, resolve_agent(benchmark, name, None, True), url_of)

    @property
    def label(self) -> str:
        name, model = self.resolved.name, self.resolved.agent.model
        return f"{model} via {name}" if model else name

    @property
    def definition(self) -> str:
        # Not its program's version: those update themselves, and each answer would be due again.
        return digest(self.resolved.family, self.resolved.agent.llm.url)

    @blaming_plugins()
    def answer(self, instruction: str, trees: Mapping[str, str]) -> AgentReply:
        resolved, machine = self._ready(), self.benchmark.machine
        with scratch_folder() as scratch:
            folder = TrialFolder(scratch / "trial")
            self._prepare(folder, instruction, trees)
            sandbox = AgentSandbox(resolved, machine, folder)
            context = AgentContext(
                agent=resolved.agent,
                instruction=folder.instruction,
                workspace=folder.workspace,
                output=sandbox.output,
                timeout=resolved.agent.timeout,
                enter=sandbox.opened_without_task,
                python=sandbox.python,
                in_image=bool(sandbox.kind.image),
                root=machine.root,
                files=dict(command_files(resolved, folder.root / "files")),
                data=machine.data,
                stop=machine.stop,
                solve=lambda: None,
            )
            result = harness_named(resolved.agent.harness).work(context)
            with opened(folder.workspace / ANSWER_FILE) as file:
                text = decode(file.read(_MAX_ANSWER_BYTES)).strip() or _final_message(result)
            redactor = sandbox.redactor()
        if failure := _failure(result, sandbox.proxy.refused):
            printed = redactor.content(result.logs.get("stderr.log", b""))[-_LOGGED_BYTES:]
            _log.info("The agent %s failed. It printed: %s", resolved.name, decode(printed))
        # A word that the request has too, such as `none`, is part of the answer and no secret.
        secrets = (s for s in redactor.secrets if not (s.is_plain and s.value in instruction))
        return AgentReply(
            text=Redactor(secrets).text(text),
            usage=self._usage(result),
            failure=redactor.text(failure),
            is_too_long=result.ending == "context",
        )

    def _ready(self) -> ResolvedAgent:
        """Returns the agent with the address of its model's server, or raises if it cannot run."""
        resolved, llm = self.resolved, self.resolved.agent.llm
        if self.benchmark.machine.sandbox.name == "none":
            raise InputError(
                f"The agent {resolved.name} under [llm] needs a sandbox, and there is none.",
                "Install bubblewrap and allow it user namespaces, or set `kind` under [sandbox].",
            )
        read_key(llm.key_variable)
        if not llm.serve:
            return resolved
        agent = resolved.agent.replace(llm=llm.replace(url=self.url_of(llm)))
        return replace(resolved, agent=agent)

    def _prepare(self, folder: TrialFolder, instruction: str, trees: Mapping[str, str]) -> None:
        workspace, preamble = folder.workspace, self.resolved.agent.preamble.strip()
        workspace.mkdir(parents=True)
        folder.tools.mkdir()
        for path, file in self.resolved.context.items():
            (workspace / path).parent.mkdir(parents=True, exist_ok=True)
            (workspace / path).write_bytes(file.content)
            (workspace / path).chmod(0o755 if file.is_program else 0o644)
        for name, tree in trees.items():
            self._copy_tree(tree, workspace / name)
        (workspace / "records.toml").write_text(_FOR_SOLVERS)
        content = f"{preamble}\n\n{instruction}\n".lstrip().encode(errors="replace")
        if len(content) > _MAX_INSTRUCTION_BYTES:
            (workspace / _REQUEST_FILE).write_bytes(content)
            content = _READ_THE_FILE.encode()
        folder.instruction.write_bytes(content)

    def _copy_tree(self, tree: str, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        with self.benchmark.store.index() as git:
            git.with_variables(GIT_WORK_TREE=folder)("read-tree", "--reset", "-u", tree)

    def _usage(self, result: AgentResult) -> Usage:
        total = result.total or Tokens()
        return Usage(
            requests=1,
            input_tokens=total.input,
            cached_tokens=total.cached,
            output_tokens=total.output,
            usd=result.cost(self.resolved.prices, self.resolved.agent.model).usd,
        )


def _final_message(result: AgentResult) -> str:
    turns = [turn for turn in result.turns or () if not turn.subagent]
    return turns[-1].text.strip() if turns else ""


def _failure(result: AgentResult, refused: Iterable[str]) -> str:
    """Returns why the agent did not finish, or nothing if it did."""
    if result.ending == "finished" and not result.is_outage:
        return ""
    cause = (result.complaint or f"It reached the {result.ending} limit").rstrip(".")
    hosts = f" Its `hosts` did not let it reach {listed(names)}." if (names := [*refused]) else ""
    return f"{cause}.{hosts}"
