"""What every forge must do. A forge's tests subclass `Conformance`, and give it a `sample`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

from snowpr.forges import Forge, ForgeContext
from snowpr.forges.messages import MessageRules
from snowpr.forges.pulls import fetching, read_pulls
from snowpr.records.change import Issue
from snowpr.storage.data import DataFiles

NUMBER, COMMIT, TITLE = 7, "a" * 40, "Add tax"
SUBJECTS = ("Add the rate", "Test it")
ISSUE = Issue(number=3, title="No tax", text="It is missing.")
TOKEN = "made-up-token-for-tests"


@dataclass
class Sample:
    """A repository whose PR `NUMBER` has `COMMIT`, `TITLE` and `SUBJECTS`, and closes `ISSUE`.

    It has enough PRs for two pages. If the forge takes a token, that is `TOKEN`.
    """

    forge: Forge
    context: ForgeContext
    messages: list[str]
    """Each way in which the forge could have worded that PR's merge."""
    merged: set[int]
    """The numbers of all its merged PRs."""


def pages(client):
    for number in count(1):
        yield (page := client.page(number))
        if page.is_last:
            return


class Conformance:
    def test_its_forms_read_its_own_messages_and_no_plain_one(self, sample):
        forms = sample.forge.message_forms(DataFiles())
        assert {form.forge for form in forms} == {sample.forge.name}
        for message in sample.messages:
            match = next(filter(None, (form.pattern.match(message) for form in forms)))
            assert (int(match["pr"]), match["title"].strip()) == (NUMBER, TITLE)
        for message in ("", "Fix 7 bugs", "Merge branch 'tax'", "Add tax\n\nAs in #7."):
            assert not any(form.pattern.match(message) for form in forms)

    def test_no_certain_form_of_another_forge_claims_its_messages(self, sample):
        forms = MessageRules.load(DataFiles()).messages
        others = [form for form in forms if form.certain and form.forge != sample.forge.name]
        assert not any(form.pattern.match(text) for form in others for text in sample.messages)

    def test_its_pages_hold_each_merged_pr_with_the_latest_first(self, sample):
        listed = [*pages(sample.forge.connect(sample.context))]
        numbers = [pull.number for page in listed for pull in page.merged]
        updated = [moment for page in listed for moment in page.updated]
        assert len(listed) > 1 and sorted(numbers) == sorted(sample.merged)
        assert updated == sorted(updated, reverse=True)
        assert all(moment.tzinfo for moment in updated)

    def test_a_pr_is_stored_with_its_commits_and_issues_and_no_token(self, sample, tmp_path):
        client, path = sample.forge.connect(sample.context), tmp_path / "pulls.json"
        with fetching(client, path) as fetcher:
            fetcher.list_back_to(datetime(2000, 1, 1, tzinfo=UTC))
        for step in ("add_subjects", "add_issues"):
            with fetching(client, path) as fetcher:
                getattr(fetcher, step)(read_pulls(path).pulls[NUMBER])
        stored = read_pulls(path)
        pull = stored.by_commit[COMMIT]
        assert stored.complete and {*stored.pulls} == sample.merged
        assert (pull.title, pull.subjects, pull.issues) == (TITLE, SUBJECTS, (ISSUE,))
        assert TOKEN not in path.read_text()
        assert sample.forge.connect(sample.context).source == stored.source != ""
