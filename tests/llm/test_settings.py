import pytest

from snowpr.config import load_config
from snowpr.errors import InputError

URL = 'url = "http://gpu:8000/v1"\n'


def llm(tmp_path, text):
    (tmp_path / "snowpr.toml").write_text(f"[llm]\n{text}")
    return load_config(tmp_path / "snowpr.toml").llm


def test_no_stage_is_on_until_a_server_is_named(tmp_path):
    assert not llm(tmp_path, 'model = "m"').of("judge").is_on
    only = llm(tmp_path, f'[llm.writer]\n{URL}model = "m"')
    assert only.of("writer").is_on and not only.of("judge").is_on


def test_a_stage_overrides_and_a_key_stays_with_its_server(tmp_path):
    shared = f'{URL}model = "m"\nkey_variable = "KEY"\nconcurrency = 64\n'
    own = 'judge.model = "small"\nwriter.serve = "vllm"\nauditor.url = "https://other/v1/chat/completions"'
    judge, writer, auditor = map(llm(tmp_path, shared + own).of, ("judge", "writer", "auditor"))
    assert (judge.model, judge.url, judge.key_variable) == ("small", "http://gpu:8000/v1", "KEY")
    assert (writer.url, writer.key_variable, writer.serve[:2]) == (None, None, ("vllm", "serve"))
    assert (auditor.url, auditor.key_variable) == ("https://other/v1", None)
    assert (auditor.model, auditor.concurrency, auditor.patches) == ("m", 64, 6)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (URL, "the judge has a server and no `model`"),
        ('url = "gpu:8000"', "must be like http://HOST:PORT/v1"),
        ('url = "https://me:pw@gpu/v1"', "hold no user or password"),
        ('key_variable = "sk-abc"', "name of a variable, such as LLM_KEY, and not the key"),
        ('api_key = "sk"', "nearest known key is `llm.key_variable`"),
        ('serve = "vllm serve m"', '"vllm", or a command as a list'),
        ('serve = ["server"]\nmodel = "m"', "listen on {port}"),
        (f'{URL}serve = "vllm"\nmodel = "m"', "leave `url` out or give 127.0.0.1"),
        ("extra.messages = []", "`extra` cannot set `messages`"),
        ("concurrency = 0", "llm.concurrency"),
        ("inspector.step = 3", "nearest known key is `llm.inspector.steps`"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        llm(tmp_path, text)
