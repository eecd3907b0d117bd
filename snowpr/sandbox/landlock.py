"""A program that starts another which cannot read certain files, with Linux's Landlock.

Its arguments are a JSON object with the paths that are `closed` and those in them that stay `open`,
and then a command. It needs no privilege, so it works where bubblewrap is refused.
Like the supervisor, it imports nothing but the standard library.
"""

import ctypes
import json
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
_READ_FILE = 1 << 2
# Moving a file to another folder. The first version of Landlock always forbids it.
_REFER = 1 << 13


def is_available() -> bool:
    with suppress(OSError):
        return sys.platform == "linux" and _syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION) >= 2
    return False


def main() -> None:
    paths = json.loads(sys.argv[1])
    closed = set(map(Path, paths["closed"]))
    # A rule can only allow, so each thing beside the way to a closed path gets one.
    above = {
        parent
        for path in closed
        for parent in path.parents
        if closed.isdisjoint((parent, *parent.parents))
    }
    beside = {path for parent in above if os.access(parent, os.R_OK) for path in parent.iterdir()}
    ruleset = _syscall(_CREATE_RULESET, struct.pack("Q", _READ_FILE | _REFER), 8, 0)
    for path in (*(beside - above - closed), *map(Path, paths["open"])):
        with suppress(OSError):
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            rule = struct.pack("=Qi", _READ_FILE | (_REFER if path.is_dir() else 0), handle)
            try:
                _syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
            finally:
                os.close(handle)
    ctypes.CDLL(None).prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _syscall(_RESTRICT_SELF, ruleset, 0)
    os.execv(sys.argv[2], sys.argv[2:])


def _syscall(*arguments: int | bytes) -> int:
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)
    if (result := int(ctypes.CDLL(None, use_errno=True).syscall(*words))) < 0:
        raise OSError(ctypes.get_errno(), "Landlock refused a call")
    return result


if __name__ == "__main__":
    main()
