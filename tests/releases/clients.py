"""The real Harbor and SWE-bench, kept offline, and a task with files that are hard to export."""

import json
import os
import subprocess
from pathlib import Path

import snowpr
from tests.shop import CHANGE, START, task_of
from tests.support import TOOLS, Repo, need, write

_BIN = TOOLS / "clients/bin"
_OFFLINE = {
    "HARBOR_TELEMETRY": "0",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
}
_BEFORE = {
    ".gitattributes": "*.txt diff\n",
    "src/shop/logo.png": b"\x89PNG\0one",
    "src/shop/dos.txt": b"one\r\ntwo\r\n",
    "src/shop/latin.txt": b"caf\xe9\n",
    "src/shop/gone.txt": "Gone.\n",
    "src/shop/turns": "A file, for now.\n",
    "src/shop/tool.sh": "true\n",
    "src/shop/outside": Path("/etc/hostname"),
}
_AFTER = {
    "src/shop/logo.png": b"\x89PNG\0two",
    "src/shop/dos.txt": b"one\r\nthree \r\nno end",
    "src/shop/latin.txt": b"caf\xe9 cr\xe8me\n",
    "src/shop/gone.txt": None,
    "src/shop/turns": Path("price.py"),
    "src/shop/na\u00efve name.txt": "diff --git a/x b/x\nline\u2028separator\n",
    "src/shop/empty.txt": "",
    "tests/data/blob.bin": b"\0\xff" * 9,
    "tests/data/latin.csv": b"\xe5;\xf6\r\n",
}


def client(program, *arguments):
    need((_BIN / program).exists(), "needs Harbor and SWE-bench, which `make clients` installs")
    line = [_BIN / program, *map(str, arguments)]
    done = subprocess.run(line, env=os.environ | _OFFLINE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def awkward_release(folder):
    """A repository whose release v1 has shop-1, with the variant `brief`."""
    repo = Repo(folder / "shop")
    repo.commit("Start", START | _BEFORE)
    write(repo.path, {"src/shop/turns": None})
    (repo.path / "src/shop/tool.sh").chmod(0o755)
    repo.commit("Halve prices (#1)", CHANGE | _AFTER)
    task = task_of(repo)
    assert task.state == "draft", task.checks or task.problem
    benchmark = snowpr.Benchmark.open(repo.path)
    snowpr.describe(benchmark, "shop-1", "# Canary prices\n\nMake `half` halve.", variant="brief")
    for variant in ("main", "brief"):
        snowpr.approve(benchmark, ["shop-1"], "Test", "model", variant=variant)
    snowpr.create_release(benchmark, "v1")
    return repo
