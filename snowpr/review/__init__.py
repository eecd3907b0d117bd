"""What reviewers do to tasks.

With `seen`, which is a task's stamp or its revision, an edit raises `Conflict` if that has changed.
"""

from snowpr.review.decisions import approve, reject, resolve, undo
from snowpr.review.edits import (
    describe,
    label,
    remove_variant,
    set_aside,
    set_checklist,
    take_back,
    tidy,
)

__all__ = [
    "approve",
    "describe",
    "label",
    "reject",
    "remove_variant",
    "resolve",
    "set_aside",
    "set_checklist",
    "take_back",
    "tidy",
    "undo",
]
