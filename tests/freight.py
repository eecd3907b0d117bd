"""The Bazel demo's monorepo, and the programs that the tests run on it."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

from snowpr.pipeline.setup.demo.sample import Sample
from tests.sandbox.kinds import kind_named
from tests.support import TOOLS, need

SAMPLE = Sample.load("monorepo")
_START = SAMPLE.steps[0].append

SCRIPT_RULE = """
    def _script_test(ctx):
        program = ctx.actions.declare_file(ctx.label.name + ".sh")
        ctx.actions.run_shell(inputs = ctx.files.srcs, outputs = [program], use_default_shell_env = True,
            command = "%s; (echo '#!/bin/bash'; cat %s) > %s" % (ctx.attr.tool, " ".join([f.path for f in ctx.files.srcs]), program.path))
        return [DefaultInfo(executable = program, runfiles = ctx.runfiles(ctx.files.data))]

    script_test = rule(_script_test, test = True, attrs = {
        "srcs": attr.label_list(allow_files = True),
        "data": attr.label_list(allow_files = True),
        "tool": attr.string(default = "true"),
    })
"""
REPORTING = """
    check() { name=$1; shift; "$@" || { inner='<failure message="no"/>'; code=1; }; cases+="<testcase classname='S' name='$name'>$inner</testcase>"; inner=; }
    trap 'echo "<testsuite>$cases</testsuite>" > "$XML_OUTPUT_FILE"; exit ${code:-0}' EXIT
"""


def bazel(major=9):
    program = TOOLS / f"bazel-{major}/bin/bazel"
    need(program.exists(), f"needs Bazel {major}, which `make bazel` installs")
    have = all(map(shutil.which, ("g++", "javac"))) and Path("/usr/include/gtest").exists()
    need(have and Path("/usr/share/java/junit4.jar").exists(), SAMPLE.install)
    kind_named("bubblewrap")
    return program


def need_farm():
    need(find_spec("buildstream"), "needs the `farm` extra, which `make bazel` installs")


def config(more="", major=9, **keys):
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
    return f'[sandbox]\nkind = "bubblewrap"\n[bazel]\nbinary = "{bazel(major)}"\n{"".join(lines)}{more}'


def tools():
    """A repository with the rules, and no code."""
    own = {k: v.encode() for k, v in _START.items() if k.startswith((".", "MODULE", "t"))}
    jars = {
        name: next(filter(Path.is_file, places)).read_bytes()
        for name, places in SAMPLE.borrowed.items()
    }
    return own | jars | {"tools/script.bzl": SCRIPT_RULE}


def script_test(folder, script, attributes=""):
    """A package with one quick target, //FOLDER:t."""
    return {
        f"{folder}/BUILD": f'load("//tools:script.bzl", "script_test")\nscript_test(name = "t", srcs = ["t.sh"], {attributes})\n',
        f"{folder}/t.sh": script,
    }
