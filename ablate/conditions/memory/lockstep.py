"""Runs inside the sandbox. One process holds the questions, and passes them singly to the model's code.

A later question shows the answer to an earlier one, so the code's process is forked before any is read.
"""

import base64
import ctypes
import json
import linecache
import os
import sys
import traceback
import zlib
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any, BinaryIO

_PR_SET_DUMPABLE = 4
_PROGRAM = "program"


def load(source: str, name: str = _PROGRAM) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    linecache.cache[f"<{name}>"] = (len(source), None, source.splitlines(keepends=True), f"<{name}>")
    exec(compile(source, f"<{name}>", "exec"), module.__dict__)
    return module


def unpack(packed: str) -> Any:
    import numpy as np

    # Wide, signed cells, so that the model's arithmetic does not wrap around.
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8).reshape(64, 64).astype(int)


def explain(error: BaseException) -> str:
    places = [place for place in traceback.extract_tb(error.__traceback__) if place.filename == "<program>"]
    where = f" (line {places[-1].lineno}: {places[-1].line})" if places else ""
    return f"{type(error).__name__}: {error}"[:300] + where[:200]


class Adapter:
    """Stands between the questions and the model's code. Its methods return JSON, or numpy values."""

    def __init__(self, program: ModuleType, request: Any) -> None:
        self._predict = program.predict

    def answer(self, frame: Any, action: str) -> Any:
        return self._predict(frame, action)

    def close(self) -> Any:
        return None


def _serve(questions: BinaryIO, answers: BinaryIO) -> None:
    adapters: list[Adapter] = []
    # The package is not in the sandbox, and adapters import from this module.
    sys.modules["ablate.conditions.memory.lockstep"] = sys.modules[__name__]

    def begin(source: str, adapter: str, request: Any) -> None:
        kind = load(adapter, "adapter").Adapter if adapter else Adapter
        adapters.append(kind(load(source), request))

    def answer(packed: str, action: str) -> Any:
        return adapters[0].answer(unpack(packed), action)

    _reply(answers, begin, json.loads(questions.readline()))
    while adapters and (question := json.loads(questions.readline())):
        _reply(answers, answer, question)
    if adapters:
        _reply(answers, adapters[0].close, [])


def _reply(answers: BinaryIO, function: Callable[..., Any], arguments: list[Any]) -> None:
    try:
        line = json.dumps({"value": function(*arguments)}, default=_plain, allow_nan=False)
    except (Exception, SystemExit) as error:
        line = json.dumps({"error": explain(error)})
    answers.write(line.encode() + b"\n")
    answers.flush()


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} cannot be returned")
    return value.tolist()


def _relay(questions: BinaryIO, answers: BinaryIO) -> None:
    for question in sys.stdin.buffer:
        questions.write(question)
        questions.flush()
        if not (answer := answers.readline()).endswith(b"\n"):
            return
        sys.stdout.buffer.write(answer)


def main() -> None:
    # Otherwise a process may open its parent's input and memory.
    if sys.platform == "linux" and ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0):
        sys.exit("the questions could not be hidden")
    (their_questions, questions), (answers, their_answers) = os.pipe(), os.pipe()
    is_relay = os.fork()
    for descriptor in (their_questions, their_answers) if is_relay else (questions, answers):
        os.close(descriptor)
    if is_relay:
        with suppress(BrokenPipeError):
            _relay(os.fdopen(questions, "wb"), os.fdopen(answers, "rb"))
    else:
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        _serve(os.fdopen(their_questions, "rb"), os.fdopen(their_answers, "wb"))
    os._exit(0)


if __name__ == "__main__":
    main()
