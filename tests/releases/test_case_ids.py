import json
import shutil

import pytest

from snowpr import Benchmark, approve, create_release, grade_trial, start_trial
from tests.damage import seeds
from tests.shop import FIX, make_shop, snowpr, task_of, with_cases
from tests.support import write

PIECES = [*"[]:/\\\"' \t\n\r\0,;*?#%$`=-aé漢😀\u2028\udcff\ufeff", "::", "..", "a" * 300]


@pytest.mark.slow
def test_any_case_id_survives_a_release(tmp_path):
    names = sorted({"".join(one.choices(PIECES, k=one.randint(1, 6))) for one in seeds(80)})
    settings = (
        "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = True"
    )
    cases = f"@pytest.mark.parametrize('_', {[x.replace(chr(0), '') for x in names]!a})\ndef test_any(_):\n    assert price.half(4) == 2\n"
    task = task_of(repo := make_shop(tmp_path, with_cases(cases), {"pytest.ini": settings}))
    ids = [one.id for one in task.cases.new]
    assert len(ids) == len(names) + 1, task.cases.set_aside or task.problem
    approve(benchmark := Benchmark.open(repo.path), [task.id], "Ada")
    create_release(benchmark, "v1")
    copy = shutil.copytree(benchmark.home.release("v1").root, tmp_path / "copy")
    place = start_trial(benchmark, task.id, tmp_path / "trial", str(copy)).folder
    write(place.workspace, FIX)
    grade = grade_trial(place.root)
    assert (grade.verdict, [x.id for x in grade.cases if x.kind == "new"]) == ("pass", ids)
    snowpr(repo.path, "release", "export", "v1", "--format", "swebench", "--out", tmp_path / "o")
    listed = json.loads((tmp_path / "o").read_bytes())["FAIL_TO_PASS"]
    assert (json.loads(listed) if isinstance(listed, str) else listed) == ids
