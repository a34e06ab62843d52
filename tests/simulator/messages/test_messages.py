import anthropic
import pytest

from ablate.simulator.behaviour import Behaviour, Fault
from ablate.simulator.player import REASONING_MARKER

BETAS = ["thinking-binding-controls-2026-08-01", "compact-2026-09-04"]
DROP = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
ENABLED = {"type": "enabled", "budget_tokens": 1024}
SUMMARIZE = {"type": "summarize"}
TOOLS = [{"name": "look", "input_schema": {"type": "object"}}]


def user(content):
    return {"role": "user", "content": content}


def replay(message):
    return {"role": "assistant", "content": [block.to_dict() for block in message.content]}


@pytest.fixture
def send(claude, simulator):
    def send(messages, streamed=False, **settings):
        settings = {"model": "sim", "max_tokens": 2000, "betas": BETAS, "system": "Play."} | settings
        if not streamed:
            return claude.beta.messages.create(messages=messages, **settings)
        with claude.beta.messages.stream(messages=messages, **settings) as stream:
            return stream.get_final_message()

    return send


@pytest.fixture
def history(send):
    """Three whole turns, and the start of a fourth."""
    messages = [user("frame 0")]
    for turn in (1, 2, 3):
        messages += [replay(send(messages)), user(f"frame {turn}")]
    return messages


@pytest.mark.parametrize("redacted", [False, True])
@pytest.mark.parametrize("display", ["summarized", "omitted"])
def test_streamed_and_whole_agree_and_replay(send, simulator, seen, display, redacted):
    simulator.behaviour = Behaviour(redacted_thinking=redacted)
    settings = {"tools": TOOLS, "thinking": ENABLED | {"display": display}}
    whole, streamed = (send([user("use a tool")], streamed, **settings) for streamed in (False, True))
    assert (whole.to_dict(), whole.stop_reason) == (streamed.to_dict(), "tool_use")
    assert ("Private" in whole.to_json()) == (display == "summarized" and not redacted)
    result = user([{"type": "tool_result", "tool_use_id": whole.content[-1].id, "content": "ok"}])
    loop = [user("use a tool"), replay(streamed), result]
    send(loop, **settings)
    assert seen("reasoning") == ["Private thought about use a tool."]
    del loop[1]["content"][0]
    for broken, text in [
        (loop, "must start with a thinking"),
        (loop[2:], "unexpected `tool_use_id`"),
        ([*loop[:2], user("next")], "without `tool_result`"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=text):
            send(broken, **settings)
    simulator.behaviour = Behaviour(stops_thinking_if_stripped=True)
    assert [block.type for block in send(loop, tools=TOOLS).content] == ["text"]


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({"extra_body": {"temperature": 1}}, "temperature"),
        ({"thinking": ENABLED, "max_tokens": 1024}, "greater than"),
        ({"thinking": {"type": "between_tools"}}, "not supported"),
        ({"thinking": DROP, "betas": BETAS[1:]}, "needs the header"),
        ({"compaction": SUMMARIZE, "betas": BETAS[:1]}, "needs the header"),
        ({"context_management": {"edits": []}}, "no context editing"),
        ({"system": [{"type": "text", "text": " "}]}, "non-empty"),
    ],
)
def test_refused_settings(send, settings, text):
    with pytest.raises(anthropic.BadRequestError, match=text):
        send([user("hello")], **settings)


@pytest.mark.parametrize("change", [{"thinking": "edited"}, {"signature": "AAAA"}, {"extra": None}])
def test_an_edited_block(send, history, change):
    history[1]["content"][0] |= change
    with pytest.raises(anthropic.BadRequestError, match=r"messages\.1"):
        send(history)


def test_a_cut_voids_later_thinking(send, history, simulator, seen):
    tail = history[2:]
    with pytest.raises(anthropic.BadRequestError, match=r"messages\.1\.content\.0.*different conversation"):
        send(tail)
    reply = send(tail, thinking=DROP, streamed=True)
    assert [(t.type, t.path) for t in reply.input_transformations] == [
        ("thinking_dropped", f"messages.{i}.content.0") for i in (1, 3)
    ]
    send([*tail, replay(reply), user("next")], thinking=DROP)
    assert seen("reasoning") == ["Private thought about frame 3."]
    simulator.behaviour = Behaviour(allows_stale_thinking=True)
    assert {t.type for t in send(tail).input_transformations} == {"thinking_mismatch_allowed"}
    assert len(seen("reasoning")) == 2
    simulator.behaviour = Behaviour(replayed_reasoning="ignored")
    assert (send(tail).input_transformations, seen("reasoning")) == ([], [])


@pytest.mark.parametrize(("omitted", "kept"), [(1, 2), (3, 1), (5, 2)])
def test_only_the_middle_of_the_chain_cannot_go(send, history, seen, omitted, kept):
    del history[omitted]["content"][0]
    send(history, thinking=DROP)
    assert len(seen("reasoning")) == kept


def test_compaction_keeps_the_thinking_of_a_tail_that_follows_directly(send, history, seen):
    summary = send(history[:3], compaction=SUMMARIZE, streamed=True)
    assert (summary.stop_reason, summary.usage.input_tokens) == ("compaction", 0)
    assert [(i.type, i.output_tokens) for i in summary.usage.iterations] == [("compaction", 14)]
    block = replay(summary)
    send([block, *history[3:]])
    assert (seen("compaction"), len(seen("reasoning"))) == (["A summary."], 2)
    assert len(send([block, *history[5:]], thinking=DROP).input_transformations) == 1
    edited = {"role": "assistant", "content": [block["content"][0] | {"content": "Other."}]}
    for start, code in [
        ([user("a"), block], "block_misplaced"),
        ([block, block], "block_ambiguous"),
        ([edited], "content_mismatch"),
    ]:
        with pytest.raises(anthropic.BadRequestError) as error:
            send([*start, user("next")])
        assert error.value.error_code == f"compaction_{code}"


def test_a_failed_summary_is_billed(send, simulator):
    simulator.behaviour = Behaviour(faults=[Fault(kind="failed_compaction")])
    before = simulator.bill.input_tokens
    reply = send([user("hello")], compaction=SUMMARIZE)
    assert (reply.content, reply.stop_reason) == ([], "end_turn")
    assert reply.usage.iterations[0].input_tokens == simulator.bill.input_tokens - before > 0


def test_caching_is_opt_in(send):
    long = [user("opt in " * 200)]
    cached = {"cache_control": {"type": "ephemeral"}}
    usages = [send(long, **settings).usage for settings in ({}, cached, cached)]
    figures = [(u.input_tokens, u.cache_creation_input_tokens, u.cache_read_input_tokens) for u in usages]
    assert figures == [(1413, 0, 0), (0, 1413, 0), (0, 0, 1413)]


def test_pasted_thinking_is_refused(send):
    reply = send([user(f"Summarise: {REASONING_MARKER}")], streamed=True)
    assert (reply.stop_reason, reply.stop_details.category) == ("refusal", "reasoning_extraction")


@pytest.mark.parametrize(
    ("kind", "status", "type", "code"),
    [
        ("quota", 429, "rate_limit_error", "enforced_spend_limit_reached"),
        ("compaction_unavailable", 529, "overloaded_error", "compaction_unavailable"),
        ("overloaded_in_stream", 200, "overloaded_error", None),
        ("overflow", 400, "invalid_request_error", None),
        ("rejected_blob", 400, "invalid_request_error", None),
    ],
)
def test_faults(send, history, simulator, kind, status, type, code):
    simulator.behaviour = Behaviour(faults=[Fault(kind=kind)])
    with pytest.raises(anthropic.APIStatusError) as error:
        send(history, streamed=True, compaction=SUMMARIZE)
    assert (error.value.status_code, error.value.type, error.value.error_code) == (status, type, code)


def test_a_cut_stream_has_no_stop_reason(send, simulator):
    simulator.behaviour = Behaviour(faults=[Fault(kind="cut_stream")])
    assert send([user("hello")], streamed=True).stop_reason is None


def test_the_key_and_a_url_without_v1(claude, simulator):
    simulator.behaviour = Behaviour(api_key="right", thinks_by_default=False)
    request = {"model": "sim", "max_tokens": 99, "messages": [user("hello")]}
    with pytest.raises(anthropic.AuthenticationError):
        claude.messages.create(**request)
    assert claude.messages.create(**request, extra_headers={"x-api-key": "right"}).stop_reason == "end_turn"
    client = claude.with_options(api_key="right", base_url=simulator.url.removesuffix("/v1"))
    assert [block.type for block in client.messages.create(**request).content] == ["text"]
