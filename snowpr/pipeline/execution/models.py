"""The models that one command may ask."""

from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.config.llm import ModelRole
from snowpr.llm import Models
from snowpr.progress import Progress
from snowpr.trials.stage_agent import SandboxedStageAgent


def open_models(benchmark: Benchmark, progress: Progress) -> Models:
    """Returns a context manager. No server or agent is started until a reply is needed."""
    config, stop = benchmark.config.llm, benchmark.machine.stop
    open_agent = partial(SandboxedStageAgent.named, benchmark)
    return Models(config, benchmark.home, benchmark.data, stop, progress, open_agent)


def why_model_is_off(benchmark: Benchmark, role: ModelRole) -> str | None:
    """Returns why the config gives this role no model, or None if it gives one."""
    settings = benchmark.config.llm.of(role)
    if settings.is_on:
        return None
    if not settings.enabled:
        return "it is not `enabled`"
    if settings.model:
        return "its `model` has no `url` or `serve`"
    return "no model is configured under [llm]"
