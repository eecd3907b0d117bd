import base64
import json
import shlex
from urllib.parse import quote

import pytest

from snowpr.benchmark.frozen import ReleaseSettings
from snowpr.config import Config
from snowpr.redaction import Redactor, Secret, without_credentials

PRINTERS = [
    str,
    repr,
    shlex.quote,
    json.dumps,
    lambda value: json.dumps(json.dumps(value, ensure_ascii=False)),
    lambda value: json.dumps(f"a\n{value}"),
    lambda value: quote(value, safe=""),
]


@pytest.mark.parametrize("value", ["x9z", "/no/such+file", 'it\'s "odd" \\ $é', "sk-1 with gaps"])
def test_a_secret_is_blanked_however_it_is_printed(value):
    redactor = Redactor([Secret("ANY", value)])
    for printer in PRINTERS:
        assert redactor.text(printer(value)).strip("\"'\\").removeprefix("a\\n") == "[ANY]"


def test_a_key_is_blanked_in_base64_by_lines_and_cut_short():
    key, pem = "Zq8abcdefghij0123456789ABCDEFGHIJ-klmnopqrstuvwxyz", "BEGIN\nsecond line\nEND"
    redactor = Redactor([Secret("KEY", key), Secret("PEM", pem)])
    for user in ("a:", "ab:", "abc:"):
        assert len(redactor.content(base64.b64encode(f"{user}{key}".encode()))) < 22
    assert redactor.text(f"{key[:32]}… 2: second line") == "[KEY][KEY]… 2: [PEM]"


def test_switches_paths_and_parts_of_words_stay(tmp_path):
    values = ("1", "true", "", str(tmp_path), "user")
    redactor = Redactor(Secret("V", value) for value in values)
    text = f"1 true {tmp_path} users"
    assert redactor.text(f"{text} user") == f"{text} [V]"
    step = {"source": "user", "user": ["user", 1]}
    assert redactor.data(step, ["source"]) == {"source": "user", "user": ["[V]", 1]}


def test_an_installers_log_loses_every_password():
    variables = {"https_proxy": "http://me:p%40ss1@proxy", "NPM_TOKEN": "npm_1", "DB_PASS": "usr"}
    log = "p@ss1 npm_1 https://bot:from-a-file@index/simple ssh://git@forge /usr/bin"
    assert without_credentials(log, variables) == (
        "[https_proxy] [NPM_TOKEN] https://[secret]@index/simple ssh://git@forge /usr/bin"
    )


def test_a_flag_with_a_password_stays_out_of_a_release():
    flags = ("--jobs=2", "--repo_env=HTTPS_PROXY=http://me:tiger@proxy")
    config = Config(bazel={"flags": flags})
    released = ReleaseSettings.of(config)
    assert (released.bazel_flags, released.under(config, True).bazel.flags) == (flags[:1], flags)
