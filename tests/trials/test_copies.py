"""Today's code, installed beside a program, reaches neither an agent nor the code under test."""

import compileall
import json
import subprocess
import sys
import zipfile

import pytest

from snowpr import Benchmark
from snowpr.benchmark.source import find_source
from snowpr.git.store import Store
from snowpr.records.task import Trees
from snowpr.sandbox import Access, Command
from snowpr.trials.copies import CopySearch
from snowpr.trials.masking import MaskedSandbox
from snowpr.trials.traces import ProjectTraces
from tests.crew import define, kept, printed, ran, sh, tried
from tests.sandbox.kinds import IMAGE, kind_named, need_image
from tests.shop import FIXED, PRICE
from tests.support import write

pytestmark = pytest.mark.slow

INSTALLED = {"shop/__init__.py": "", "shop/price.py": FIXED, "shop/_version.py": "V = '2.0'\n"}
METADATA = "Metadata-Version: 2.1\nName: shop\nVersion: 2.0\n\n`half` is now n // 2.\n"


def test_an_agent_that_uses_the_project_gets_its_base(built, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    site = next(tmp_path.glob("env/lib/*/site-packages"))
    write(site, INSTALLED | {"shop-2.0.dist-info/METADATA": METADATA})
    write(site, {"other/shop/__init__.py": "", "other/shop/price.py": "def cost(item): ...\n"})
    compileall.compile_dir(site, quiet=1)
    # As `pip install -e git+…` leaves it.
    subprocess.run(["git", "clone", "--quiet", built, tmp_path / "env/src/clone"], check=True)
    with zipfile.ZipFile(tmp_path / "env/shop-2.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("shop/price.py", FIXED)
    code = f"""
import importlib.metadata, os, shop._version, shop.price
from other.shop.price import cost
print(shop.price.half(4), shop._version.V, importlib.metadata.version("shop"), flush=True)
os.system("cd {tmp_path}/env; grep -rlE 'n // 2|test_half' .; ls -A src/clone/.git lib/*/*/shop")
"""
    result = tried(built, {"command": [str(tmp_path / "env/bin/python"), "-c", code]})
    output = [word for word in printed(result).split() if not word.endswith(":")]
    assert output == ["4", "2.0", "2.0", "__init__.py", "_version.py", "price.py"]


def test_the_code_under_test_cannot_load_an_installed_fix(built, tmp_path):
    write(site := tmp_path / "python/lib/python3.12/site-packages", INSTALLED)
    script = f"""echo 'exec(open("{site}/shop/price.py").read())' >>src/shop/price.py"""
    define(built, f'sandbox.readable = ["{tmp_path}/python"]', one=sh(script))
    [result] = ran(built, "one").results
    assert "assert 4 == 2" in kept(result).grade.reason


def test_a_container_is_searched_too_and_hides_the_repository(built, tmp_path):
    need_image()
    write(tmp_path / "app", INSTALLED)
    settings = f'kind = "container"\nimage = "{IMAGE}"\nreadable = ["{tmp_path}", "data"]'
    write(built, {"snowpr.toml": f"[sandbox]\n{settings}\n", "data/rates": ""})
    source = find_source(Benchmark.open(built), "shop-1", None)
    line = ["sh", "-c", f"ls -A {built}; cat {tmp_path}/app/shop/price.py"]
    with source.runner_context() as context:
        kind = MaskedSandbox(context.sandbox, source, context.checkout.store, is_thorough=True)
        with kind.open(Access()) as sandbox:
            assert (
                sandbox.run(Command(line, tmp_path, kind.variables, 60)).output == f"data\n{PRICE}"
            )


def test_compiled_and_built_copies_are_found_and_namesakes_are_not(tmp_path):
    store = Store.create(tmp_path / "store", "sha1", None)
    header = "int add_tax(int net);\nint add_tip(int net);\nint add_fee(int net);\n"
    before = {"web/package.json": json.dumps({"name": "@acme/cart"}), "shop/__init__.py": ""}
    after = {
        "web/src/total.ts": "export function sumOfLines() {}\n",
        "shop/price.py": FIXED,
        "rates.py": "def rate_of_exchange(): ...\n",
        "include/tax.h": header,
    }
    base = store.with_files(store.empty, {k: v.encode() for k, v in before.items()})
    merged = store.with_files(base, {k: v.encode() for k, v in after.items()})
    copies = {
        "lib/node_modules/cli/node_modules/@acme/cart": {"dist/a.js": "exports.sumOfLines=1"},
        "lib/python3.9/site-packages/shop": {"price.pyc": "\0double\0half"},
        "lib/python3.9/site-packages/__pycache__/rates.cpython-39.pyc": "rate_of_exchange",
        "headers/tax.h": header,
    }
    others = {
        "lib/node_modules/@acme/cart/index.js": "function other() {}",
        "lib/python3.8/site-packages/shop/price.py": "def cost(item): ...\n",
        "other/tax.h": "int add_tax(int net);\n" * 3,
    }
    write(top := tmp_path / "shown", others)
    for path, content in copies.items():
        write(*((top / path, content) if isinstance(content, dict) else (top, {path: content})))
    (folder := tmp_path / "search").mkdir()
    traces = ProjectTraces.of(store, Trees(base=base, solution=merged, merged=merged))
    with kind_named("bubblewrap")[0].open(Access((folder,), (top,))) as sandbox:
        found = CopySearch(traces, sandbox, folder, ("/usr", "/opt")).everywhere("", [top])
    assert {str(copy.path.relative_to(top)) for copy in found} == set(copies)
