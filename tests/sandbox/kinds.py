import shutil
import subprocess
from threading import Event

from snowpr.sandbox import Policy
from snowpr.sandbox.bubblewrap import Bubblewrap
from snowpr.sandbox.container import Container
from snowpr.sandbox.local import Local
from snowpr.sandbox.supervised import PYTHON
from tests.support import need

IMAGE = "localhost/snowpr-tests"


def need_image():
    found = shutil.which("podman") and not subprocess.call(["podman", "image", "exists", IMAGE])
    need(found, f"needs podman and the image {IMAGE}, which .ci/run makes")


def kind_named(name, **settings):
    """With the Python that runs in it."""
    policy = Policy(300_000_000, 5_000_000, **{"stop": Event(), **settings})
    if name == "container":
        need_image()
        return Container(policy, IMAGE, "podman"), "/usr/bin/python3"
    if name == "bubblewrap":
        fault = Bubblewrap(Policy(10**9, 10**9, Event())).fault()
        need(fault is None, f"needs bubblewrap: {fault}")
        return Bubblewrap(policy), str(PYTHON)
    return Local(policy), str(PYTHON)
