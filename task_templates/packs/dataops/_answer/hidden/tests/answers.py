import json
from pathlib import Path

import pytest


def read():
    file = Path(__file__).parent.with_name("answer.json")
    # A link could lead to the truth, which lies beside it during grading.
    if file.is_symlink() or not file.is_file():
        pytest.fail("There is no file answer.json.", pytrace=False)
    return json.loads(file.read_bytes())
