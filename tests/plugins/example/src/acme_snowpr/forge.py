"""A forge whose merges say "Land CL 7: Title", and whose PRs come from an exported JSON file."""

import json
from datetime import datetime

from snowpr.errors import InputError
from snowpr.forges import MessageForm, PullPage
from snowpr.records.change import Issue
from snowpr.records.pull import Pull

PAGE_SIZE = 50


class AcmeForge:
    name = "acme"
    title = "Acme"

    def message_forms(self, data):
        pattern = r"Land CL (?P<pr>\d{1,9}): (?P<title>[^\n]*)(?P<text>(?s:.*))"
        return [MessageForm(forge=self.name, pattern=pattern)]

    def connect(self, context):
        path = context.root / context.settings.options.get("export", "")
        if not path.is_file():
            remedy = f"Name it as `options.export` under {context.table}."
            raise InputError("Acme needs an exported file.", remedy)
        return ExportedFile(path)


class ExportedFile:
    def __init__(self, path):
        self.source = str(path)
        rows = sorted(json.loads(path.read_text()), key=lambda row: row["updated"], reverse=True)
        self.rows = {row["id"]: row for row in rows}

    def page(self, number):
        rows = list(self.rows.values())[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
        return PullPage(
            merged=[
                Pull(number=row["id"], commit=row["commit"], title=row["title"], text=row["text"])
                for row in rows
            ],
            updated=[datetime.fromisoformat(row["updated"]) for row in rows],
            is_last=len(rows) < PAGE_SIZE,
        )

    def commit_subjects(self, pull):
        return self.rows[pull.number].get("subjects", [])

    def issues(self, pull):
        return [Issue(**issue) for issue in self.rows[pull.number].get("issues", [])]
