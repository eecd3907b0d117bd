"""Labelling what the judges were asked. The page tells neither their answer nor the agent."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from snowpr.rubrics.examples import Examples
from snowpr.web.desk import desk, page, reviewer

routes = Blueprint("labelling", __name__)
_MOST_SKIPPED = 50


@routes.get("/examples")
@routes.get("/examples/<key>")
def example(key: str = "") -> str:
    examples, skipped = Examples(desk().benchmark.home), request.args.getlist("skip")
    waiting, labelled, count = examples.next(skipped)
    shown = examples.get(key) if key else waiting
    return page(
        "example.html",
        example=shown,
        text=examples.text,
        label=shown and examples.labels.get(shown.key),
        labelled=labelled,
        count=count,
        skipped=skipped[-_MOST_SKIPPED:],
        last=request.args.get("last"),
    )


@routes.post("/examples/<key>")
def label(key: str) -> ResponseReturnValue:
    Examples(desk().benchmark.home).label(key, request.form["answer"], reviewer())
    return redirect(url_for(".example", last=key, skip=request.args.getlist("skip")), 303)


@routes.get("/disagreements")
def disagreements() -> str:
    examples = Examples(desk().benchmark.home)
    labels, every = examples.labels.all(), examples.asked.all()
    tuning = (
        (x, labels[key]) for key, x in sorted(every.items()) if key in labels and not x.is_held_out
    )
    return page("disagreements.html", pairs=[(x, y) for x, y in tuning if x.answer != y.answer])
