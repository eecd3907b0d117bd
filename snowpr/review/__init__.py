"""What reviewers do to tasks: edit, approve, reject and undo.

Each function takes `seen`: the task's stamp or revision as the reviewer read it. If the task has
changed since, the edit raises `Conflict`. `by` says whether the reviewer is a person or a model.
"""

from snowpr.review.decisions import approve, reject, resolve, undo
from snowpr.review.edits import (
    describe,
    label,
    normalize_text,
    remove_variant,
    set_aside,
    set_checklist,
    take_back,
)

__all__ = [
    "approve",
    "describe",
    "label",
    "normalize_text",
    "reject",
    "remove_variant",
    "resolve",
    "set_aside",
    "set_checklist",
    "take_back",
    "undo",
]
