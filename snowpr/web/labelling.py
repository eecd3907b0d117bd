"""Pages on which reviewers answer what the judges were asked, to calibrate them.

A question is shown with neither the judge's answer nor the agent's name.
"""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from snowpr.rubrics.examples import Examples
from snowpr.web.context import context, render_page, reviewer

routes = Blueprint("labelling", __name__)
_MAX_SKIPPED = 50


@routes.get("/examples")
@routes.get("/examples/<key>")
def example(key: str = "") -> str:
    examples, skipped = Examples(context().benchmark.home), request.args.getlist("skip")
    waiting, labelled, count = examples.next_to_label(skipped)
    shown = examples.get(key) if key else waiting
    return render_page(
        "example.html",
        example=shown,
        text=examples.text,
        label=shown and examples.labels.get(shown.key),
        labelled=labelled,
        count=count,
        skipped=skipped[-_MAX_SKIPPED:],
        last=request.args.get("last"),
    )


@routes.post("/examples/<key>")
def label(key: str) -> ResponseReturnValue:
    Examples(context().benchmark.home).label(key, request.form["answer"], reviewer())
    return redirect(url_for(".example", last=key, skip=request.args.getlist("skip")), 303)


@routes.get("/disagreements")
def disagreements() -> str:
    examples = Examples(context().benchmark.home)
    labels = examples.labels.all()
    pairs = [
        (example, labels[key])
        for key, example in sorted(examples.asked.all().items())
        if key in labels and not example.is_held_out and example.answer != labels[key].answer
    ]
    return render_page("disagreements.html", pairs=pairs)
