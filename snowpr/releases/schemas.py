"""The JSON Schemas of a release's files. `make schemas` writes them to releases/."""

import json
import sys
from pathlib import Path

from snowpr.benchmark.frozen import Settings
from snowpr.records.release import Manifest
from snowpr.records.task import Task


def schemas() -> dict[str, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{kind.__name__.lower()}.schema.json": json.dumps(
            dialect | kind.model_json_schema(), indent=1
        )
        + "\n"
        for kind in (Manifest, Task, Settings)
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(sys.argv[1], name).write_text(text)
