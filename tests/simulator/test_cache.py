import pytest


@pytest.fixture
def key(request):
    return {"prompt_cache_key": request.node.name[-64:]}


def cache(response):
    details = response.usage.input_tokens_details
    return details.cached_tokens, details.cache_write_tokens


def test_appending_reads_the_previous_input_and_writes_the_rest(chat, key):
    first, second = chat.say("x" * 2000, **key), chat.say("next", **key)
    size = first.usage.input_tokens
    assert cache(first) == (0, size)
    assert cache(second) == (size, second.usage.input_tokens - size)
    assert cache(chat.say("next", prompt_cache_key="another key"))[0] == 0


def test_a_cut_leaves_only_the_system_prompt_cached(chat, key):
    chat.items[0]["content"] = "x" * 2000
    chat.play(3, **key)
    del chat.items[1:4]
    assert cache(chat.say("next", **key))[0] == 2004


@pytest.mark.parametrize(("size", "written"), [(1023, 0), (1024, 1024)])
def test_short_prompts_are_not_cached(chat, key, size, written):
    assert cache(chat.say("x" * (size - 13), **key)) == (0, written)


def test_explicit_mode_without_breakpoints_is_off(chat, key):
    assert cache(chat.say("x" * 2000, prompt_cache_options={"mode": "explicit"}, **key)) == (0, 0)
