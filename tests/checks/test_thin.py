"""Which descriptions are too thin to solve from."""

from snowpr.checks import with_description
from snowpr.checks.settings import CheckSettings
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
