"""The agents that need no model. They show that a benchmark can be passed, and not for free."""

from snowpr.agents import AgentContext, Traits
from snowpr.agents.result import AgentResult
from snowpr.config.agents import Agent
from snowpr.records.work import Tokens
from snowpr.storage.data import DataFiles


class Noop:
    def traits(self, data: DataFiles) -> Traits:
        return Traits()

    def lacks(self, agent: Agent, data: DataFiles) -> str | None:
        return None

    def work(self, context: AgentContext) -> AgentResult:
        return AgentResult(tokens={"": Tokens()}, reported_usd=0, exit_code=0)


class Reference(Noop):
    def work(self, context: AgentContext) -> AgentResult:
        context.solve()
        return super().work(context)
