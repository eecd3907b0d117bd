import hashlib
import sqlite3
from pathlib import Path

import pytest
import run

HERE = Path(__file__).parent


def digest(rows):
    lines = sorted(repr(sorted((x, whole(y)) for x, y in row.items())) for row in rows)
    return hashlib.sha256(repr(lines).encode()).hexdigest()[:12]


def whole(value):
    return int(value) if isinstance(value, float) and value.is_integer() else value


@pytest.fixture(scope="session")
def found(truth):
    """The pipelines that were broken and now run, and the sound ones that now differ."""
    tables, sound, items = run.load(HERE / "data"), truth["sound"], []
    for name in (*(one.partition("/")[0] for one in truth["items"]), *sound):
        try:
            rows = run.report(tables, HERE.parent / f"pipelines/{name}.sql")
        except (sqlite3.Error, OSError, ValueError):
            items += [(name, 0)] if name in sound else []
            continue
        if digest(rows) != sound.get(name):
            items.append((f"{name}/{digest(rows)}", len(rows)))
    return items


@pytest.fixture(scope="session")
def total(found):
    return sum(figure for _, figure in found)
