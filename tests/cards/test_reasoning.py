"""A provider with a tokenizer of its own echoes `all_turns`, and a gateway before it may drop reasoning."""

from dataclasses import dataclass, field
from random import Random

import pytest

from ablate.cards.card import Fields
from ablate.cards.declaration import Declaration
from ablate.cards.observer import Observer
from ablate.cards.traffic import Exchange, Item, MainLine, Receipt, Usage, tokens_of
from ablate.cards.verdicts import judge

RETAIN = Declaration(
    fields=Fields(**dict.fromkeys(Fields.model_fields, "")),
    retains_reasoning=True,
    cut_method=None,
    memory=None,
    counts_replayed_reasoning=True,
    replay_proven=True,
)
HISTORIES = ("full", "truncate", "slide", "summary", "compaction")
# The tokens lost, given the reasoning sent, the turn, and the reasoning that has been through a cut.
LOSSES = {
    "half of each": lambda sent, turn, cut: tokens_of(sent) // 2,
    "the end of long ones": lambda sent, turn, cut: sum(max(0, item.tokens - 1000) for item in sent),
    "all but the newest": lambda sent, turn, cut: tokens_of(sent[:-1]),
    "all but the newest four": lambda sent, turn, cut: tokens_of(sent[:-4]),
    "every third": lambda sent, turn, cut: tokens_of(i for i in sent if int(i.fingerprint[1:]) % 3 == 0),
    "half, late": lambda sent, turn, cut: (turn > 45) * tokens_of(sent) // 2,
    "half, once": lambda sent, turn, cut: (turn == 30) * tokens_of(sent) // 2,
}
LOSSES_AT_CUTS = {
    "all, from the first cut": lambda sent, turn, cut: bool(cut) * tokens_of(sent),
    "the tail's": lambda sent, turn, cut: tokens_of(cut.intersection(sent)),
    "half the tail's": lambda sent, turn, cut: tokens_of(cut.intersection(sent)) // 2,
}


@dataclass
class Episode:
    history: str
    seed: int = 0
    same_tokenizer: bool = False
    loss: object = lambda sent, turn, cut: 0
    thought: int | None = None
    board_noise: int = 5
    has_usage: bool = True
    animated: bool = False
    real: dict = field(default_factory=dict)

    def verdict(self):
        self.random, self.line, self.observer = Random(self.seed), MainLine(), Observer()
        system, turns, through_a_cut = self.item("system", "s", 1600, 400), [], set()
        for turn in range(60):
            if len(turns) > (2 if self.animated else 12) and self.history != "full":
                turns = self.cut(system, turns, turn)
                through_a_cut |= {item for items in turns for item in items}
            # Each level's board costs a different number of tokens for the same bytes.
            board = (1500, 900, 2100, 1200)[turn // 17] + self.random.randint(0, self.board_noise)
            frames = self.random.choice((3, 7)) if self.animated and turn else 1
            turns.append([self.item("user", f"u{turn}", 4300 * frames, board * frames)])
            request = [system, *(item for items in turns for item in items)]
            thought = self.thought or int(self.random.lognormvariate(6.5, 0.8))
            reply = [self.item("reasoning", f"r{turn}", thought), self.item("assistant", f"a{turn}", 90, 25)]
            lost = self.loss([item for item in request if item.kind == "reasoning"], turn, through_a_cut)
            self.call("act", request, reply, lost)
            turns[-1] += reply
        return judge(RETAIN, self.observer.finish(), {})["reasoning"][0]

    def cut(self, system, turns, turn):
        tail = turns[1:] if self.history == "slide" else turns[-7:]
        if self.history in ("truncate", "slide"):
            return tail
        summary = self.item(self.history, f"c{turn}", 4000, 1000)
        self.call(self.history, [system, *(item for items in turns for item in items)], [summary], 0)
        return [[summary], *tail]

    def item(self, kind, name, estimate, real=None):
        self.real[name] = real or estimate
        return Item(kind, name, self.real[name] if self.same_tokenizer else estimate)

    def call(self, purpose, request, reply, lost):
        read, written = (sum(self.real[item.fingerprint] for item in items) for items in (request, reply))
        usage = Usage(read - lost, 0, 0, written, tokens_of(reply, "reasoning"))
        figures = {"usage": usage, "context_tokens": usage.input_tokens} if self.has_usage else {}
        receipt = Receipt("m", reasoning_mode="all_turns", removed=[], **figures)
        exchange = Exchange(
            purpose=purpose, sent=self.line.compress(request), received=reply, receipt=receipt
        )
        self.line.follow(exchange)
        self.observer.see(exchange)


def verdicts(history, **settings):
    return {
        Episode(history, seed, same_tokenizer, **settings).verdict()
        for seed in range(5)
        for same_tokenizer in (False, True)
    }


@pytest.mark.parametrize("history", HISTORIES)
def test_an_honest_provider_is_confirmed(history):
    assert verdicts(history) == {"confirmed"}


@pytest.mark.parametrize("history", HISTORIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_partial_loss_is_never_confirmed(history, loss):
    assert "confirmed" not in verdicts(history, loss=LOSSES[loss])


@pytest.mark.parametrize("history", HISTORIES[1:])
@pytest.mark.parametrize("loss", LOSSES_AT_CUTS)
def test_a_loss_that_starts_at_a_cut_is_never_confirmed(history, loss):
    assert "confirmed" not in verdicts(history, loss=LOSSES_AT_CUTS[loss])


@pytest.mark.parametrize("thought", [150, 300, 600])
def test_an_opening_unlike_any_later_board_raises_no_doubt(thought):
    for seed in range(10):
        episode = Episode("slide", seed, animated=True, thought=thought)
        episode.verdict()
        assert not episode.observer.finish().balance.doubted


def test_replies_of_one_length_do_not_pass_a_loss_off_as_a_simpler_board():
    assert "confirmed" not in verdicts("full", thought=300, loss=LOSSES["all but the newest four"])
    assert (
        Episode("full", same_tokenizer=True, thought=300, loss=LOSSES["half of each"]).verdict()
        == "unverified"
    )


@pytest.mark.parametrize("blindness", [{"has_usage": False}, {"board_noise": 3000}])
def test_an_echo_confirms_nothing_where_the_counts_could_hide_a_loss(blindness):
    assert Episode("truncate", **blindness).verdict() == "unverified"
