import json
import subprocess

import pytest

from snowpr import SnowPRError, report
from tests.agents.test_conformance import CLIENTS
from tests.support import need, write

CLEAN = "task,agent,trial,passed,cost_usd\nx,é,1,1,1234.5\nx,é,2,0,0.25\ny,é,1,1,\n"
LINES = [
    {"Task": "x", "agent": "é", "trial": 1, "passed": True, "costUSD": 1234.5},
    {"agent": "é", "task": "x", "verdict": "fail", "cost_usd": "0.25"},
    {"task": "y", "agent": "é", "passed": 1, "cost_usd": None},
]
SAVED = {
    "excel": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "german": "sep=;\nResults;;;;\n\nTASK;Agent;Trial;Passed;Cost (USD)\nx;é;1;WAHR;1.234,50\n;;;;\nx;é;2;No;0,250\ny;é;1;yes;n/a\n".encode(
        "cp1252"
    ),
    "currency": 'task, agent, passed, cost\nx, é, TRUE,"$1,234.50"\nx, e\u0301, FALSE, $0.25\ny, é, pass'.encode(),
    "joined": f"[nightly] run\n{CLEAN}\ufeff{CLEAN}".encode(),
    "retried": CLEAN.replace("x,é,2", "x,é,2,error,\nx,é,2").encode(),
    "jsonl": "\n\n".join(map(json.dumps, LINES)).encode(),
    "list": json.dumps(LINES, indent=2).encode(),
}


def of(folder, content):
    (folder / "results").write_bytes(content)
    return report(sources=[folder / "results"])


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(tmp_path, form):
    [clean] = of(tmp_path, CLEAN.encode()).agents
    assert (clean.pass_at_1, clean.cost_per_trial, clean.unknown_costs) == (0.75, 617.375, 1)
    assert of(tmp_path, SAVED[form]).agents == [clean]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("x,a,1,maybe,1", "line 2, has 'maybe' as `passed`"),
        ("x,a,1,1,0,25", "line 2, has more cells"),
        ('x,a,1,1,"1,234"', "line 2, has '1,234' .* fraction or thousands"),
        ('x,a,1,1,0.5\ny,a,1,1,"0,5"', "line 3, .* same decimal mark"),
        ("x,a,1,1,-1", "line 2, has '-1'"),
        ("x,a,1,1,inf", "line 2, has 'inf'"),
        ("x,a,1,1,€2", "line 2, has '€2'"),
        ("x,a,1,1,\nx,a,01,0,", "line 3, is the same trial as line 2"),
        ("x,a,1,1,\ny,A,1,1,", "line 3, has 'A'"),
        ("x,a,1", "line 2, has fewer cells"),
        ("x,a,1,1,1e308", "line 2, has '1e308'"),
        ("x,,1,1,", "line 2, has no `agent`"),
        ("", "no trials"),
        ("\n".join(f"x,a{n},1,1," for n in range(101)), "the limit is 100"),
    ],
    ids=lambda row: row[:20],
)
def test_what_is_ambiguous_names_its_row(tmp_path, rows, message):
    with pytest.raises(SnowPRError, match=message):
        of(tmp_path, f"task,agent,trial,passed,cost_usd\n{rows}".encode())


def test_two_columns_of_one_name_must_agree(tmp_path):
    table = b"task,agent,passed,Passed\nx,a,1,1\n"
    assert of(tmp_path, table).agents[0].pass_at_1 == 1
    with pytest.raises(SnowPRError, match="line 3, has two values for `passed`"):
        of(tmp_path, table + b"y,a,1,0\n")


WRITER = """
import json, pathlib, types
from harbor.models.trial.result import ExceptionInfo, TrialResult
from swebench.harness.reporting import make_run_report

class ApiRateLimitError(Exception): pass
class AgentTimeoutError(Exception): pass
for n, (rewards, fault) in enumerate([({"reward": 1}, AgentTimeoutError), ({"reward": 0.5}, None), ({"reward": 0}, ApiRateLimitError), (None, None)]):
    result = TrialResult(
        task_name=f"t{n}", trial_name="x", trial_uri="", task_id={"path": "t"}, task_checksum="c", config={"task": {"path": "t"}},
        agent_info={"name": "codex", "version": "1", "model_info": {"name": "m"}},
        agent_result={"n_input_tokens": 100, "n_cache_tokens": 60, "n_output_tokens": 5, "cost_usd": 0.5},
        verifier_result={"rewards": rewards}, exception_info=fault and ExceptionInfo.from_exception(fault()),
        agent_execution={"started_at": "2026-01-01T00:00:00Z", "finished_at": "2026-01-01T00:01:00Z"},
    )
    pathlib.Path(f"jobs/one/t{n}").mkdir(parents=True)
    pathlib.Path(f"jobs/one/t{n}/result.json").write_text(result.model_dump_json())
pathlib.Path("jobs/one/result.json").write_text("{}")

from swebench.harness.constants import RUN_EVALUATION_LOG_DIR as logs
for key in "ab":
    (logs / "run/org__m-1.5" / key).mkdir(parents=True)
    (logs / "run/org__m-1.5" / key / "report.json").write_text(json.dumps({key: {"resolved": key == "a"}}))
patches = {"a": "x", "b": "x", "c": "", "d": "x"}
predictions = {k: {"instance_id": k, "model_name_or_path": "org/m-1.5", "model_patch": v} for k, v in patches.items()}
make_run_report(predictions, [{"instance_id": one} for one in "abcde"], "run")
"""


@pytest.mark.slow
def test_what_harbor_and_swe_bench_write(tmp_path):
    need((CLIENTS / "harbor").exists(), "needs Harbor and SWE-bench, which `make clients` installs")
    offline = {
        "HARBOR_TELEMETRY": "0",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "HF_HUB_OFFLINE": "1",
    }
    subprocess.run([CLIENTS / "python", "-c", WRITER], cwd=tmp_path, env=offline, check=True)
    step = {
        "source": "agent",
        "tool_calls": [{"function_name": "bash", "arguments": {"command": "ls"}}],
    }
    write(tmp_path, {"jobs/one/t0/agent/trajectory.json": json.dumps({"steps": [step]})})
    [harbor] = report(sources=[tmp_path / "jobs", tmp_path / "jobs/one"]).agents
    assert (harbor.agent, harbor.trials, harbor.errors, harbor.pass_at_1, harbor.partial_credit) == ("codex/m", 2, 2, 0.5, 0.75)  # fmt: skip
    assert (harbor.cost_per_trial, harbor.new_tokens_per_trial, harbor.seconds_per_trial, harbor.phases) == (0.5, 45, 60, {"explore": 1})  # fmt: skip
    [folder] = tmp_path.glob("logs/*/run/*")
    each, whole = report(sources=[next(tmp_path.rglob("*.run.json")), f"each={folder}"]).agents
    assert (whole.agent, whole.trials, whole.errors, whole.pass_at_1) == ("org/m-1.5", 3, 1, 1 / 3)
    assert (each.agent, each.trials, each.pass_at_1) == ("each", 2, 0.5)


def test_two_agents_are_never_pooled(tmp_path):
    found = of(tmp_path, b"task,agent,model,passed\nx,h,big,1\nx,h,small,0")
    assert [score.agent for score in found.agents] == ["h/big", "h/small"]
    with pytest.raises(SnowPRError, match="a table of one agent"):
        report(sources=[f"one={tmp_path / 'results'}"])


def test_a_row_without_a_model_stays_with_its_agent(tmp_path):
    lines = ["task,agent,model,passed", "t,a,m,1", "u,a,,error", "t,b,m,1", "t,b,n,0"]
    (path := tmp_path / "results.csv").write_text("\n".join(lines))
    errors = {score.agent: score.errors for score in report(sources=[path]).agents}
    assert errors == {"a/m": 1, "b/m": 0, "b/n": 0}


def test_logs_of_swe_bench_count_what_has_no_report_and_take_one_name(tmp_path):
    for model, task in [("m", "one"), ("m", "two"), ("n", "one")]:
        (folder := tmp_path / model / task).mkdir(parents=True)
        (folder / "run_instance.log").touch()
        if task == "one":
            (folder / "report.json").write_text('{"one": {"resolved": true}}')
    found = report(sources=[f"mine={tmp_path / 'm'}"])
    assert [(score.agent, score.trials, score.errors) for score in found.agents] == [("mine", 1, 1)]
    assert any("lack the empty patches" in note for note in found.notes)
    write(tmp_path, {"m/two/run_instance.log": "INFO - >>>>> Patch Apply Failed:\n"})
    assert report(sources=[tmp_path / "m"]).agents[0].pass_at_1 == 0.5
    with pytest.raises(SnowPRError, match=r"names one agent, and .* has m and n"):
        report(sources=[f"mine={tmp_path}"])
