import pytest

from tests.caching import makers_digest
from tests.support import write


@pytest.mark.parametrize(
    ("path", "is_kept"),
    [
        ("snowpr/runners/pytest/uv.py", False),
        ("runners/go/preset.toml", False),
        ("constraints.txt", False),
        ("snowpr/runners/__pycache__/junit.pyc", True),
        ("snowpr/reports/page.py", True),
    ],
)
def test_an_edit_to_what_fills_the_cache_starts_an_empty_one(tmp_path, path, is_kept):
    write(tmp_path, {path: "old"})
    before = makers_digest(tmp_path)
    write(tmp_path, {path: "new"})
    assert (makers_digest(tmp_path) == before) == is_kept
