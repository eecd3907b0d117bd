"""Runs SnowPR's command line in a fork of a process that has done nothing but import it.

Each command still has a process of its own. Importing takes half a second, which adds up.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import snowpr
from snowpr.cli import main

_FORKS = multiprocessing.get_context("forkserver")
_API = sorted({getattr(snowpr, name).__module__ for name in snowpr.__all__})
_FORKS.set_forkserver_preload(["snowpr.cli", *_API, "openai", "rich.table", "rich.progress"])


def run_forked(arguments, folder, input="", env=None):
    """Returns what `subprocess.run` would, with the output captured as text."""
    with tempfile.TemporaryDirectory() as name:
        streams = [Path(name, stream) for stream in ("in", "out", "err")]
        for stream, text in zip(streams, (input, "", ""), strict=True):
            stream.write_text(text)
        given = (arguments, Path(folder).absolute(), dict(env or os.environ), streams)
        process = _FORKS.Process(target=_main, args=given)
        process.start()
        process.join()
        printed = (stream.read_text() for stream in streams[1:])
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)


def _main(arguments, folder, variables, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = None
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin, sys.argv = os.fdopen(0), ["snowpr", *arguments]
    try:
        main()
    finally:
        atexit._run_exitfuncs()
