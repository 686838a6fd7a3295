"""Show, Recall, and Tell (Wang et al., 2020): the captions of like photos guide the sentence, and lend it words."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, GATE, RECALLED, Memory, Size, State, Trace, at, for_each_row
from core.models.heads.parts import CELLS, KEYS, PRESENT, Attention
from core.models.heads.views import WHOLE
from core.models.heads.words import END, RESERVED
from core.papers.recall_index import MOST_INDEXED, RECALLED_CAPTIONS, CaptionIndex, Retrieve, index_facts
from core.papers.up_down import UP_DOWN, UpDown
from core.training.heads.material import Pictured
from core.training.heads.objectives import CrossEntropy, HeadObjective
from core.training.heads.paper import CAPTIONS, MATCHING, REWARDS, Stage
from core.training.heads.policy import SelfCritical
from core.training.heads.sampling import write_freely

OWNER = "owner"
"""Beside the views: each photo's number, if it is a training photo."""
WORDS, COPYING, SWITCH, MAY_COPY = "recalled_words", "copying", "switch", "may_copy"
COPYING_WEIGHT = 0.2
_LEAST_CHANCE = 1e-30


class Recall(UpDown):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.word_out = nn.Linear(size.hidden + 2 * size.width, self.embeddings.shape[1], bias=False)
        self.index, self.recalling = CaptionIndex(basis, size), Attention(size.width, size.hidden, size.attention)
        self.switch = nn.Linear(size.hidden + 2 * size.width, 1)

    def look(self, views: Memory) -> Memory:
        return super().look(views) | self.recollect(self.index.nearest(views[WHOLE], views.get(OWNER)))

    def recollect(self, captions: Tensor) -> Memory:
        """From each photo's recalled captions, the set of their words."""
        used = captions.new_zeros(len(captions), len(self.embeddings)).scatter(1, captions.flatten(1), 1)
        used[:, : len(RESERVED)] = 0
        used[:, END] = ~used.any(dim=1)  # attention needs something to weigh
        present, words = used.topk(int(used.sum(dim=1).max()))
        found = self.recalling.remember(self.embed(words), present.bool())
        own = {RECALLED: captions, WORDS: words, MAY_COPY: self.embeddings.new_ones(len(words))}
        return own | {f"{WORDS}_{name}": values for name, values in found.items()}

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        state, trace = super().step(memory, state, word)
        speaking = state[2]
        guide, copying = self.recalling({name: memory[f"{WORDS}_{name}"] for name in (CELLS, KEYS, PRESENT)}, speaking)
        switch = self.switch(torch.cat([speaking, guide, word], dim=1))[:, 0].float().sigmoid()
        return state, trace | {
            FEATURES: torch.cat([trace[FEATURES], guide], dim=1),
            WORDS: for_each_row(memory[WORDS], len(word)),
            COPYING: copying,
            SWITCH: switch * for_each_row(memory[MAY_COPY], len(word)),
        }

    def log_probs(self, trace: Trace) -> Tensor:
        """Only the recalled words need the sum of two chances."""
        switch, words = trace[SWITCH][:, None], trace[WORDS]
        written = super().log_probs(trace) + (1 - switch).clamp(min=_LEAST_CHANCE).log()
        either = written.gather(1, words).exp() + switch * trace[COPYING]
        return written.scatter(1, words, either.clamp(min=_LEAST_CHANCE).log())

    def explain(self, memory: Memory, tokens: Tensor) -> Trace:
        trace = self.unroll(memory, tokens)
        copied = copy_chances(trace, tokens)
        chances = self.true_log_probs(at(trace, torch.ones_like(tokens, dtype=torch.bool)), tokens.flatten()).exp()
        return trace | {GATE: (copied / chances.view_as(copied).clamp(min=_LEAST_CHANCE)).clamp(max=1)}


def copy_chances(trace: Trace, tokens: Tensor) -> Tensor:
    """[rows, steps]: that each token is copied."""
    return trace[SWITCH] * (trace[COPYING] * (trace[WORDS] == tokens[..., None])).sum(dim=2)


class WithoutOwnCaptions(HeadObjective):
    def remember(self, batch: Sequence[Pictured]) -> Memory:
        owners = torch.tensor([example.photo for example in batch], device=self.head.device)
        return self.head.look(self.head.tensors(self.room.training.views_of(batch)) | {OWNER: owners})


class LearnCaptions(WithoutOwnCaptions, CrossEntropy):
    def losses(self, trace: Trace, tokens: Tensor, real: Tensor) -> dict[str, Tensor]:
        """Copying starts out worse than writing, so by cross-entropy alone the switch shuts for good."""
        recalled = real & (chances := copy_chances(trace, tokens)).gt(0)
        copying = -chances[recalled].clamp(min=_LEAST_CHANCE).log().sum() / real.sum()
        return super().losses(trace, tokens, real) | {"copying": COPYING_WEIGHT * copying}


class RewardCopying(WithoutOwnCaptions, SelfCritical):
    """A sample also has to beat one that was drawn with the switch shut."""

    def baselines(self, memory: Memory, photos: int) -> list[Tensor]:
        shut = memory | {MAY_COPY: torch.zeros_like(memory[MAY_COPY])}
        return [*super().baselines(memory, photos), write_freely(self.head, shut, photos, self.temperature)]


RECALL = replace(
    UP_DOWN,
    head=Recall,
    method=f"""\
An image-text embedding, trained with a triplet loss, recalls the {RECALLED_CAPTIONS} training captions nearest to
the photo. In training, a photo's own are left out. `up-down` attends to the set of their words: the result guides
its output layer, and a switch mixes in the weights themselves, as chances of copying each word. After
cross-entropy, a sample is rewarded for the CIDEr-D by which it beats the greedy caption and a sample that may not
copy, so CIDEr flatters it.

Departures: those of `up-down`, but for the self-critical stage. A second loss, of weight {COPYING_WEIGHT}, asks
that a true word be copied if it was recalled; without it, the switch stays shut. The embedding reads a caption as a
bag of words, and its loss sums over all of a batch's negatives. The small index holds one caption of each of up to
{MOST_INDEXED:,} photos. The index is in the weights' file, so **these weights hold training captions, word for
word**.""",
    stages=(
        Stage(Retrieve, replace(MATCHING, epochs=8, batch_size=128)),
        CAPTIONS._replace(objective=LearnCaptions),
        REWARDS._replace(objective=RewardCopying, schedule=replace(REWARDS.schedule, epochs=2)),
    ),
    facts=index_facts,
)
