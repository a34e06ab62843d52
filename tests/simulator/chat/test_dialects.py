import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState

from ablate.simulator.behaviour import Behaviour, Fault

TOOLS = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in "ab"]
DIALECTS = [
    "reasoning",
    "reasoning_content",
    "deepseek",
    "openrouter",
    "gemini",
    "think_tags",
    "closing_think_tag",
]
HELLO = [{"role": "user", "content": "hello"}]
THOUGHT = "Private thought about use a tool."


@pytest.fixture
def send(served, simulator):
    def send(messages=HELLO, **settings):
        return served[1].chat.completions.create(model="sim", messages=messages, **settings)

    return send


@pytest.fixture
def tool_loop(send, simulator):
    def start(**switches):
        simulator.behaviour = Behaviour(**switches)
        asked = {"role": "user", "content": "use a tool"}
        message = send([asked], tools=TOOLS).choices[0].message
        results = [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in message.tool_calls]
        return [asked, message.to_dict(), *results]

    return start


@pytest.mark.parametrize("dialect", DIALECTS)
def test_reasoning_round_trips(send, tool_loop, seen, dialect):
    send(tool_loop(chat_dialect=dialect) + HELLO, tools=TOOLS)
    assert (seen("reasoning"), seen("assistant")) == ([THOUGHT], ["Looking."])


@pytest.mark.parametrize("dialect", [dialect for dialect in DIALECTS if dialect != "openrouter"])
def test_a_stream_builds_the_same_message(send, tool_loop, dialect):
    asked, whole, *_ = tool_loop(chat_dialect=dialect)
    state = ChatCompletionStreamState()
    for chunk in send([asked], tools=TOOLS, stream=True):
        assert chunk.usage is None
        state.handle_chunk(chunk)
    choice = state.current_completion_snapshot.choices[0]
    built = choice.message.model_dump(exclude_none=True)
    for call in built["tool_calls"]:
        del call["index"]
    assert (built, choice.finish_reason) == (whole, "tool_calls")


def test_streamed_details_must_be_joined(send, tool_loop):
    history = tool_loop(chat_dialect="openrouter")
    deltas = [chunk.choices[0].delta.to_dict() for chunk in send(history[:1], tools=TOOLS, stream=True)]
    parts = [part for delta in deltas for part in delta.get("reasoning_details", [])]
    joined = parts[-1] | {"text": "".join(part.get("text", "") for part in parts)}
    assert [joined] == history[1]["reasoning_details"]
    history[1]["reasoning_details"] = parts
    with pytest.raises(openai.BadRequestError, match="signature"):
        send(history, tools=TOOLS)


@pytest.mark.parametrize(
    "switches",
    [
        {"chat_dialect": "deepseek"},
        {"chat_dialect": "reasoning_content", "chat_reads": "reasoning"},
        {"needs_preserve_thinking": True},
        {"replayed_reasoning": "ignored"},
    ],
)
def test_silent_losses(send, tool_loop, seen, switches):
    send(tool_loop(**switches) + HELLO)
    assert seen("reasoning") == []


def test_preserve_thinking(send, tool_loop, seen):
    history = tool_loop(needs_preserve_thinking=True) + HELLO
    send(history, extra_body={"chat_template_kwargs": {"preserve_thinking": True}})
    assert seen("reasoning") == [THOUGHT]


def test_deepseek_needs_reasoning_with_tools(send, tool_loop):
    history = tool_loop(chat_dialect="deepseek")
    del history[1]["reasoning_content"]
    with pytest.raises(openai.BadRequestError, match="must be passed back"):
        send(history + HELLO, tools=TOOLS)


def test_gemini_checks_the_current_turn_and_hides_thoughts_from_the_count(send, tool_loop):
    history = tool_loop(chat_dialect="gemini")
    del history[1]["tool_calls"][0]["extra_content"]
    with pytest.raises(openai.BadRequestError) as error:
        send(history, tools=TOOLS)
    assert "thought_signature" in error.value.body[0]["error"]["message"]
    usage = send(history + HELLO).usage
    assert usage.completion_tokens == len("ACTION0") + 4 < usage.total_tokens - usage.prompt_tokens


@pytest.mark.parametrize("limit", ["max_tokens", "max_completion_tokens"])
def test_a_cut_off_leaves_the_tag_open(send, simulator, limit):
    simulator.behaviour = Behaviour(chat_dialect="think_tags")
    choice = send(**{limit: 11}).choices[0]
    assert (choice.message.content, choice.finish_reason) == ("<think>\nPrivate", "length")


@pytest.mark.parametrize(
    ("dialect", "text"), [("reasoning", "maximum context length is 5"), ("reasoning_content", "context size")]
)
def test_overflow(send, simulator, dialect, text):
    simulator.behaviour = Behaviour(chat_dialect=dialect, window=5)
    with pytest.raises(openai.BadRequestError, match=text):
        send()


@pytest.mark.parametrize("kind", ["overloaded_in_stream", "overflow_nested_event"])
def test_errors_inside_a_stream(send, simulator, kind):
    simulator.behaviour = Behaviour(faults=[Fault(kind=kind)])
    stream = send(stream=True)
    with pytest.raises(openai.APIError):
        list(stream)


def test_a_cut_stream_has_no_finish_and_no_usage(send, simulator):
    simulator.behaviour = Behaviour(faults=[Fault(kind="cut_stream", requests=[1])])
    cut, whole = (list(send(stream=True, stream_options={"include_usage": True})) for _ in range(2))
    assert (cut[-1].choices[0].finish_reason, cut[-1].usage) == (None, None)
    assert (whole[-2].choices[0].finish_reason, whole[-1].usage.prompt_tokens) == ("stop", 9)
