"""The kind `answer`: an authored task whose submission is a document.

Its cases come from the runner `answer`, which tests the document's length and its citations.
"""

from collections.abc import Sequence

from snowpr.kinds.authored import AuthoredKind
from snowpr.records.task import Task
from snowpr.runners.answer.validation import MOST_NUMBERS
from snowpr.storage.data import DataFiles
from snowpr.workspaces.instruction import ANSWER_TEMPLATE


class AnswerKind(AuthoredKind):
    name = "answer"
    runs_submission = False

    def instruction(
        self, task: Task, data: DataFiles, preamble: str = "", skills: Sequence[str] = ()
    ) -> str:
        assert task.suite
        return data.render(
            ANSWER_TEMPLATE,
            description=task.description.text,
            preamble=preamble,
            skills=skills,
            most_numbers=MOST_NUMBERS,
            **task.suite.environment.settings,
        )
