import pytest


@pytest.fixture
def repo(repo):
    repo.commit("start", {"src/a.py": "A = 0\n", "tests/test_a.py": "def test_a(): pass\n"})
    return repo
