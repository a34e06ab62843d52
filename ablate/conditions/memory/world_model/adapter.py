"""Runs inside the sandbox, beside the model's program: replays steps, then looks ahead or searches."""

import base64
import hashlib
import pickle
import time
import zlib
from collections import deque
from types import ModuleType
from typing import Any

import numpy as np

_STATUSES = ("playing", "level_cleared", "game_over")
_LARGEST_MEMORY = 48_000


class Adapter:
    def __init__(self, program: ModuleType, request: dict[str, Any]) -> None:
        self._predict = program.predict
        self._goal = getattr(program, "goal", None)
        self._request = request
        self._started = time.monotonic()
        saved = request["memory"]
        self._memory = pickle.loads(zlib.decompress(base64.b64decode(saved))) if saved else {}

    def answer(self, frame: Any, action: str) -> Any:
        """The last question has no action. It brings the present frame, and takes the hidden state away."""
        if action:
            return _prediction(*self._step(frame, action, self._memory))
        self._frame = frame
        saved = zlib.compress(pickle.dumps(self._memory))
        if len(saved) > _LARGEST_MEMORY:
            raise ValueError(f"memory is over {_LARGEST_MEMORY:,} bytes when pickled and compressed")
        return base64.b64encode(saved).decode()

    def close(self) -> Any:
        search = self._request["search"]
        return {"search": self._search(**search)} if search else {"foreseen": self._foresee()}

    def _step(self, frame: Any, action: str, memory: Any) -> tuple[Any, str]:
        """The frame is None where it is not to be predicted."""
        result = self._predict(frame, action, memory)
        if action == "RESET":
            return None, "playing"
        if not isinstance(result, tuple | list) or len(result) != 2 or str(result[1]) not in _STATUSES:
            raise ValueError(f"predict must return (frame, status), with a status in {_STATUSES}")
        if result[1] != "playing":
            return None, result[1]
        cells = np.asarray(result[0])
        if cells.shape != (64, 64) or cells.dtype.kind not in "iu" or cells.min() < 0 or cells.max() > 15:
            raise ValueError("the predicted frame must be 64 x 64 integers from 0 to 15")
        return cells.astype(np.uint8), "playing"

    def _foresee(self) -> list[Any]:
        frame, predictions = self._frame, []
        for action in self._request["plan"]:
            frame, status = self._step(frame.astype(int), action, self._memory)
            predictions.append(_prediction(frame, status))
            if frame is None:
                break
        return predictions

    def _search(self, actions: list[str], depth: int, steps: int, seconds: float) -> dict[str, Any]:
        """Breadth first, so the route is a shortest one."""
        start = self._frame.astype(np.uint8), pickle.dumps(self._memory)
        queue: deque[tuple[Any, bytes, list[str]]] = deque([(*start, [])])
        seen, tried, end = {_key(*start)}, 0, "exhausted"
        while queue:
            frame, saved, route = queue.popleft()
            if len(route) == depth:
                return {"end": "depth", "tried": tried}
            for action in actions:
                if tried == steps or time.monotonic() - self._started > seconds:
                    return {"end": "steps" if tried == steps else "time", "tried": tried}
                tried += 1
                memory = pickle.loads(saved)
                after, status = self._step(frame.astype(int), action, memory)
                if status == "level_cleared" or (after is not None and self._is_goal(after, memory)):
                    end = "level_cleared" if status == "level_cleared" else "goal"
                    return {"end": end, "tried": tried, "route": [*route, action]}
                if after is not None and (key := _key(after, kept := pickle.dumps(memory))) not in seen:
                    seen.add(key)
                    queue.append((after, kept, [*route, action]))
        return {"end": end, "tried": tried}

    def _is_goal(self, frame: Any, memory: Any) -> bool:
        return bool(self._goal and self._goal(frame.astype(int), memory))


def _key(frame: Any, memory: bytes) -> bytes:
    return hashlib.sha256(frame.tobytes() + memory).digest()


def _prediction(frame: Any, status: str) -> dict[str, str]:
    packed = b"" if frame is None else zlib.compress(frame.tobytes(), 1)
    return {"status": status, "frame": base64.b64encode(packed).decode()}
