import time
from types import SimpleNamespace

from snowpr.pipeline.run.plan import PlannedTrial
from snowpr.pipeline.run.schedule import Schedule
from snowpr.records.work import AgentWork, Cost, Fault


def scheduled(agents, each, budget=None, retries=2):
    schedule = Schedule(agents, budget, retries)
    for position, name in enumerate(agents * each):
        schedule.add(PlannedTrial(position, SimpleNamespace(name=name), None, 1, None, True), True)
    return schedule


def end(schedule, entry, usd=None, fault=None, started=None):
    fixed = dict.fromkeys(("definition", "harness", "base", "description"), "")
    work = AgentWork(agent=entry.resolved.name, number=1, timeout=1, cost=Cost(usd=usd), **fixed)
    work = (
        work.replace(fault=Fault(kind=fault, message="")) if fault else work.replace(submission="t")
    )
    pause = schedule.record_attempt(work, started or time.monotonic())
    schedule.finish(entry, bool(fault), True)
    return pause


def all_that_start(schedule):
    return list(iter(schedule.take, None))


def test_trials_under_way_count_against_the_budget():
    schedule = scheduled(["paid", "free"], 20, budget=1)
    paid, free = all_that_start(schedule)
    end(schedule, paid, 0.2)
    end(schedule, free, 0)
    names = [one.resolved.name for one in all_that_start(schedule)]
    assert (names.count("paid"), names.count("free")) == (4, 19)
    assert schedule.blocked == {"paid": "budget"} and not schedule.is_waiting


def test_an_unknown_cost_is_not_free():
    schedule = scheduled(["a"], 9, budget=1)
    for usd in (0.1, 0.4, None):
        end(schedule, schedule.take(), usd)
    assert (schedule.spent, schedule.take()) == (0.9, None)
    schedule = scheduled(["a"], 9, budget=1)
    for _ in range(3):
        [probe] = all_that_start(schedule)
        end(schedule, probe)
    assert (schedule.take(), schedule.blocked) == (None, {"a": "unknown-cost"})


def test_an_outage_rests_one_agent_and_counts_once_for_all_under_way():
    schedule, started = scheduled(["a", "b"], 40), time.monotonic()
    first = [schedule.take() for _ in range(40)]
    pauses = [end(schedule, one, fault="outage", started=started) for one in first[::2]]
    assert 0 < max(pauses) <= 1 and schedule.is_waiting
    assert {one.resolved.name for one in all_that_start(schedule)} == {"b"}
    schedule.queues["a"].paused_until = 0
    [probe] = all_that_start(schedule)
    assert 1 < end(schedule, probe, fault="outage") <= 2
    schedule.queues["a"].paused_until = 0
    end(schedule, schedule.take(), 0.1)
    assert len(all_that_start(schedule)) == 39


def test_an_agent_that_never_starts_is_given_up():
    schedule, attempts = scheduled(["a"], 500), 0
    while entry := schedule.take():
        end(schedule, entry, fault="start")
        attempts += 1
    assert (attempts, schedule.blocked) == (16, {"a": "down"})
