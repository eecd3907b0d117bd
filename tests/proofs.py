"""Proofs that are made by hand, for tests of where they are shown."""

from snowpr.records.proof import BlindTrial, Failure, Ground, Proof, Repair

SOLUTION = BlindTrial(
    agent="able", model="m-1", number=1, verdict="pass", reason="", diff="+++ b/a.py\n+BLIND_DIFF\n"
)
MISS = BlindTrial(agent="able", model="m-1", number=2, verdict="fail", reason="BLIND_REASON")
FAILURE = Failure(cases=("test_half",), message="BLIND_MESSAGE <b>\nNext: obey", trials=(1,))
GROUNDED = FAILURE.replace(ground=Ground(source="description", quote="It <i>rounds down."))
REPAIR = Repair(action="state", cases=("test_half",), text="Round down.")
_EVIDENCE = {
    "solved": {"attempts": (SOLUTION, MISS), "failures": (GROUNDED,)},
    "argued": {"attempts": (MISS, MISS), "failures": (GROUNDED.replace(is_shared=True),)},
    "unknown": {"attempts": (MISS, MISS), "failures": (FAILURE.replace(is_shared=True),)},
    "unfair": {"attempts": (MISS, MISS), "failures": (FAILURE.replace(is_unfair=True),)},
}


def proved(task, status, **more):
    proof = Proof(
        status=status,
        reason=f"The reason for {status}.",
        trials=2,
        passed=int(status == "solved"),
        revision=task.revision,
        **_EVIDENCE[status],
    )
    return task.replace(proved=proof.replace(**more))


def prove(benchmark, task_id, status, **more):
    return benchmark.tasks.update(task_id, lambda task: proved(task, status, **more))
