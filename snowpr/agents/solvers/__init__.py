"""Two solvers with no tools. They differ only in how much they show their model at once."""

import time
from collections.abc import Sequence

from snowpr.agents import AgentContext, Traits
from snowpr.agents.calling import Caller, calling, lacks_model, new_result
from snowpr.agents.result import AgentResult
from snowpr.agents.solvers.answer import MergedAnswer, last_object
from snowpr.agents.solvers.material import Group, Material, as_text
from snowpr.config.agents import Agent
from snowpr.errors import InputError
from snowpr.llm.client import ContextOverflow
from snowpr.llm.messages import BYTES_PER_TOKEN, Message, size, size_of_messages
from snowpr.records.work import Ending
from snowpr.storage.data import DataFiles

_PROMPT = "harnesses/solver.md.j2"
# No tokenizer gets more into a token, so a longer request is not even sent.
_MAX_BYTES_A_TOKEN = 8
_MAX_TRIES = 2


class Direct:
    """Shows the model everything in one prompt."""

    def traits(self, data: DataFiles) -> Traits:
        return Traits(keys=("steps", "tokens", "llm"), bills=False, prompt=data.text(_PROMPT))

    def lacks(self, agent: Agent, data: DataFiles) -> str | None:
        return lacks_model(agent)

    def work(self, context: AgentContext) -> AgentResult:
        result, deadline = new_result(), time.monotonic() + context.timeout
        try:
            material = Material.read(context.workspace)
        except InputError as error:
            result.ending, result.complaint = "crashed", error.message
            return result
        answer = MergedAnswer(context.workspace, material.answer)
        with calling(context, result, lambda: deadline - time.monotonic()) as caller:
            try:
                self._solve(_Session(context, caller, material, answer), material.groups)
            except _LimitReached as limit:
                result.ending, result.complaint = limit.ending, str(limit)
        result.warning = answer.write()
        return result

    def _solve(self, session: "_Session", groups: Sequence[Group]) -> None:
        if not session.answer(groups):
            raise _LimitReached("crashed", "Its reply has no JSON object.")


class Bounded(Direct):
    """Shows as many records as fit at a time. A chunk that proves too large halves the next."""

    def _solve(self, session: "_Session", groups: Sequence[Group]) -> None:
        room, done, unanswered = session.room, 0, 0
        while True:
            chunk = _chunk(groups, done, room)
            try:
                unanswered += not session.answer(chunk)
            except _LimitReached as limit:
                if limit.ending not in ("context", "reply") or not chunk[1:]:
                    raise
                room = sum(group.size for group in chunk) // 2
                continue
            if (done := done + len(chunk)) == len(groups):
                break
        if unanswered:
            raise _LimitReached(
                "crashed", f"Chunks for which its reply has no JSON object: {unanswered}."
            )


def _chunk(groups: Sequence[Group], start: int, room: int) -> Sequence[Group]:
    end = start
    while end < len(groups) and ((room := room - groups[end].size) >= 0 or end == start):
        end += 1
    return groups[start:end]


class _LimitReached(Exception):
    def __init__(self, ending: Ending, complaint: str = "") -> None:
        super().__init__(complaint)
        self.ending = ending


class _Session:
    """One solver's requests to its model."""

    def __init__(
        self, context: AgentContext, caller: Caller, material: Material, answer: MergedAnswer
    ) -> None:
        self._caller, self._material, self._answer = caller, material, answer
        system = context.data.render(_PROMPT, answer=material.answer)
        self._system = Message(role="system", text=system)
        self._task = context.instruction.read_text(encoding="utf-8") + material.shared

    @property
    def room(self) -> int:
        """How many bytes of a prompt are left for records."""
        fixed = size(self._system.text + self._task + "".join(self._material.heads.values()))
        return self._caller.room * BYTES_PER_TOKEN - fixed

    def answer(self, groups: Sequence[Group]) -> bool:
        """Asks the model about these records, and returns whether it gave an answer."""
        text = self._task + as_text(groups, self._material.heads)
        for _ in range(_MAX_TRIES):
            reply = self._ask([self._system, Message(role="user", text=text)])
            if (part := last_object(reply)) is not None:
                self._answer.add(part)
                return True
        return False

    def _ask(self, messages: Sequence[Message]) -> str:
        caller, length = self._caller, size_of_messages(messages)
        if caller.is_spent or (caller.result.steps or 0) >= caller.agent.steps:
            raise _LimitReached("tokens" if caller.is_spent else "steps")
        too_long = (
            f"A prompt of {length:,} bytes does not fit the {caller.room:,} tokens left for it."
        )
        if length > caller.room * _MAX_BYTES_A_TOKEN:
            raise _LimitReached("context", too_long)
        try:
            reply, _ = caller.ask(messages, {})
        except ContextOverflow as error:
            raise _LimitReached("context", too_long) from error
        # A server may have more room than the agent's `llm.context`, or cut a prompt in silence.
        if reply.usage.input_tokens > caller.room and not reply.usage.estimated:
            raise _LimitReached("context", too_long)
        if reply.is_cut_off:
            raise _LimitReached("reply", "Its reply was cut off at `llm.max_tokens`.")
        return reply.text
