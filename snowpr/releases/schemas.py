"""The JSON Schemas of a release's files. `make schemas` writes them to releases/."""

import json
import sys
from pathlib import Path

from snowpr.benchmark.frozen import ReleaseSettings
from snowpr.records.base import Record
from snowpr.records.release import Manifest
from snowpr.records.task import Task


def schemas() -> dict[str, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    records: dict[str, type[Record]] = {
        "manifest": Manifest,
        "task": Task,
        "settings": ReleaseSettings,
    }
    return {
        f"{name}.schema.json": json.dumps(dialect | record.model_json_schema(), indent=1) + "\n"
        for name, record in records.items()
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(sys.argv[1], name).write_text(text)
