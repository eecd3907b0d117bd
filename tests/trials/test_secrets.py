"""No secret that SnowPR passes in is in what it keeps, and blanking changes no verdict."""

import json
from pathlib import Path

import pytest

from snowpr.git.store import own_git
from snowpr.sandbox import Access, Command
from snowpr.trials.grade import grade_trial
from tests.crew import define, kept, ran, sh
from tests.sandbox.kinds import kind_named
from tests.support import git, write

pytestmark = pytest.mark.slow


def everything_kept(built, trial):
    """With the names and the content of the files in its pack."""
    git(built, "init", "--bare", "--quiet", store := built.with_name("unpacked"))
    (store / "objects/pack/a.pack").write_bytes(trial.folder.submission.read_bytes())
    git(store, "index-pack", "objects/pack/a.pack")
    files = [path.read_bytes() for path in trial.folder.root.rglob("*") if path.is_file()]
    return b"".join([*files, own_git(store)("cat-file", "--batch-all-objects", "--batch")])


def test_a_trial_keeps_no_secret_and_its_verdict_holds(built, tmp_path, monkeypatch):
    passed = {"ANY": "made-up-12345", "PIN": "x9z7", "ODD": 'a "quo\\ted" one', "ON": "2"}
    # The fix needs this word, so it is no secret in the code.
    passed |= {"KIND_KEY": "floordiv", "API_KEY": "not-a-real-key"}
    for name, value in passed.items():
        monkeypatch.setenv(name, value)
    login = {"tokens": {"id": "opensesame"}}
    write(tmp_path, {"auth.json": json.dumps(login), "tool/config.toml": 'password = "tiger"\n'})
    script = """
        sed -i 's|return n$|return __import__("operator").floordiv(n, 2)|' src/shop/price.py
        echo '{"renewed": "newer-login"}' >>notes.txt; cat ~/.x/auth.json ~/.y/config.toml >>notes.txt
        echo '{"renewed": "newer-login"}' >~/.x/auth.json
        env | tee -a notes.txt; cat notes.txt >&2; touch "named-$ANY"; ln -s "$PIN" link
        echo "print('$ANY')" >>src/shop/price.py; echo "$PIN" >&2; exit 1
    """
    home = {".x/auth.json": str(tmp_path / "auth.json"), ".y": str(tmp_path / "tool")}
    define(built, one=sh(script, variables=[*passed], env={"MY_TOKEN": "inline"}, home=home))
    [result] = ran(built, "one").results
    trial = kept(result)
    content = everything_kept(built, trial)
    secrets = (
        "made-up",
        "x9z7",
        "quo\\",
        "opensesame",
        "tiger",
        "newer-login",
        "inline",
        "real-key",
    )
    assert [secret for secret in secrets if secret.encode() in content] == []
    assert b"named-[ANY]" in content and b"ON=2\n" in content and "[PIN]" in trial.work.complaint
    for name in passed:
        monkeypatch.delenv(name)
    assert (trial.grade.verdict, grade_trial(trial.folder.root).verdict) == ("pass", "pass")


def test_a_failed_set_up_shows_no_password():
    variables = {"INDEX": "https://me:tiger@index/simple"}
    line = ["/bin/sh", "-c", 'echo "$INDEX"; exit 1']
    with kind_named("none")[0].open(Access(setup=True)) as sandbox:
        ended = sandbox.run(Command(line, Path("/"), variables, 60))
    assert ended.output == "https://[secret]@index/simple\n"
