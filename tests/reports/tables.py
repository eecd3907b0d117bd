from snowpr import report


def rows(agent, results, cost="", more="", start=0):
    """`results` has a word for each task, and in it 1, 0 or e for each trial."""
    for task, word in enumerate(results.split(), start=start):
        for trial, mark in enumerate(word, start=1):
            yield f"t{task},{agent},{trial},{'error' if mark == 'e' else mark},{cost}{more}"


def table(folder, *parts, more=""):
    lines = [f"task,agent,trial,passed,cost_usd{more}", *(line for part in parts for line in part)]
    (path := folder / "results.csv").write_text("\n".join(lines) + "\n")
    return path


def reported(folder, *parts, more="", **options):
    return report(sources=[table(folder, *parts, more=more)], **options)
