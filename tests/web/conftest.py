import json
import subprocess
from contextlib import ExitStack

import pytest

from snowpr import Benchmark
from snowpr.pipeline.build.background import Checker
from snowpr.review.queue import Queue
from snowpr.web import create_app
from snowpr.web.context import AppContext
from snowpr.web.diffs import Diffs
from tests.shop import SNOWPR


@pytest.fixture
def benchmark(built):
    """With the drafts shop-1, shop-7 and shop-8."""
    found = Benchmark.open(built)
    for key in ("shop-7", "shop-8"):
        found.tasks.put(key, lambda _, key=key: found.tasks.get("shop-1").replace(id=key))
    return found


@pytest.fixture
def client(benchmark):
    context = AppContext(benchmark, Queue(benchmark), Diffs(benchmark), Checker(benchmark), "Ada")
    return create_app(context, "token").test_client()


@pytest.fixture
def visit(browser, benchmark):
    """Opens a place in the real command's app. No page may log an error or ask for anything else."""
    line, faults = [*SNOWPR, "review", "--json", "--reviewer", "Ada"], []
    with ExitStack() as stack:
        app = stack.enter_context(
            subprocess.Popen(line, cwd=benchmark.home.root, stdout=subprocess.PIPE)
        )
        stack.callback(app.terminate)
        url = json.loads(b"".join(app.stdout.readline() for _ in range(3)))["url"]

        def opened(place="", **options):
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.on(
                "request", lambda request: request.url.startswith(url) or faults.append(request.url)
            )
            page.on("pageerror", faults.append)
            page.on(
                "console",
                lambda message: "status of 40" in message.text or faults.append(message.text),
            )
            page.goto(url + place)
            return page

        yield opened
    assert url.startswith("http://127.0.0.1:") and (faults, app.returncode) == ([], 0)
