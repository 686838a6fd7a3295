"""Captioning with an embedding reward (Ren et al., 2017): a policy, a value network, and a search that asks both."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.basis import Basis
from core.models.heads.critics import TextReader, undecided
from core.models.heads.head import Memory, Size, for_each_row, up_to_end
from core.models.heads.parts import WholePhoto
from core.models.heads.rescoring import RescoringCaptioner
from core.models.heads.views import WHOLE
from core.models.heads.words import END
from core.papers.show_tell import ShowTell
from core.training.heads.material import Example, padded_captions
from core.training.heads.objectives import HeadObjective, SideLesson
from core.training.heads.paper import CAPTIONS, MATCHING, Paper, Stage
from core.training.heads.policy import word_log_probs
from core.training.heads.ranking import two_way_hinge
from core.training.heads.sampling import FREE, write_freely

POLICY_WEIGHT, WORDS_VALUED = 0.4, 10
"""The paper's lambda, and how many of a step's likeliest words the value network looks ahead from."""
_MARGIN, _TEMPERATURE, _WORDS_HANDED_OVER = 0.2, 0.7, 14


class VisualSemantic(nn.Module):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.photo, self.reader = WholePhoto(basis, size.hidden), TextReader(basis, size.hidden, nn.GRU)

    def embed(self, whole: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return functional.normalize(self.photo(whole).float()), functional.normalize(self.reader.whole(tokens))

    def forward(self, whole: Tensor, tokens: Tensor) -> Tensor:
        """Each row's reward."""
        return torch.linalg.vecdot(*self.embed(whole, tokens))


class ValueNetwork(nn.Module):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.photo, self.reader = WholePhoto(basis, size.width), TextReader(basis, size.width)
        self.layers = nn.Sequential(nn.Linear(3 * size.width, size.hidden), nn.ReLU(), undecided(size.hidden, 1))

    def forward(self, whole: Tensor, tokens: Tensor) -> Tensor:
        """[rows, steps + 1]: the reward to expect of each prefix, from the empty one on."""
        return self._value(whole, self.reader(functional.pad(tokens, (1, 0), value=END)))

    def ahead(self, whole: Tensor, tokens: Tensor, words: Tensor) -> Tensor:
        """[rows, words]: of each row with each of its `words` added."""
        lstm, embeddings = self.reader.layer, self.reader.embeddings
        _, state = lstm(embeddings[functional.pad(tokens, (1, 0), value=END)])
        state = tuple(part.repeat_interleave(words.shape[1], dim=1) for part in state)
        return self._value(whole, lstm(embeddings[words.reshape(-1, 1)], state)[0].reshape(*words.shape, -1))

    def _value(self, whole: Tensor, prefixes: Tensor) -> Tensor:
        photo = self.photo(whole)[:, None].expand_as(prefixes)
        return self.layers(torch.cat([photo, prefixes, photo * prefixes], dim=2))[..., 0].float()


class EmbeddingReward(ShowTell):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.reward, self.value = VisualSemantic(basis, size), ValueNetwork(basis, size)


class LookaheadCaptioner(RescoringCaptioner):
    head: EmbeddingReward
    policy_weight = POLICY_WEIGHT

    def rescore(self, memory: Memory, tokens: Tensor, log_probs: Tensor) -> Tensor:
        """The paper's score over lambda, which keeps it in nats. A rarer word gets the least of the others' values."""
        words = log_probs.topk(min(WORDS_VALUED, log_probs.shape[1])).indices
        values = self.head.value.ahead(memory[WHOLE], tokens, words)
        values = values.amin(dim=1, keepdim=True).expand_as(log_probs).scatter(1, words, values)
        return log_probs + (1 / self.policy_weight - 1) * values


class Embed(SideLesson):
    head: EmbeddingReward

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        whole = self.room.training.wholes_of(batch, self.head.device)
        photos, texts = self.head.reward.embed(whole, padded_captions(batch, whole.device, each=1)[0])
        return {"ranking": two_way_hinge((photos @ texts.T).float(), _MARGIN)}


class Evaluate(SideLesson):
    """The value of one random prefix of each of the policy's captions is to be that caption's reward."""

    head: EmbeddingReward

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        self.head.eval()
        memory = self.remember(batch)
        tokens = write_freely(self.head, memory, 2 * len(batch), _TEMPERATURE)
        errors = shortfalls(self.head, memory, tokens)
        lengths = torch.rand_like(errors[:, :1]) * (up_to_end(tokens).sum(dim=1, keepdim=True) + 1)
        return {"value": errors.gather(1, lengths.long()).square().mean()}


class ActorCritic(HeadObjective):
    """Ever more of a caption's last words are the policy's own. Those before them are learned by cross-entropy."""

    head: EmbeddingReward

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        self.head.eval()
        memory, truths, real = self.read(batch)
        places = torch.arange(truths.shape[1], device=truths.device)
        kept = places < real.sum(dim=1, keepdim=True) - 1 - math.ceil(self.progress * _WORDS_HANDED_OVER)
        tokens = write_freely(self.head, memory, len(truths), _TEMPERATURE, truths.where(kept, FREE))
        taught = torch.arange(tokens.shape[1], device=tokens.device) < kept.sum(dim=1, keepdim=True)
        own, errors = up_to_end(tokens) & ~taught, shortfalls(self.head, memory, tokens)
        advantages = errors[:, :-1].detach() / errors[:, :-1].detach()[own].square().mean().sqrt().clamp(min=1e-3)
        policy = (advantages * word_log_probs(self.head, memory, tokens, _TEMPERATURE))[own]
        losses = {"policy": -policy.mean(), "value": errors[:, 1:][own].square().mean()}
        return losses | (self.losses(self.head.unroll(memory, truths), truths, kept) if kept.any() else {})


def shortfalls(head: EmbeddingReward, memory: Memory, tokens: Tensor) -> Tensor:
    """[rows, steps + 1]: the reward, less the value of each prefix."""
    whole = for_each_row(memory[WHOLE], len(tokens))
    return head.reward(whole, tokens).detach()[:, None] - head.value(whole, tokens)


EMBEDDING_REWARD = Paper(
    EmbeddingReward,
    Size(512, 512),
    f"""\
The policy is `show-tell`. A caption's reward is its cosine with the photo, in an embedding that is trained by a two-way
ranking loss and then frozen, so it needs no references. A value network learns the reward to expect of a prefix. Then
both learn as actor and critic, while ever more of a caption's last words pass from cross-entropy to the reward. The
search adds each word's value to its log-probability, with a lambda of {POLICY_WEIGHT}.

Departures: the value network also reads the product of photo and prefix. It looks ahead from a step's {WORDS_VALUED}
likeliest words. Captions are sampled at a temperature of {_TEMPERATURE}, and advantages are scaled to a spread of
1.""",
    (
        CAPTIONS,
        Stage(Embed, replace(MATCHING, name="embedding", epochs=12, batch_size=100)),
        Stage(Evaluate, replace(MATCHING, name="values", epochs=6)),
        Stage(
            ActorCritic,
            replace(MATCHING, name="actor-critic", epochs=3, learning_rate=1.5e-4, weight_decay=0),
            measured_as="actor-critic training",
        ),
    ),
)
