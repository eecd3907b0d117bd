"""Which descriptions are too thin to solve from."""

import pytest

from snowpr.checks import with_description
from snowpr.checks.settings import CheckSettings
from snowpr.records.demands import Demands
from snowpr.records.review import Description, Variant
from snowpr.storage.data import DataFiles
from tests.records.test_task import TASK, checked

SETTINGS = CheckSettings.load(DataFiles())
TITLE = "# WEB-301 refund display\n"
FULL = (
    f"{TITLE}\nAn invoice shows a refund with a minus sign, which accountants overlook. "
    "Put negative amounts in parentheses, with the currency symbol inside.\n"
)


def described(text, task=TASK):
    return with_description(checked(task), Description(text=text), SETTINGS)


def test_a_task_is_thin_by_the_description_that_it_has_now():
    brief = {"brief": Variant(description=Description(text=TITLE))}
    task = described(FULL, TASK.replace(variants=brief))
    assert [version.is_thin for version in task.all_variants] == [False, True]
    assert with_description(task, Description(text=TITLE), SETTINGS).is_thin


BOILERPLATE = (
    f"{TITLE}\nThis pull request makes some minor changes and fixes the issue in the linked ticket. "
    "I have read the contributing guidelines, performed a self-review and followed the code style. "
    "All existing unit tests pass locally. Please review before the next release, thanks!\n"
)
EXAMPLE = (
    f'{TITLE}\n## Example\n\nThis should pass:\n\n```python\nassert money(-150) == "($1.50)"\n```\n'
)


@pytest.mark.parametrize(
    ("text", "demands", "is_thin"),
    [
        (BOILERPLATE, Demands(), True),
        (EXAMPLE, Demands(tests=2), False),
        (EXAMPLE, Demands(tests=12), True),
        (EXAMPLE, Demands(expected=("1.50 CR (EUR)",)), True),
        (f"{TITLE}\n```\n{FULL}```\n", Demands(), True),
    ],
    ids=["boilerplate", "example", "one of many tests", "another format", "no result"],
)
def test_what_counts_is_what_it_says_of_the_behaviour(text, demands, is_thin):
    task = checked(TASK)
    task = task.replace(checked=task.checked.replace(demands=demands))
    assert with_description(task, Description(text=text), SETTINGS).is_thin == is_thin
