"""The part of ATIF 1.8, Harbor's format for trajectories, that SnowPR reads and writes."""

from typing import Any, Literal

from pydantic import ConfigDict

from snowpr.records.base import Record


class _AtifRecord(Record):
    # Other writers use more of the format.
    model_config = ConfigDict(extra="ignore")


class ToolCall(_AtifRecord):
    tool_call_id: str
    function_name: str
    arguments: dict[str, Any]


class ToolResult(_AtifRecord):
    source_call_id: str | None = None
    content: str | list[dict[str, Any]] | None = None


class Observation(_AtifRecord):
    results: list[ToolResult]


class Metrics(_AtifRecord):
    prompt_tokens: int | None = None
    """With the cached ones."""
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None


class Step(_AtifRecord):
    step_id: int
    source: Literal["system", "user", "agent"]
    message: str | list[dict[str, Any]]
    model_name: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    extra: dict[str, Any] | None = None


class Totals(_AtifRecord):
    total_prompt_tokens: int | None = None
    total_cached_tokens: int | None = None
    total_completion_tokens: int | None = None
    total_cost_usd: float | None = None
    total_steps: int | None = None


class Actor(_AtifRecord):
    name: str
    version: str
    model_name: str | None = None


class Trajectory(_AtifRecord):
    schema_version: str = "ATIF-v1.8"
    agent: Actor
    steps: list[Step]
    final_metrics: Totals | None = None
    subagent_trajectories: list["Trajectory"] | None = None
