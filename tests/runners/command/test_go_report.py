import json

from snowpr.runners.command.reports import read_reports


def test_a_go_cases_complaint_is_kept_after_much_printing(tmp_path):
    lines = [*["token\n"] * 2000, "    a_test.go:9: got 2\n", "    a_test.go:10: want 3\n"]
    events = [{"Test": "TestA", "Action": "output", "Output": line} for line in lines]
    events.append({"Test": "TestA", "Action": "fail"})
    (tmp_path / "report").write_text("\n".join(map(json.dumps, events)))
    (case,) = read_reports([tmp_path / "report"], "go", tmp_path).cases
    assert case.message == "a_test.go:9: got 2\n    a_test.go:10: want 3"
