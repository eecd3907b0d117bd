"""Two harnesses: a program that a preset describes, and a class."""

import re
from functools import partial

from acme_snowpr import DATA
from snowpr.agents import Traits
from snowpr.agents.command import CommandHarness
from snowpr.agents.result import AgentResult

Sed = partial(CommandHarness, "acme-sed", DATA)


class Deleter:
    """Deletes the files that its instruction tells it to."""

    def traits(self, data):
        return Traits()

    def lacks(self, agent, data):
        return None

    def work(self, context):
        paths = re.findall(r"Delete `(.+?)`", context.instruction.read_text())
        with context.enter([]) as shell:
            ended = shell.run(["rm", "-f", "--", *paths], context.timeout)
        return AgentResult(exit_code=ended.code, seconds=ended.seconds)
