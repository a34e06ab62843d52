"""What a provider's error means, however it arrived: as a status, or inside a stream."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from ablate.cards.traffic import FailureKind
from ablate.models.adapter import CallError

# Codes, and the fixed phrases of errors that have no code. The first kind that matches wins.
_SIGNS: dict[FailureKind, tuple[str, ...]] = {
    "fatal": (
        "insufficient_quota",
        "credit_balance_exhausted",
        "spend_limit_exceeded",
        "usage_limit_exceeded",
        "invalid_api_key",
        "model_not_found",
    ),
    "overflow": ("context_length_exceeded", "maximum context length"),
    "bad_blob": ("invalid_encrypted_content",),
    "rejected": ("invalid_request_error", "invalid_prompt"),
}
_FATAL_STATUSES = (401, 402, 403)
_TRANSIENT_STATUSES = (408, 409, 429)


def classify(body: Any, status: int | None = None, headers: Mapping[str, str] | None = None) -> CallError:
    """`status` is None for an error inside a stream, by which time the call may have been billed."""
    error = body.get("error", body) if isinstance(body, dict) else body
    if isinstance(error, dict):
        labels = [str(error[key]) for key in ("code", "type") if error.get(key)]
        text = ": ".join([*labels[:1], str(error.get("message") or error)])
    else:
        labels, text = [], str(error)
    return CallError(
        _kind(" ".join([*labels, text]).lower(), status),
        f"HTTP {status} {text}" if status else text,
        maybe_billed=status is None,
        retry_after=_retry_after(headers or {}),
    )


def _kind(text: str, status: int | None) -> FailureKind:
    named = next((kind for kind, signs in _SIGNS.items() if any(sign in text for sign in signs)), None)
    if named == "fatal" or status in _FATAL_STATUSES:
        return "fatal"
    if named in ("overflow", "bad_blob"):
        return named
    if status is None:
        return named or "transient"
    if status == 413:
        return "overflow"
    return "transient" if status in _TRANSIENT_STATUSES or status >= 500 else "rejected"


def _retry_after(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0.0
