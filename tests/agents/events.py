"""What each harness prints for two steps with one tool call: 1,000 tokens in, 600 cached, 50 out."""


def said(key, block, usage=None, parent=None, model="big"):
    message = {"id": key, "model": model, "content": [block], "usage": usage or {}}
    return {"type": "assistant", "message": message, "parent_tool_use_id": parent}


def used(key, name="Bash"):
    return {"type": "tool_use", "id": key, "name": name, "input": {"command": "ls"}}


def returned(key):
    block = {
        "type": "tool_result",
        "tool_use_id": key,
        "content": [{"type": "text", "text": "src"}],
    }
    return {"type": "user", "message": {"role": "user", "content": [block]}}


def text(words):
    return {"type": "text", "text": words}


USAGE = {
    "input_tokens": 300,
    "cache_read_input_tokens": 600,
    "cache_creation_input_tokens": 100,
    "output_tokens": 50,
}
BY_MODEL = {
    "inputTokens": 300,
    "cacheReadInputTokens": 600,
    "cacheCreationInputTokens": 100,
    "outputTokens": 50,
}
STEPS = [
    said("m1", text("Looking.")),
    said("m1", used("t1")),
    returned("t1"),
    said("m2", text("Done.")),
]
CLAUDE = [
    {"type": "system", "subtype": "init", "claude_code_version": "2.1.0"},
    *STEPS,
    {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 0.25, "usage": USAGE, "modelUsage": {"big": BY_MODEL}},
]  # fmt: skip
CORTEX = [*STEPS, {"type": "result", "subtype": "success", "is_error": False, "usage": USAGE}]
LISTING = {"id": "i1", "type": "command_execution", "command": "ls"}
CODEX = [
    {"type": "thread.started", "thread_id": "t"},
    {"type": "error", "message": "Reconnecting... 1/5"},
    {"type": "item.completed", "item": {"id": "i0", "type": "reasoning", "text": "Look first."}},
    {"type": "item.started", "item": LISTING | {"status": "in_progress"}},
    {"type": "item.completed", "item": LISTING | {"aggregated_output": "src", "exit_code": 0}},
    {"type": "item.completed", "item": {"id": "i2", "type": "agent_message", "text": "Done."}},
    {"type": "turn.completed", "usage": {"input_tokens": 1000, "cached_input_tokens": 600, "output_tokens": 50}},
]  # fmt: skip
CALL = {"type": "tool_call", "call_id": "t1", "model_call_id": "m1"}
CURSOR = [
    {"type": "system", "subtype": "init", "model": "big"},
    {"type": "assistant", "model_call_id": "m1", "message": {"content": [text("Looking.")]}},
    CALL | {"subtype": "started", "tool_call": {"shellToolCall": {"args": {"command": "ls"}}}},
    CALL | {"subtype": "completed", "tool_call": {"shellToolCall": {"args": {"command": "ls"}, "result": {"success": {"stdout": "src"}}}}},
    {"type": "assistant", "message": {"content": [text("Done.")]}},
    {"type": "result", "is_error": False, "usage": {"inputTokens": 300, "outputTokens": 50, "cacheReadTokens": 600, "cacheWriteTokens": 100}},
]  # fmt: skip
PRINTED = {"claude-code": CLAUDE, "cortex-code": CORTEX, "codex": CODEX, "cursor": CURSOR}


def claude_fails(words):
    last = {
        "type": "result",
        "subtype": "success",
        "is_error": True,
        "result": words,
        "total_cost_usd": 0,
    }
    return [said("m9", text(words), model="<synthetic>"), last]


REFUSED = {
    "claude-code": claude_fails("Invalid API key · Please run /login"),
    "cortex-code": claude_fails("API Error: 529 Overloaded"),
    "codex": [{"type": "turn.failed", "error": {"message": "You've hit your usage limit."}}],
    "cursor": [{"type": "result", "is_error": True, "result": "Rate limit exceeded"}],
}
