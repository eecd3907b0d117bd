from dataclasses import replace

import pytest

from snowpr.records.change import CaseName


@pytest.mark.slow
def test_only_a_plain_pass_is_a_pass(bench):
    cases = """
        import unittest, pytest

        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError

        def test_teardown(bad_teardown): pass
        def test_both(bad_teardown): assert False
        def test_setup(no_such_fixture): pass
        def test_skips_inside(): pytest.skip()
        @pytest.mark.xfail
        def test_xfail(): assert False
        @pytest.mark.xfail
        def test_xpass(): pass
        def test_stops_pytest(): pytest.exit("bye", returncode=0)
        def test_interrupts(): raise KeyboardInterrupt

        class Old(unittest.TestCase):
            def test_ok(self): self.assertTrue(True)
            def test_bad(self): self.assertTrue(False)
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            def test_subtests(self):
                for n in range(3):
                    with self.subTest(n):
                        self.assertNotEqual(n, 1)
    """
    assert bench({"tests/test_a.py": cases}).open().outcomes() == {
        "test_teardown": "failed",
        "test_both": "failed",
        "test_setup": "error",
        "test_skips_inside": "skipped",
        "test_xfail": "xfail",
        "test_xpass": "xfail",
        "test_stops_pytest": "crashed",
        "test_interrupts": "crashed",
        "Old::test_ok": "passed",
        "Old::test_bad": "failed",
        "Old::test_expected": "xfail",
        "Old::test_subtests": "failed",
    }


@pytest.mark.slow
def test_with_pytest_9_a_subtest_can_only_fail_its_case(bench):
    cases = """
        import unittest
        class Old(unittest.TestCase):
            def test_fails(self):
                with self.subTest(1): self.fail()
                with self.subTest(2): pass
            def test_skips_one(self):
                with self.subTest(1): self.skipTest("no")
    """
    ready = bench({"tests/test_a.py": cases, "requirements.txt": "pytest==9.0.2"}).open()
    assert ready.outcomes() == {"Old::test_fails": "failed", "Old::test_skips_one": "passed"}


@pytest.mark.parametrize(
    "options", ["-x", "--maxfail=1", "--sw", "-n 2", "-m unit", "-k nothing", "--pdb"]
)
@pytest.mark.slow
def test_a_projects_settings_cannot_hold_back_a_graded_case(bench, options):
    files = {
        "requirements.txt": "pytest-xdist",
        "pytest.ini": f"[pytest]\naddopts = {options}\npython_functions = check_*",
        "tests/test_a.py": "def check_a(): assert False\ndef check_b(): pass\n",
    }
    cases = ("tests/test_a.py::check_a", "tests/test_a.py::check_b")
    assert bench(files).open().outcomes(cases=cases) == {"check_a": "failed", "check_b": "passed"}


def test_what_a_project_deselects_stays_out_unless_the_change_touched_it(bench):
    files = {
        "pytest.ini": "[pytest]\naddopts = -m 'not live'",
        "tests/test_a.py": "import pytest\npytestmark = pytest.mark.live\n"
        "def test_a(): pass\ndef test_ab(): pass\n",
    }
    wanted = (CaseName(path="tests/test_a.py", name="test_a"),)
    assert bench(files).open().outcomes(wanted=wanted) == {
        "test_a": "passed",
        "test_ab": "deselected",
    }


@pytest.mark.parametrize("folder", ["tests/a", "tests/a/deeper"])
@pytest.mark.slow
def test_one_broken_conftest_spares_other_folders(bench, folder):
    files = {
        "tests/a/conftest.py": "import not_there",
        f"{folder}/test_a.py": "def test_a(): pass",
        "tests/b/test_b.py": "def test_b(): pass",
    }
    run = bench(files).open().run()
    assert (list(run.unbuilt), list(run.by_id)) == (
        [f"{folder}/test_a.py"],
        ["tests/b/test_b.py::test_b"],
    )


def test_an_id_does_not_hold_the_checkouts_path(bench):
    cases = "import pytest\n@pytest.mark.parametrize('p', [__file__])\ndef test_a(p): pass"
    assert list(bench({"tests/test_a.py": cases}).open().outcomes()) == [
        "test_a[<root>/tests/test_a.py]"
    ]


def test_tests_get_the_seed_and_the_configured_variables_but_no_secret(bench, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "secret")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only")
    cases = """
        from os import environ as e
        def test_a(): assert (e.get("MY_TOKEN"), e["MODE"], e["PYTHONHASHSEED"]) == (None, "t", "7")
    """
    ready = bench({"tests/test_a.py": cases, "snowpr.toml": "tests.env.MODE = 't'"}).open()
    assert ready.outcomes(seed=7) == {"test_a": "passed"}


def test_data_is_run_by_the_files_that_name_it(bench):
    files = {
        "tests/rows/sums.sql": "",
        "tests/test_sums.py": "load('sums')",
        "tests/test_other.py": "",
    }
    ready = bench(files).open()
    data = ["tests/rows/sums.sql"]
    assert ready.session.units(replace(ready.task_files, hidden=data, data=data)) == [
        "tests/test_sums.py"
    ]


@pytest.mark.slow
def test_the_variants_of_a_test_that_is_not_asked_for_are_never_made(bench):
    cases = """
        import pytest
        MADE = []
        @pytest.mark.parametrize("n", [1], ids=MADE.append)
        def test_stress(n): pass
        class TestInner:
            @pytest.mark.parametrize("n", [1])
            def test_asked(self, n): assert not MADE
    """
    asked = ("tests/test_a.py::TestInner::test_asked[1]",)
    outcomes = bench({"tests/test_a.py": cases}).open().outcomes(cases=asked)
    assert outcomes == {"TestInner::test_asked[1]": "passed"}


def test_the_garbage_collector_works_for_the_project_and_its_children(bench):
    files = {
        "conftest.py": "import gc; assert gc.isenabled()",
        "tests/test_a.py": """
            import gc, subprocess, sys, weakref

            class Ring:
                def __init__(self): self.next = self

            def test_ring():
                ring = weakref.ref(Ring())
                gc.collect()
                assert gc.isenabled() and ring() is None

            def test_child():
                subprocess.run([sys.executable, "-c", "import gc; assert gc.isenabled()"], check=True)
        """,
    }
    assert bench(files).open().outcomes() == {"test_ring": "passed", "test_child": "passed"}
