import pytest

SYSTEM = "Play well. " * 100
TOOL = {"name": "look", "description": "Looks."}
SCHEMA = {"type": "object"}
TURNS = [["a note", "use a tool"], ["frame 1"]]


def responses_step(client, history, choice):
    tools = [{"type": "function", "parameters": SCHEMA, **TOOL}]
    items = [{"role": "developer", "content": SYSTEM}, *history]
    output = client.responses.create(model="sim", input=items, tools=tools, tool_choice=choice).output
    calls = [item.call_id for item in output if item.type == "function_call"]
    results = [{"type": "function_call_output", "call_id": id, "output": "ok"} for id in calls]
    return [item.to_dict() for item in output], results


def chat_step(client, history, choice):
    tools = [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]
    messages = [{"role": "system", "content": SYSTEM}, *history]
    reply = client.chat.completions.create(model="sim", messages=messages, tools=tools, tool_choice=choice)
    message = reply.choices[0].message
    results = [{"role": "tool", "tool_call_id": c.id, "content": "ok"} for c in message.tool_calls or ()]
    return [message.to_dict()], results


def messages_step(client, history, choice):
    content = client.messages.create(
        model="sim",
        max_tokens=999,
        system=SYSTEM,
        messages=history,
        tools=[TOOL | {"input_schema": SCHEMA}],
        tool_choice={"type": choice},
        cache_control={"type": "ephemeral"},
    ).content
    calls = [block.id for block in content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": id, "content": "ok"} for id in calls]
    said = {"role": "assistant", "content": [block.to_dict() for block in content]}
    return [said], [{"role": "user", "content": [result]} for result in results]


@pytest.mark.parametrize("choice", ["auto", "none"])
def test_one_conversation_gives_the_same_prompts_and_tokens(served, simulator, claude, choice):
    def play(step, client, part):
        simulator.requests.clear()
        before, history = simulator.bill, []
        for texts in TURNS:
            more = [{"role": "user", "content": [{"type": part, "text": text} for text in texts]}]
            while more:
                history += more
                said, more = step(client, history, choice)
                history += said
        spent = {key: total - getattr(before, key) for key, total in simulator.bill._asdict().items()}
        totals = [spent[key] for key in ("input_tokens", "output_tokens", "reasoning_tokens")]
        return [exchange.prompt for exchange in simulator.requests], totals

    prompts, totals = play(responses_step, served[1], "input_text")
    assert play(messages_step, claude, "text") == (prompts, totals)
    assert play(chat_step, served[1], "text") == (prompts, totals)
    assert (len(prompts), len(prompts[-1].tools)) == ((3, 1) if choice == "auto" else (2, 0))
    assert [entry.kind for entry in prompts[-1].entries[:4]] == ["system", "user", "user", "reasoning"]
