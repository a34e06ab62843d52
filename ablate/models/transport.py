"""Posts ready JSON as a provider's SDK would, through that SDK's HTTP client.

The SDK's typed methods walk every input item on every call, and even its bare `post` spends a fifth of an
action on working out the same address and headers again. So it drafts each kind of request once.
"""

import os
from collections.abc import AsyncIterator, Callable
from types import ModuleType
from typing import Any

import aiohttp
import httpx2
import msgspec

from ablate.cards.traffic import Receipt
from ablate.config.model import ModelSpec
from ablate.episode.transcript import Wire
from ablate.models.adapter import Body, CallError, Reply
from ablate.models.failures import classify

_CONNECT_SECONDS = 10.0
_LARGEST_EVENT = 64 * 2**20
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_MALFORMED = (msgspec.DecodeError, LookupError, TypeError, AttributeError)

Headers = tuple[tuple[str, str], ...]
Assemble = Callable[[AsyncIterator[Wire]], Any]
"""An async function that folds a stream's events into the body that an unstreamed call returns."""


def api_key(spec: ModelSpec) -> str | None:
    return os.environ.get(spec.api_key_env or "", "").strip() or None


class Transport:
    def __init__(self, sdk: ModuleType, client_class: Callable[..., Any], spec: ModelSpec) -> None:
        self._spec = spec
        is_vendor = spec.provider == sdk.__name__
        self._drafter = client_class(
            # Always explicit, or the SDK would send whatever key it finds to a server that it is not for.
            api_key=api_key(spec) or "none",
            base_url=spec.base_url,
            default_headers={} if is_vendor else dict.fromkeys(_vendor_headers(), sdk.omit),
            timeout=httpx2.Timeout(spec.timeout_seconds, connect=_CONNECT_SECONDS, pool=None),
            http_client=httpx2.AsyncClient(transport=httpx2.MockTransport(lambda _: httpx2.Response(204))),
        )
        self._drafts: dict[tuple[str, Headers], httpx2.Request] = {}
        self._client: httpx2.AsyncClient = sdk.DefaultAioHttpClient(
            limits=httpx2.Limits(max_connections=10_000, keepalive_expiry=4),
            trust_env=spec.host != "loopback",
            # Loading certificates takes longer than a short run, and plain HTTP on loopback has no use for them.
            verify=not (spec.host == "loopback" and str(spec.base_url).startswith("http:")),
            # A redirect could lead from loopback, where no cap is needed, to a paid host.
            follow_redirects=False,
        )

    async def post(
        self,
        path: str,
        body: Body,
        *,
        seed: int,
        assemble: Assemble,
        parse: Callable[[Wire], Reply],
        headers: Headers = (),
    ) -> Reply:
        request = await self._request(path, headers, body)
        if self._spec.simulator:
            request.headers["x-ablate-seed"] = str(seed)
        try:
            response = await self._client.send(request, stream=True)
            try:
                if not response.is_success:
                    raise await _refusal(response)
                if "text/event-stream" in response.headers.get("content-type", ""):
                    parts, receipt = parse(await assemble(stream_events(response)))
                else:
                    parts, receipt = parse(msgspec.json.decode(await response.aread()))
                # Decoding checks the types, so that an odd server cannot leave a journal unreadable.
                receipt = msgspec.json.decode(msgspec.json.encode(receipt), type=Receipt)
            finally:
                await response.aclose()
        except (httpx2.RequestError, aiohttp.ClientError, OSError) as error:
            raise _broken_connection(error) from None
        except _MALFORMED as error:
            problem = (
                f"The reply does not follow the {self._spec.protocol} protocol ({type(error).__name__})."
            )
            raise CallError("transient", problem, maybe_billed=True) from None
        simulated = "x-ablate-simulated" in response.headers
        return Reply(parts, msgspec.structs.replace(receipt, simulated=simulated))

    async def close(self) -> None:
        await self._client.aclose()

    async def _request(self, path: str, headers: Headers, body: Body) -> httpx2.Request:
        if not (draft := self._drafts.get((path, headers))):
            options = {"headers": dict(headers)}
            unsent = await self._drafter.post(path, content=b"{}", cast_to=httpx2.Response, options=options)
            draft = self._drafts[path, headers] = unsent.request
        request = httpx2.Request(
            "POST", draft.url, headers=draft.headers, stream=_Stream(body), extensions=draft.extensions
        )
        request.headers["content-length"] = str(body.size)
        if self._client.cookies:
            self._client.cookies.set_cookie_header(request)
        return request


class _Stream(httpx2.AsyncByteStream):
    def __init__(self, body: Body) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._body.take()


async def _refusal(response: httpx2.Response) -> CallError:
    await response.aread()
    try:
        body = response.json()
    except ValueError:
        body = response.text
    return classify(body, response.status_code, response.headers)


async def stream_events(response: httpx2.Response) -> AsyncIterator[Wire]:
    async for event in httpx2.EventSource(response, _LARGEST_EVENT):
        if event.data and event.data != "[DONE]":
            data = msgspec.json.decode(event.data)
            if data.get("error") or "error" in (data.get("type"), data.get("object")):
                raise classify(data)
            yield data


def _vendor_headers() -> list[str]:
    """Those that an SDK takes from the environment, and that are meant for its maker alone."""
    custom = "\n".join(os.environ.get(f"{vendor}_CUSTOM_HEADERS", "") for vendor in ("OPENAI", "ANTHROPIC"))
    names = (line.partition(":")[0].strip() for line in custom.splitlines() if ":" in line)
    return ["OpenAI-Organization", "OpenAI-Project", *names]


def cut_stream() -> CallError:
    return CallError("transient", "The stream ended before the reply did.", maybe_billed=True)


def _broken_connection(error: BaseException) -> CallError:
    causes = [error]
    while causes[-1].__cause__:
        causes.append(causes[-1].__cause__)
    never_sent = any(isinstance(cause, _NEVER_SENT) for cause in causes)
    reason = next((str(cause) for cause in reversed(causes) if str(cause)), type(error).__name__)
    return CallError("transient", f"Connection failed: {reason}", maybe_billed=not never_sent)
