"""The built-in harness. Its model is asked from outside, so no key enters the sandbox."""

import re
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module, metadata
from pathlib import Path
from threading import Event

from snowpr.agents import Post, Traits
from snowpr.agents.account import Account
from snowpr.agents.builtin.bench import Bench, open_bench
from snowpr.agents.builtin.loop import Loop
from snowpr.agents.builtin.operations import OPERATIONS, as_function
from snowpr.config.agents import Agent
from snowpr.errors import InputError, NoAnswer, Stopped
from snowpr.home.data import Data
from snowpr.home.files import decode
from snowpr.llm.client import Client, Refused
from snowpr.llm.messages import Message

_PROMPT = "harnesses/builtin.md.j2"
_NOTES = ("AGENTS.md", "CLAUDE.md")
_SKILLS = (".agents/skills", ".claude/skills")
_LONGEST_NOTES = 32_000
_DESCRIPTION = re.compile(r"^description:[ >|+-]*(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


class Builtin:
    def traits(self, data: Data) -> Traits:
        return Traits(
            keys=("mode", "steps", "tokens", "llm"),
            skills=_SKILLS[0],
            bills=False,
            prompt=data.text(_PROMPT),
        )

    def lacks(self, agent: Agent, data: Data) -> str | None:
        if not (agent.llm.url or agent.llm.serve):
            return "an `llm.url`, or a `url` under [llm]"
        return None if agent.model else "a `model`"

    def work(self, post: Post) -> Account:
        # It takes a second, which is not the agent's.
        import_module("openai")
        settings, messages = post.agent.llm, _opening(post)
        account = Account(turns=[], version=metadata.version("snowpr"))
        with (
            open_bench(post) as bench,
            closing(Client(settings, lambda: str(settings.url), _Alarm(post, bench))) as client,
        ):
            loop = Loop(post.agent, client, bench, messages, account)
            try:
                account.ending = loop.run()
            except (NoAnswer, InputError) as error:
                account.ending, account.complaint = "crashed", str(error)
                # After a good start, a request is refused for what the model wrote into it.
                account.is_outage = not (isinstance(error, Refused) and account.turns)
            except Stopped:
                if post.stop.is_set():
                    raise
                account.ending, account.is_outage = "timeout", loop.is_stalled
                account.complaint = "Its server stopped answering." * loop.is_stalled
            account.seconds = post.timeout - bench.seconds_left
        account.count_turns()
        account.logs = {"system.md": messages[0].text.encode(errors="replace")}
        return account


class _Alarm(Event):
    """Ends the wait for a model when the time is up, as Ctrl-C does."""

    def __init__(self, post: Post, bench: Bench) -> None:
        self._post, self._bench = post, bench

    def is_set(self) -> bool:
        return self._post.stop.is_set() or self._bench.seconds_left <= 0


def _opening(post: Post) -> list[Message]:
    top = post.workspace
    notes = [(name, text) for name in _NOTES if (text := _text(top, top / name))]
    system = post.data.render(
        _PROMPT,
        mode=post.agent.mode,
        steps=post.agent.steps,
        operations=list(map(as_function, OPERATIONS)),
        notes={text: (name, text) for name, text in reversed(notes)}.values(),
        skills=list(_skills(top)),
    )
    task = post.instruction.read_text(encoding="utf-8")
    return [Message(role="system", text=system), Message(role="user", text=task)]


def _skills(top: Path) -> Iterator[tuple[Path, str]]:
    for path in (one for folder in _SKILLS for one in sorted(top.glob(f"{folder}/*/SKILL.md"))):
        about = _DESCRIPTION.search(_text(top, path))
        yield path.relative_to(top), " ".join(about[1].split()) if about else ""


def _text(top: Path, path: Path) -> str:
    """This is outside the sandbox, where a link in the repository could lead anywhere."""
    is_plain = path.is_file() and path.resolve().is_relative_to(top)
    return decode(path.read_bytes())[:_LONGEST_NOTES].strip() if is_plain else ""
