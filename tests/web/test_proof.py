import html

from snowpr import review
from tests.proofs import REPAIR, prove
from tests.web.test_app import OWN, listed


def test_the_page_shows_the_evidence_as_text(client, benchmark):
    prove(benchmark, "shop-1", "solved", repairs=(REPAIR,))
    page = client.get("/token/tasks/shop-1").text
    for text in ("BLIND_MESSAGE <b>", "It <i>rounds down.", "Round down.", "BLIND_DIFF"):
        assert html.escape(text) in page
    assert "Never audited" in page and "Never proved" not in page


def test_an_unfair_proof_explains_a_suspension_and_bars_approval(client, benchmark):
    review.approve(benchmark, ["shop-8"], "Ada")
    prove(benchmark, "shop-8", "unfair")
    assert listed(client)[0] == "shop-8"
    assert "Approval suspended by an unfair proof" in client.get("/token/").text
    page = client.get("/token/tasks/shop-8").text
    assert "Ada approved it before it was proved unfair." in page
    assert 'title="It is unfair" disabled' in page


def test_the_notice_of_an_approval_gives_the_caveats(client, benchmark):
    form = {"seen": prove(benchmark, "shop-1", "solved").stamp}
    path = "/token/tasks/shop-1/do/approve"
    page = client.post(path, data=form, headers=OWN, follow_redirects=True).text
    assert "You approved <b>shop-1</b>. Caveats: never audited." in page
