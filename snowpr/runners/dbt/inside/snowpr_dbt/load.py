"""Makes the source tables."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path

import duckdb

from .tables import FINGERPRINTS, fingerprints


def main(path: str) -> None:
    request = json.loads(Path(path).read_text(encoding="utf-8"))
    _fill(first := Path(request["file"]), request["load"])
    if request["later"]:
        (later := first.parent.with_name("later") / first.name).parent.mkdir()
        shutil.copyfile(first, later)
        _fill(later, request["later"])


def _fill(file: Path, script: str) -> None:
    try:
        with duckdb.connect(str(file)) as connection:
            if script.strip():
                connection.execute(script)
            file.with_name(FINGERPRINTS).write_text(json.dumps(fingerprints(connection)))
    except duckdb.Error as error:
        sys.exit(str(error))
