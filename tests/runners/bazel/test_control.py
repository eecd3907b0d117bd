"""What a control builds is gone before the submission runs again."""

import pytest

from snowpr.records.run import Limits, Selection
from tests import freight

pytestmark = pytest.mark.slow

RULE = 'genrule(name = "{0}", outs = ["{0}.txt"], cmd = "echo {0} >$@")\n'


def project(name):
    files = freight.script_test("qa", "true", f'data = ["//lib:{name}"]')
    return files | {
        "lib/BUILD": 'package(default_visibility = ["//qa:__pkg__"])\n' + RULE.format(name)
    }


def test_the_real_fixs_outputs_are_removed(bench):
    files = {"snowpr.toml": freight.config()} | freight.tools() | project("fix")
    trial = bench(files, "bazel", trusted=False).open()
    submission = trial.commit(project("own"))

    def built_by(tree, control):
        selection, limits = Selection(units=("//qa:t",)), Limits(run=120, step=60)
        run = trial.session.run(tree, selection, limits, 0, control)
        assert [result.outcome for result in run.results] == ["passed"]
        outputs = trial.context.scratch.glob("*/out/execroot/*/bazel-out/*/bin/lib/*.txt")
        return sorted(path.name for path in outputs)

    assert built_by(trial.tree, control=True) == ["fix.txt"]
    assert built_by(submission, control=False) == ["own.txt"]
