import anthropic
import openai
import pytest

from ablate.simulator.behaviour import Behaviour
from ablate.simulator.prompt import Answer
from ablate.simulator.server import Simulator


def scripted_player(prompt):
    last = prompt.entries[-1]
    if "summarise" in last.text.lower():
        return Answer("A summary.")
    reasoning = f"Private thought about {last.text[:20]}."
    if prompt.tools and last.text == "use a tool":
        return Answer("Looking.", reasoning, tuple((tool.name, {"n": 1}) for tool in prompt.tools))
    return Answer(f"ACTION{prompt.seed}", reasoning)


class Chat:
    """A conversation with the simulator, through the real SDK with its validation on."""

    def __init__(self, client):
        self.client = client
        self.items = [{"role": "developer", "content": "Play."}]
        self.stream = False

    def send(self, items=None, **settings):
        settings = {"model": "sim", "store": False, "extra_body": {"input": items or self.items}} | settings
        if not self.stream:
            return self.client.responses.create(**settings)
        return list(self.client.responses.create(stream=True, **settings))[-1].response

    def say(self, text, /, **settings):
        asked = [*self.items, {"role": "user", "content": text}]
        response = self.send(asked, **settings)
        self.items = asked + [item.to_dict() for item in response.output]
        return response

    def play(self, turns, **settings):
        """Each turn adds three items: the user's, reasoning and a message."""
        return [self.say(f"frame {turn}", **settings) for turn in range(turns)]


@pytest.fixture(scope="module")
def served():
    with (
        Simulator(player=scripted_player, record=True) as simulator,
        openai.OpenAI(
            base_url=simulator.url, api_key="key", max_retries=0, _strict_response_validation=True
        ) as client,
    ):
        yield simulator, client


@pytest.fixture
def simulator(served):
    served[0].behaviour = Behaviour()
    served[0].requests.clear()
    return served[0]


@pytest.fixture
def chat(served, simulator):
    return Chat(served[1])


@pytest.fixture(params=["whole", "streamed"])
def either_chat(request, chat):
    chat.stream = request.param == "streamed"
    return chat


@pytest.fixture
def seen(simulator):
    """The texts of one kind of entry in the latest prompt."""
    return lambda kind: [entry.text for entry in simulator.requests[-1].prompt.entries if entry.kind == kind]


@pytest.fixture(scope="module")
def claude(served):
    with anthropic.Anthropic(
        base_url=served[0].url, api_key="key", max_retries=0, _strict_response_validation=True
    ) as client:
        yield client
