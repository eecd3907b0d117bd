"""The built-in harness: a model with tools, or with a Python REPL."""

import re
from collections.abc import Iterator
from pathlib import Path

from snowpr.agents import AgentContext, Traits
from snowpr.agents.builtin.kernel_client import open_kernel
from snowpr.agents.builtin.loop import Loop
from snowpr.agents.builtin.operations import OPERATIONS, as_function
from snowpr.agents.calling import calling, lacks_model, new_result
from snowpr.agents.result import AgentResult
from snowpr.config.agents import Agent
from snowpr.llm.messages import Message
from snowpr.storage.data import DataFiles
from snowpr.storage.files import decode

_PROMPT = "harnesses/builtin.md.j2"
_NOTES = ("AGENTS.md", "CLAUDE.md")
_SKILLS = (".agents/skills", ".claude/skills")
_MAX_NOTES_LENGTH = 32_000
_DESCRIPTION = re.compile(r"^description:[ >|+-]*(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


class Builtin:
    def traits(self, data: DataFiles) -> Traits:
        return Traits(
            keys=("mode", "steps", "tokens", "llm"),
            skills=_SKILLS[0],
            bills=False,
            prompt=data.text(_PROMPT),
        )

    def lacks(self, agent: Agent, data: DataFiles) -> str | None:
        return lacks_model(agent)

    def work(self, context: AgentContext) -> AgentResult:
        result, messages = new_result(), _first_messages(context)
        with (
            open_kernel(context) as kernel,
            calling(context, result, lambda: kernel.seconds_left) as caller,
        ):
            result.ending = Loop(caller, kernel, messages).run()
        result.logs = {"system.md": messages[0].text.encode(errors="replace")}
        return result


def _first_messages(context: AgentContext) -> list[Message]:
    top = context.workspace
    notes = [(name, text) for name in _NOTES if (text := _text(top, top / name))]
    system = context.data.render(
        _PROMPT,
        mode=context.agent.mode,
        steps=context.agent.steps,
        operations=list(map(as_function, OPERATIONS)),
        notes={text: (name, text) for name, text in reversed(notes)}.values(),
        skills=list(_skills(top)),
    )
    task = context.instruction.read_text(encoding="utf-8")
    return [Message(role="system", text=system), Message(role="user", text=task)]


def _skills(top: Path) -> Iterator[tuple[Path, str]]:
    for path in (skill for folder in _SKILLS for skill in sorted(top.glob(f"{folder}/*/SKILL.md"))):
        description = _DESCRIPTION.search(_text(top, path))
        yield path.relative_to(top), " ".join(description[1].split()) if description else ""


def _text(top: Path, path: Path) -> str:
    """Reads a file of the workspace. This is outside the sandbox, so no link may lead out of it."""
    is_plain = path.is_file() and path.resolve().is_relative_to(top)
    text = decode(path.read_bytes()).strip() if is_plain else ""
    is_long = len(text) > _MAX_NOTES_LENGTH
    return f"{text[:_MAX_NOTES_LENGTH]}\n[The rest is left out.]" if is_long else text
