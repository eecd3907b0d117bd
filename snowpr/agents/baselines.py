"""The agents that need no model. They show that a benchmark can be passed, and not for free."""

from snowpr.agents import Post, Traits
from snowpr.agents.account import Account
from snowpr.config.agents import Agent
from snowpr.home.data import Data
from snowpr.records.work import Tokens


class Noop:
    def traits(self, data: Data) -> Traits:
        return Traits()

    def lacks(self, agent: Agent, data: Data) -> str | None:
        return None

    def work(self, post: Post) -> Account:
        return Account(tokens={"": Tokens()}, reported_usd=0, exit_code=0)


class Reference(Noop):
    def work(self, post: Post) -> Account:
        post.solve()
        return super().work(post)
