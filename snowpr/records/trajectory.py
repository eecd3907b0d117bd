"""The part of ATIF 1.8, Harbor's format for trajectories, that SnowPR reads and writes."""

from typing import Any, Literal

from pydantic import ConfigDict

from snowpr.records.base import Record


class _Part(Record):
    # Other writers use more of the format.
    model_config = ConfigDict(extra="ignore")


class ToolCall(_Part):
    tool_call_id: str
    function_name: str
    arguments: dict[str, Any]


class ToolResult(_Part):
    source_call_id: str | None = None
    content: str | list[dict[str, Any]] | None = None


class Observation(_Part):
    results: list[ToolResult]


class Metrics(_Part):
    prompt_tokens: int | None = None
    """With the cached ones."""
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None


class Step(_Part):
    step_id: int
    source: Literal["system", "user", "agent"]
    message: str | list[dict[str, Any]]
    model_name: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    extra: dict[str, Any] | None = None


class Totals(_Part):
    total_prompt_tokens: int | None = None
    total_cached_tokens: int | None = None
    total_completion_tokens: int | None = None
    total_cost_usd: float | None = None
    total_steps: int | None = None


class Actor(_Part):
    name: str
    version: str
    model_name: str | None = None


class Trajectory(_Part):
    schema_version: str = "ATIF-v1.8"
    agent: Actor
    steps: list[Step]
    final_metrics: Totals | None = None
    subagent_trajectories: list["Trajectory"] | None = None
