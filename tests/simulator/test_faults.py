import httpx2
import openai
import pytest

from ablate.simulator.behaviour import Behaviour, Fault

COMPACT = [{"type": "compaction", "compact_threshold": 1000}]


@pytest.fixture
def inject(simulator):
    def assign(kind, **rule):
        simulator.behaviour = Behaviour(faults=[Fault(kind=kind, **rule)])

    return assign


def events(chat, **options):
    client = openai.OpenAI(base_url=chat.client.base_url, api_key="key", max_retries=0, **options)
    with client:
        return list(client.responses.create(model="sim", input="hello", stream=True))


@pytest.mark.parametrize(
    ("rule", "struck"),
    [
        ({}, [1, 2, 3, 4]),
        ({"requests": [1, 3]}, [1, 3]),
        ({"every": 2}, [2, 4]),
        ({"from_request": 3}, [3, 4]),
        ({"summaries_only": True}, [2, 4]),
        ({"summaries_only": True, "requests": [2]}, [4]),
        ({"from_seconds": 3600}, []),
        ({"until_seconds": 0}, []),
        ({"until_seconds": 3600}, [1, 2, 3, 4]),
    ],
    ids=str,
)
def test_when_a_fault_strikes(chat, inject, rule, struck):
    inject("empty_reply", **rule)
    replies = [chat.say(text) for text in ("hello", "Summarise this.") * 2]
    assert [number for number, reply in enumerate(replies, 1) if not reply.output] == struck


@pytest.mark.parametrize(
    ("kind", "status", "code", "retry_after"),
    [
        ("rate_limit", 429, "rate_limit_exceeded", "2"),
        ("quota", 429, "credit_balance_exhausted", None),
        ("server_error", 500, None, None),
        ("overloaded", 503, None, None),
        ("overflow", 400, "context_length_exceeded", None),
        ("rejected_blob", 400, "invalid_encrypted_content", None),
    ],
)
def test_errors_are_not_billed(either_chat, simulator, inject, kind, status, code, retry_after):
    either_chat.play(1)
    inject(kind, retry_after=2)
    before = simulator.bill
    with pytest.raises(openai.APIStatusError) as caught:
        either_chat.say("next")
    headers = caught.value.response.headers
    assert (caught.value.status_code, caught.value.code) == (status, code)
    assert (headers.get("retry-after"), headers["x-ablate-simulated"]) == (retry_after, "true")
    assert (simulator.bill, simulator.requests[-1].status) == (before, status)


def test_overflow_inside_a_stream(chat, inject):
    inject("overflow_nested_event")
    with pytest.raises(openai.APIError) as caught:
        events(chat)
    assert (type(caught.value), caught.value.code) == (openai.APIError, "context_length_exceeded")
    inject("overflow_flat_event")
    last = events(chat, _strict_response_validation=True)[-1]
    assert (last.type, last.code) == ("error", "context_length_exceeded")
    # Unvalidated, because the SDK's list of failure codes lacks this one.
    inject("overflow_failed")
    last = events(chat)[-1]
    assert (last.type, last.response.error.code) == ("response.failed", "context_length_exceeded")


def test_a_cut_stream_ends_quietly_and_is_billed(chat, simulator, inject):
    inject("cut_stream")
    before = simulator.bill
    assert events(chat)[-1].type == "response.output_item.done"
    billed = simulator.bill.output_tokens - before.output_tokens
    assert billed == simulator.requests[-1].reply["usage"]["output_tokens"] > 0


@pytest.mark.parametrize(
    ("kind", "stream"), [("cut_stream", False), ("dropped_connection", False), ("dropped_connection", True)]
)
def test_a_broken_connection(chat, inject, kind, stream):
    inject(kind)
    chat.stream = stream
    with pytest.raises((openai.APIConnectionError, httpx2.RemoteProtocolError)):
        chat.say("hello")


def test_a_hang_is_billed_and_blocks_no_one_else(chat, simulator, inject):
    inject("hang", requests=[1])
    before = simulator.bill
    with pytest.raises(openai.APITimeoutError):
        chat.say("hello", timeout=0.2)
    assert chat.say("hello").status == "completed"
    assert simulator.bill.calls - before.calls == 2


def test_replies_that_hold_no_action(either_chat, inject):
    inject("refusal")
    assert either_chat.say("hello").output[0].content[0].type == "refusal"
    inject("no_action")
    assert either_chat.say("hello").output_text == "Let me think about this some more."


def test_dropped_reasoning_leaves_no_trace(chat, inject, seen):
    inject("dropped_reasoning", requests=[2])
    response = chat.play(2)[-1]
    assert (seen("reasoning"), response.input_transformations) == ([], [])
    assert response.reasoning.context == "all_turns"
    chat.say("next")
    assert len(seen("reasoning")) == 2


def test_a_change_of_model(chat, inject):
    inject("model_change", from_request=2, model="small")
    replies = chat.play(3)
    assert [reply.model for reply in replies] == ["sim", "small", "small"]
    assert [removal.reason for removal in replies[2].input_transformations] == ["model_mismatch"]


def test_failed_compaction(chat, inject):
    inject("failed_compaction", requests=[1, 2])
    chat.play(2)
    assert chat.say("Summarise this.").output == []
    assert chat.say("x" * 1000, context_management=COMPACT).output[-1].type == "message"
    assert chat.say("next", context_management=COMPACT).output[-1].type == "compaction"


def test_useless_compaction_frees_nothing_and_leaks_nothing(chat, inject):
    inject("useless_compaction")
    before = chat.say("x" * 1000, context_management=COMPACT)
    assert before.output[-1].type == "compaction"
    assert chat.say("next").usage.input_tokens > before.usage.input_tokens
    summary = chat.say("Summarise this.").output_text
    assert len(summary) > 1000
    assert "Private" not in summary
