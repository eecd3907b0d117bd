"""A submission's file gives way to a hidden helper, and nothing but references to it changes."""

import pytest

from tests.grading.trees import Split

CASE = "def test_it(): pass\n"
USES = "def show(report=None): return {'report': report}\n"


def graded(tmp_path, hidden, files, start=None):
    change = dict.fromkeys(hidden, "") | {"tests/test_it.py": CASE}
    split = Split(tmp_path, "pytest", {"shop/__init__.py": "", **(start or {})}, change)
    return {path: text.decode() for path, text in split.files(split.graded(files).oid).items()}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("import os, report", "import os, report_own as report"),
        ("import report as r", "import report_own as r"),
        ("import report.html", "import report_own.html, report_own as report"),
        ("from report import report", "from report_own import report"),
        ("from os import report; from . import report", "from os import report; from . import report"),
    ],
)  # fmt: skip
def test_a_module_that_a_helper_would_hide(tmp_path, written, expected):
    files = graded(
        tmp_path, ["tests/report.py"], {"report.py": "", "shop/a.py": f"{written}\n{USES}"}
    )
    assert (files["shop/a.py"], "report_own.py" in files) == (f"{expected}\n{USES}", True)


def test_a_helper_in_a_package_hides_nothing(tmp_path):
    own = {"report.py": "", "shop/a.py": "import report\n"}
    assert graded(tmp_path, ["tests/report.py", "tests/__init__.py"], own).items() >= own.items()


def test_a_file_at_the_path_of_a_hidden_one(tmp_path):
    code = (
        "from . import (\n a, {})\nfrom .{} import b\nimport shop.{}\nx = {{'ab_test': ab_test}}\n"
    )
    own = {"shop/ab_test.py": "b = 1", "shop/__init__.py": code.format(*["ab_test"] * 3)}
    files = graded(tmp_path, ["shop/ab_test.py"], own)
    assert (files["shop/ab_test.py"], files["shop/ab_test_own.py"]) == ("", "b = 1")
    assert files["shop/__init__.py"] == code.format("ab_test_own as ab_test", *["ab_test_own"] * 2)
