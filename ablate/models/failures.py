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
        *("insufficient_quota", "credit_balance_exhausted", "spend_limit_", "usage_limit_exceeded"),
        *("billing_error", "credit balance is too low", "api usage limits"),
        *("invalid_api_key", "authentication_error", "api key not valid", "valid api key", "model_not_found"),
    ),
    "overflow": (
        *("context_length_exceeded", "prompt is too long", "maximum context length", "maximum model length"),
        *("exceed_context_size", "available context size", "exceeds the maximum number of tokens"),
        "request_too_large",
    ),
    "bad_blob": (
        *("invalid_encrypted_content", "bound to a different conversation", "cannot be modified"),
        *("invalid `signature`", "invalid `data`", "invalid signature", "corrupted thought signature"),
        *("compaction_signature_invalid", "compaction_content_mismatch"),
    ),
    "rejected": ("invalid_request_error", "invalid_prompt", "_policy", "data_residency_mismatch"),
}
_FATAL_STATUSES = (401, 402, 403)
# A gateway gave up on a call that the model behind it may have finished.
_GATEWAY_STATUSES = (502, 504, 524)
_TRANSIENT_STATUSES = (408, 409, 429)


def classify(body: Any, status: int | None = None, headers: Mapping[str, str] | None = None) -> CallError:
    """`status` is None for an error inside a stream, by which time the call may have been billed."""
    body = body[0] if isinstance(body, list) and body else body
    error = body.get("error", body) if isinstance(body, dict) else body
    if not isinstance(error, dict):
        error = {"message": error}
    details = error["details"] if isinstance(error.get("details"), dict) else {}
    labels = [
        str(label) for label in (details.get("error_code"), error.get("code"), error.get("type")) if label
    ]
    text = ": ".join([*labels[:1], str(error.get("message") or error)])
    # Inside a stream, some servers give the status that the error would have had as its code.
    code = error["code"] if isinstance(error.get("code"), int) else None
    return CallError(
        _kind(" ".join([*labels, text]).lower(), status or code),
        f"HTTP {status} {text}" if status else text,
        maybe_billed=status is None or status in _GATEWAY_STATUSES,
        retry_after=_retry_after(headers or {}),
    )


def _kind(text: str, status: int | None) -> FailureKind:
    named = next((kind for kind, signs in _SIGNS.items() if any(sign in text for sign in signs)), None)
    # A router answers 403 to one flagged prompt, as well as to a bad key.
    if status == 403 and "moderation" in text:
        return "rejected"
    if named == "fatal" or status in _FATAL_STATUSES:
        return "fatal"
    if named in ("overflow", "bad_blob"):
        return named
    if status is None:
        return named or "transient"
    return "transient" if status in _TRANSIENT_STATUSES or status >= 500 else "rejected"


def _retry_after(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0.0
