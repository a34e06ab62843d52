"""Ctrl-C, a kill and a closed terminal all stop a run without losing the calls in flight."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def on_interrupt(stop: Callable[[], object], abandon: Callable[[], object]) -> Iterator[None]:
    """The first signal calls `stop`. A later one calls `abandon`, unless it is a hang-up, which can come twice."""
    loop, interrupted = asyncio.get_running_loop(), False

    def handle(number: int, frame: object) -> None:
        nonlocal interrupted
        insists = interrupted and number in (signal.SIGINT, signal.SIGTERM)
        interrupted = True
        loop.call_soon_threadsafe(abandon if insists else stop)

    # nohup's choice to ignore a hang-up stands, and only the main thread may set handlers.
    wanted = [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    in_main = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handle) for number in wanted if in_main}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
