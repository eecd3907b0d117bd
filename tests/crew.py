"""Agents for the tests: shell scripts, and stand-ins for programs that cannot be had here."""

import json
import re
import sys
import textwrap
from pathlib import Path

import tomlkit

from snowpr import Benchmark, run
from snowpr.benchmark.source import find_source
from snowpr.benchmark.trials import StoredTrial
from snowpr.storage import TrialFolder
from snowpr.trials.attempt import attempt
from snowpr.trials.resolved_agent import resolve_agent
from tests.sandbox.kinds import kind_named

SOLVE = "sed -i 's|return n$|return n // 2|' src/shop/price.py"
PYTHON = str(Path(sys.executable).resolve())


def sh(script, **more):
    return {"command": ["sh", "-c", textwrap.dedent(script), "sh", "{usage}"], **more}


def as_instructed(instruction):
    """A script that runs the tests and the checks by the instruction's own words."""
    named = re.findall(r"(?m)^(?:Run the tests with|-) `(.*?)` in (?:`(.*?)`)?", instruction)
    assert named and "`. ../tools/activate`" in instruction
    steps = (f"(cd ./{folder} && {command})" for command, folder in named)
    return " && ".join([". ../tools/activate", *steps])


def costing(dollars, script="true"):
    return sh(f"""{script}; echo '{{"cost_usd": {dollars}}}' >"$1" """)


def define(folder, more="", **agents):
    kind_named("bubblewrap")
    (folder / "snowpr.toml").write_text(f"{more}\n{tomlkit.dumps({'agents': agents})}")


def ran(folder, *agents, trials=1, **options):
    return run(Benchmark.open(folder), agents, trials=trials, **options)


def kept(result):
    return StoredTrial.read(TrialFolder(Path(result.folder)))


def tried(folder, agent, more="", task="shop-1"):
    """One attempt, which is not graded."""
    define(folder, more, one=agent)
    benchmark = Benchmark.open(folder)
    return attempt(
        resolve_agent(benchmark, "one", None, True), 1, find_source(benchmark, task, None)
    )


def printed(made):
    return (made.files["logs/stdout.log"] + made.files["logs/stderr.log"]).decode()


def stand_in(path, events, then=SOLVE):
    """Prints its arguments and its input to stderr, and these events to stdout."""
    lines = "".join(json.dumps(one) + "\n" for one in events)
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        f"#!/bin/sh\nprintf '<%s>' \"$@\" >&2; cat >&2\ncat <<'END'\n{lines}END\n{then}\n"
    )
    path.chmod(0o755)
    return str(path)
