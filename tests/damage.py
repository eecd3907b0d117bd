"""Seeded damage to what programs write. SEEDS=N tries more than CI does."""

import json
import os
from contextlib import suppress
from random import Random

ODD = [
    None,
    True,
    -1,
    1e308,
    10**400,
    "",
    "\ud800",
    "\0",
    "[",
    "file://[",
    [],
    [[]],
    [None],
    {},
    {"": {}},
]


def seeds(usual):
    return map(Random, range(int(os.environ.get("SEEDS", usual))))


def damaged(content, random):
    """In its bytes, or in one value of a line of JSON."""
    lines = content.splitlines(keepends=True)
    place, at = random.randrange(len(lines)), random.randrange(len(content))
    if random.random() < 0.6:
        with suppress(ValueError):
            lines[place] = json.dumps(_retyped(json.loads(lines[place]), random)).encode() + b"\n"
            return b"".join(lines)
    noise = [
        b"",
        random.randbytes(3),
        b"[" * 5000,
        b'{"a":' * 5000,
        b"\n",
        b"9" * 5000,
        lines[place],
    ]
    return (
        content[:at] + random.choice(noise) + content[at + random.choice([0, 1, 9, len(content)]) :]
    )


def _retyped(value, random):
    if not (value and isinstance(value, dict | list)) or random.random() < 0.1:
        return random.choice(ODD)
    key = random.choice([*value] if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.15:
        del value[key]
    else:
        value[key] = _retyped(value[key], random)
    return value
