"""Each task of the pack against its strong, its weak and its stuffed answer."""

import pytest

from snowpr import Benchmark, add_pack, grade_trial, score, start_trial
from snowpr.authoring.packs import PACKS, generate
from snowpr.storage.data import DataFiles
from tests.support import write


@pytest.mark.slow
@pytest.mark.parametrize("name", PACKS["concerns"].tasks)
def test_the_checklist_parts_what_the_tests_do_not(tmp_path, name):
    [task] = add_pack(Benchmark(tmp_path), "concerns", only=[name], repeats=2).tasks
    assert task.state == "draft", task.problem or task.checks
    benchmark, [written] = Benchmark.open(tmp_path), generate(DataFiles(), "concerns", only=[name])
    met = {}
    for key, files in {"strong": written.solution, **written.samples}.items():
        place = start_trial(benchmark, task.id, tmp_path / key).folder
        write(place.workspace, {path: file.content for path, file in files.items()})
        assert grade_trial(place.root).verdict == "pass"
        met[key] = {
            mark.concern
            for mark in score(benchmark, [place.root]).cards[place.root].marks
            if mark.met
        }
    kinds = {key: concern.detector for key, concern in task.checklist.items()}
    assert {*kinds.values()} == {"keywords", "structure", "judge"}
    assert met == {
        "strong": {key for key in kinds if kinds[key] != "judge"},
        "weak": set(),
        "stuffed": {key for key in kinds if kinds[key] == "keywords"},
    }
