from snowpr import Benchmark
from snowpr.llm.messages import size_of_messages
from snowpr.llm.prompts import Prompt, fence
from snowpr.prompt_context.change import ChangeContext, context_of_task
from snowpr.prompt_context.excerpt import Excerpt
from snowpr.storage.data import DataFiles
from tests.shop import TESTS

CASES = [f"tests/test_a.py::test_{number}" for number in range(200)]


def opening(room):
    context = ChangeContext(None, Excerpt([], CASES), case_counts={CASES[0]: 40})
    return context.opening(Prompt(DataFiles(), "judge"), room, services=[])[0]


def test_all_cases_are_listed_where_there_is_room_and_parameters_are_counted():
    text = opening(200_000)[1].text
    assert f"{CASES[0]} (with 40 sets of parameters)\n" in text and f"{CASES[-1]}\n" in text
    assert "more, which are left out" not in text


def test_cases_that_do_not_fit_are_counted():
    messages = opening(20_000)
    shown = messages[1].text.count("tests/test_a.py::")
    assert 0 < shown < 200 and f"[And {200 - shown} more, which are left out.]" in messages[1].text
    assert size_of_messages(messages) <= 20_000


def test_no_nul_byte_reaches_a_model():
    assert "a\\0b" in fence("a\0b", "fix")


def test_a_new_row_of_a_table_is_shown_with_the_assertion_below_it(built):
    benchmark = Benchmark.open(built)
    task, store = benchmark.tasks.get("shop-1"), benchmark.store
    below = "    (1, 1),\n" * 20 + "]\nassert all(half(n) == want for n, want in ROWS)\n"
    solution, merged = (
        store.with_files(task.trees.solution, {TESTS: f"ROWS = [\n{row}{below}".encode()})
        for row in ("", "    (4, 2),\n")
    )
    task = task.replace(trees=task.trees.replace(solution=solution, merged=merged))
    assert "assert all(" in context_of_task(benchmark, task).excerpt.text("tests")
