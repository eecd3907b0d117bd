"""The conformance suite, for each forge that SnowPR brings."""

import pytest

from snowpr.config import ForgeSettings
from snowpr.forges import ForgeContext
from snowpr.forges.registry import FORGES
from tests.forges.conformance import (
    COMMIT,
    ISSUE,
    NUMBER,
    SUBJECTS,
    TITLE,
    TOKEN,
    Conformance,
    Sample,
)
from tests.forges.server import FakeGitHub


def test_every_forge_is_tested_here():
    assert FORGES.names() == ["github"]


class TestGitHub(Conformance):
    @pytest.fixture
    def sample(self, tmp_path, monkeypatch):
        monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with FakeGitHub() as server:
            server.add(NUMBER, COMMIT, TITLE, "Fixes #3, and closes #4.", subjects=SUBJECTS)
            server.add(8, "b" * 40, merged=False)
            for number in range(100, 200):
                server.add(number, f"{number:040}")
            server.issues[3] = {"title": ISSUE.title, "body": ISSUE.text}
            settings = ForgeSettings(name="github", url=server.url, repository="acme/shop")
            yield Sample(
                FORGES.named("github"),
                ForgeContext(settings, "[forge]", "", tmp_path, print),
                [f"Merge pull request #7 from a/b\n\n{TITLE}", f"{TITLE} (#7)\n\nWhy."],
                {NUMBER, *range(100, 200)},
            )
            server.shutdown()
