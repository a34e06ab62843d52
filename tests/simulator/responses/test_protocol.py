import base64

import openai
import pytest

from ablate.simulator.behaviour import Behaviour
from ablate.simulator.prompt import Entry

TOOLS = [{"type": "function", "name": name, "parameters": {}, "strict": False} for name in ("look", "run")]
COMPACT = [{"type": "compaction", "compact_threshold": 1000}]
HELLO = {"role": "user", "content": "hello"}


def kinds(response):
    return [item.type for item in response.output]


def results(response):
    calls = [item for item in response.output if item.type == "function_call"]
    return [{"type": "function_call_output", "call_id": call.call_id, "output": "done"} for call in calls]


def test_a_reply_and_its_usage(either_chat, simulator):
    response = either_chat.say("é", model="any-name", extra_headers={"x-ablate-seed": "3"})
    assert (response.output_text, response.model, response.status) == ("ACTION3", "any-name", "completed")
    assert simulator.requests[0].prompt.entries == (Entry("system", "Play."), Entry("user", "é"))
    usage = response.usage
    assert usage.input_tokens == (5 + 4) + (2 + 4)
    assert usage.output_tokens_details.reasoning_tokens == len("Private thought about é.".encode()) + 4
    assert usage.output_tokens == usage.output_tokens_details.reasoning_tokens + 7 + 4
    assert either_chat.say("x", model="any-name").usage.input_tokens == usage.total_tokens + 1 + 4


def test_instructions_and_a_plain_string(chat, simulator):
    chat.client.responses.create(model="sim", instructions="Rules.", input="hello")
    assert simulator.requests[0].prompt.entries == (Entry("system", "Rules."), Entry("user", "hello"))


def test_the_sdk_can_assemble_the_stream(chat):
    with chat.client.responses.stream(model="sim", input="use a tool", tools=TOOLS[:1]) as stream:
        events = list(stream)
        final = stream.get_final_response()
    assert " ".join(event.type.removeprefix("response.") for event in events) == (
        "created in_progress output_item.added output_item.done "
        "output_item.added content_part.added output_text.delta output_text.delta output_text.done "
        "content_part.done output_item.done output_item.added function_call_arguments.delta "
        "function_call_arguments.delta function_call_arguments.done output_item.done completed"
    )
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert events[7].snapshot == final.output_text == "Looking."
    assert events[2].item.encrypted_content != events[3].item.encrypted_content
    assert events[3].item.encrypted_content == final.output[0].encrypted_content


def test_blobs_are_opaque_repeatable_and_distinct(chat):
    first, again = chat.send([HELLO]), chat.send([HELLO])
    assert first.output == again.output
    assert b"Private" not in base64.urlsafe_b64decode(first.output[0].encrypted_content)
    assert chat.send([HELLO], extra_headers={"x-ablate-seed": "1"}).output[0].id != first.output[0].id
    ids = set()
    for _ in range(4):
        ids.add(chat.say("the same frame").output[0].id)
        chat.items = chat.items[-3:]
    assert len(ids) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda blob, other: blob[:30] + ("A" if blob[30] != "A" else "B") + blob[31:],
        lambda blob, other: blob[:-4],
        lambda blob, other: blob + "\n",
        lambda blob, other: "é",
        lambda blob, other: "",
        lambda blob, other: other,
    ],
)
def test_a_changed_blob_is_rejected(chat, damage):
    chat.play(2)
    chat.items[2]["encrypted_content"] = damage(*(chat.items[i]["encrypted_content"] for i in (2, 5)))
    with pytest.raises(openai.BadRequestError) as caught:
        chat.say("next")
    assert (caught.value.code, caught.value.param) == ("invalid_encrypted_content", None)


def without(item, key):
    return {name: value for name, value in item.items() if name != key}


@pytest.mark.parametrize(
    ("arrange", "status", "message"),
    [
        (lambda r, m, c, o: [r], 400, "without its required following item"),
        (lambda r, m, c, o: [r, c, m, o], 400, "without its required following item"),
        (lambda r, m, c, o: [r, without(m, "id")], 400, "without its required following item"),
        (lambda r, m, c, o: [m], 400, "without its required 'reasoning' item"),
        (lambda r, m, c, o: [c, o], 400, "without its required 'reasoning' item"),
        (lambda r, m, c, o: [without(r, "encrypted_content"), m], 404, "Items are not persisted"),
        (lambda r, m, c, o: [without(r, "summary"), m], 400, "summary"),
        (lambda r, m, c, o: [r, m, r, m], 400, "Duplicate item"),
        (lambda r, m, c, o: [r, m, c], 400, "No tool output found"),
        (lambda r, m, c, o: [r, m, o], 400, "No tool call found"),
        (lambda r, m, c, o: [r, m, c | {"async_": None}, o], 400, "async_"),
        (lambda r, m, c, o: [HELLO | {"phase": "commentary"}], 400, "phase"),
        (lambda r, m, c, o: [HELLO | {"content": m["content"]}], 400, "input_text"),
        (lambda r, m, c, o: [{"type": "item_reference", "id": m["id"]}], 400, "item_reference"),
        (lambda r, m, c, o: [{"type": "compaction", **without(without(r, "type"), "summary")}], 400, "verif"),
        (lambda r, m, c, o: [7], 400, r"input\[1\]"),
    ],
)
def test_misarranged_input_is_refused(chat, arrange, status, message):
    [result] = results(chat.say("use a tool", tools=TOOLS[:1]))
    with pytest.raises(openai.APIStatusError, match=message) as caught:
        chat.send([HELLO, *arrange(*chat.items[2:], result), HELLO])
    assert caught.value.status_code == status


def test_the_discard_recipe_is_accepted(chat, seen):
    [result] = results(chat.say("use a tool", tools=TOOLS[:1]))
    chat.send([without(item, "id") for item in chat.items if item.get("type") != "reasoning"] + [result])
    assert (seen("reasoning"), seen("assistant"), seen("tool_call")) == ([], ["Looking."], ['{"n":1}'])


@pytest.mark.parametrize(
    "setting",
    [
        {"seed": 1},
        {"store": True},
        {"previous_response_id": "resp_1"},
        {"conversation": "conv_1"},
        {"truncation": "auto"},
        {"top_p": 1},
        {"max_output_tokens": 15},
        {"reasoning": {"context": "everything"}},
        {"tool_choice": "required"},
        {"input": []},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(chat, setting):
    with pytest.raises(openai.BadRequestError, match=next(iter(setting))) as caught:
        chat.send(extra_body={"input": [HELLO]} | setting)
    assert caught.value.response.headers["x-ablate-simulated"] == "true"


def test_a_tool_loop_keeps_its_reasoning_under_current_turn(either_chat, simulator, seen):
    settings = {"tools": TOOLS, "reasoning": {"context": "current_turn"}}
    earlier = either_chat.say("hello", **settings)
    calling = either_chat.say("use a tool", **settings)
    assert calling.output[1].phase == "commentary"
    response = either_chat.send(either_chat.items + results(calling), **settings)
    assert simulator.requests[-1].prompt.entries[-1] == Entry("tool_result", "done", "run")
    assert seen("reasoning") == ["Private thought about use a tool."]
    assert response.reasoning.context == "current_turn"
    assert [(t.id, t.reason) for t in response.input_transformations] == [
        (earlier.output[0].id, "turn_boundary")
    ]


@pytest.mark.parametrize(
    ("text", "settings", "called"),
    [
        ("use a tool", {}, ["look", "run"]),
        ("use a tool", {"tool_choice": "none"}, []),
        ("use a tool", {"parallel_tool_calls": False}, ["look"]),
        ("hello", {"tool_choice": "required"}, ["look"]),
        ("hello", {"tool_choice": {"type": "function", "name": "run"}}, ["run"]),
    ],
)
def test_tool_choice(chat, text, settings, called):
    response = chat.say(text, tools=TOOLS, **settings)
    assert [item.name for item in response.output if item.type == "function_call"] == called


def test_the_window_holds_exactly_its_size(either_chat, simulator):
    simulator.behaviour = Behaviour(window=104)
    assert either_chat.send([HELLO | {"content": "x" * 100}]).usage.input_tokens == 104
    with pytest.raises(openai.BadRequestError) as caught:
        either_chat.send([HELLO | {"content": "x" * 101}])
    assert (caught.value.code, caught.value.param) == ("context_length_exceeded", "input")


@pytest.mark.parametrize(("limit", "text"), [(16, ""), (32, ""), (39, "ACT")])
def test_the_output_limit_covers_reasoning(either_chat, limit, text):
    response = either_chat.say("hello", max_output_tokens=limit)
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert kinds(response) == (["reasoning", "message"] if text else ["reasoning"])
    assert (response.output_text, response.usage.output_tokens) == (text, limit)


def test_compaction_comes_last_and_stands_for_all_before_it(either_chat, simulator):
    before = either_chat.say("x" * 800, context_management=COMPACT)
    assert kinds(before) == ["reasoning", "message"]
    response = either_chat.say("y" * 100, context_management=COMPACT)
    assert response.usage.input_tokens < 1000
    assert kinds(response) == ["reasoning", "message", "compaction"]
    assert response.usage.output_tokens == before.usage.output_tokens + len("A summary.") + 4
    system, compaction = either_chat.items[0], either_chat.items[-1]
    unpruned = either_chat.say("hello")
    assert [entry.text for entry in simulator.requests[-1].prompt.entries] == ["Play.", "A summary.", "hello"]
    pruned = either_chat.send([system, compaction, *either_chat.items[-3:], HELLO])
    assert pruned.input_transformations == []
    assert pruned.usage.input_tokens == unpruned.usage.total_tokens + 9


def test_compaction_comes_before_a_tool_call(either_chat, seen):
    either_chat.say("x" * 1000, tools=TOOLS[:1])
    response = either_chat.say("use a tool", tools=TOOLS[:1], context_management=COMPACT)
    assert kinds(response) == ["compaction", "reasoning", "message", "function_call"]
    either_chat.send(either_chat.items + results(response), tools=TOOLS[:1])
    assert (seen("user"), seen("reasoning")) == ([], ["Private thought about use a tool."])
