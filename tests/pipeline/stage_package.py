"""Installs stages as another package would, in a folder that the caller puts on the path."""

from pathlib import Path

from tests.support import write

TOY_STAGE = Path(__file__).with_name("toy_stage.py").read_text()


def install_stages(folder, source, classes):
    """`classes` gives the name of a class in `source` for the name of each stage."""
    entry_points = "".join(f"{name} = our_stages:{kind}\n" for name, kind in classes.items())
    files = {
        "our_stages.py": source,
        "our_stages-1.dist-info/METADATA": "Name: our-stages\nVersion: 1\n",
        "our_stages-1.dist-info/entry_points.txt": f"[snowpr.stages]\n{entry_points}",
    }
    write(folder, files)
    return str(folder)
