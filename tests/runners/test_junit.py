import pytest

from snowpr.runners.junit import read_junit


def outcomes(inner):
    return [
        case.outcome
        for case in read_junit(f"<testsuites><testsuite>{inner}</testsuite></testsuites>".encode())
    ]


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ("<testcase name='a'><system-out>failure</system-out></testcase>", "passed"),
        ("<testcase name='a' status='run' result='completed'/>", "passed"),
        ("<testcase name='a' status='notrun' result='suppressed'/>", "skipped"),
        ("<testcase name='a' status='run' result='skipped'/>", "skipped"),
        ("<testcase name='a'><skipped/></testcase>", "skipped"),
        ("<testcase name='a'><skipped/><failure/></testcase>", "failed"),
        (
            "<testcase name='a'><error message='No pass/skip/fail event found for test'/></testcase>",
            "failed",
        ),
        (
            "<testcase name='a' time='NaN'><failure>\x1b[31m&#x1B;&#0;\x00</failure></testcase>",
            "failed",
        ),
        ("<testsuite><testcase name='a'/></testsuite>", "passed"),
    ],
)
def test_only_a_plain_case_passes(case, outcome):
    assert outcomes(case) == [outcome]


def test_names_are_kept():
    [case] = read_junit("\ufeff<testsuite><testcase name='é &quot;&#10;] '/></testsuite>".encode())
    assert case.name == 'é "\n] '


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<testsuite><testcase name='a'/>",
        b"<html/>",
        b"<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite/>",
    ],
)
def test_what_is_no_whole_report_is_none(content):
    assert read_junit(content) is None


def test_a_status_alone_can_fail_a_case():
    report = b'<testsuite><testcase status="FAILED"/><testcase result="interrupted"/></testsuite>'
    assert [case.outcome for case in read_junit(report)] == ["failed", "failed"]
