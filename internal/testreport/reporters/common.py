# The start of each Python reporter. events.go reads what emit writes.
import os
import sys

# Bound now, since tests replace such names with mocks.
from json import dumps
from os import getpid, write

_events = os.open("EVENTS_FILE", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
_pid = getpid()


def emit(kind, **fields):
    if getpid() != _pid:  # a test forked
        return
    event = {"kind": kind}
    for key, value in fields.items():
        half = 1500 if key == "message" else 200
        if value:
            event[key] = value if len(value) <= 2 * half else value[:half] + "\n[...]\n" + value[-half:]
    write(_events, (dumps(event) + "\n").encode())


def worst(a, b):
    return max(a, b, key=["passed", "skipped", "errored", "failed"].index)
