"""SnowPR turns a team's merged PRs into a private benchmark for coding agents.

What is listed here is the public API. Every other module may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from snowpr.benchmark import Benchmark as Benchmark
    from snowpr.errors import SnowPRError as SnowPRError
    from snowpr.mining import mine as mine
    from snowpr.mining.window import Window as Window
    from snowpr.pipeline.build import build as build
    from snowpr.pipeline.build.add import add as add
    from snowpr.pipeline.build.add import add_pack as add_pack
    from snowpr.pipeline.run import run as run
    from snowpr.pipeline.run.revalidate import revalidate as revalidate
    from snowpr.pipeline.run.scoring import score as score
    from snowpr.records.change import Change as Change
    from snowpr.records.report import Comparison as Comparison
    from snowpr.records.report import Report as Report
    from snowpr.records.task import Task as Task
    from snowpr.records.trial import Grade as Grade
    from snowpr.releases.changes import diff_releases as diff_releases
    from snowpr.releases.create import create_release as create_release
    from snowpr.releases.verify import verify_release as verify_release
    from snowpr.reports import compare as compare
    from snowpr.reports import report as report
    from snowpr.review import approve as approve
    from snowpr.review import describe as describe
    from snowpr.review import label as label
    from snowpr.review import reject as reject
    from snowpr.review import resolve as resolve
    from snowpr.review import set_aside as set_aside
    from snowpr.review import set_checklist as set_checklist
    from snowpr.review import undo as undo
    from snowpr.trials.grade import grade_trial as grade_trial
    from snowpr.trials.start import start_trial as start_trial

# Loaded on first use, so that the command line starts fast.
_HOMES = {
    "Benchmark": "benchmark",
    "Change": "records.change",
    "Comparison": "records.report",
    "Grade": "records.trial",
    "Report": "records.report",
    "SnowPRError": "errors",
    "Task": "records.task",
    "Window": "mining.window",
    "add": "pipeline.build.add",
    "add_pack": "pipeline.build.add",
    "approve": "review",
    "build": "pipeline.build",
    "compare": "reports",
    "create_release": "releases.create",
    "describe": "review",
    "diff_releases": "releases.changes",
    "grade_trial": "trials.grade",
    "label": "review",
    "mine": "mining",
    "reject": "review",
    "report": "reports",
    "resolve": "review",
    "revalidate": "pipeline.run.revalidate",
    "run": "pipeline.run",
    "score": "pipeline.run.scoring",
    "set_aside": "review",
    "set_checklist": "review",
    "start_trial": "trials.start",
    "undo": "review",
    "verify_release": "releases.verify",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'snowpr' has no attribute {name!r}")
    return getattr(import_module(f"snowpr.{_HOMES[name]}"), name)
