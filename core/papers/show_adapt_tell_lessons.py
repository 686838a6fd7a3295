"""How `show-adapt-tell` learns: from the source's pairs, and from the target's photos and sentences apart."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from core.datasets import read_dataset
from core.datasets.selection import training_samples
from core.datasets.texts import read_corpus
from core.errors import DatasetError
from core.models.heads.critics import GENERATED
from core.models.heads.head import Memory, Size, at, up_to_end
from core.models.heads.views import WHOLE
from core.papers.show_adapt_tell import CLOSE, SOURCE, TARGET, ShowAdaptTell
from core.training.heads.material import Photo, one_of, padded_texts, several_of, writable
from core.training.heads.objectives import Classroom, SideLesson, classified, pairing_loss
from core.training.heads.paper import CAPTIONS, CONTEST, MATCHING, Paper, Stage, unpaired
from core.training.heads.policy import word_log_probs
from core.training.heads.sampling import FREE, write_freely
from core.training.heads.sources import Sources, unpaired_photos
from core.training.job import TrainingJob

COMPLETIONS, TEMPERATURE, SOURCE_WEIGHT = 1, 0.7, 0.2
_LEAST_REWARD = 1e-4


def two_domains(job: TrainingJob) -> Sources:
    *origins, target = job.data
    if not origins:
        raise DatasetError(f"{job.model} takes --data twice: captioned photos, and then the photos to adapt to")
    photos, dev = unpaired_photos(target, job)
    own = (caption for sample in read_dataset(target, "train") for caption in sample.captions) if not job.text else ()
    sentences = sorted([*own, *read_corpus(job.text)])  # their order could tell their photos
    note = f"Of those photos, {len(photos):,} are the target's, which also gave {len(sentences):,} sentences."
    return Sources([*training_samples(origins, job.max_photos, job.seed), *photos], dev, target, sentences, note=note)


class Criticise(SideLesson):
    head: ShowAdaptTell

    def __init__(self, head: ShowAdaptTell, room: Classroom) -> None:
        super().__init__(head, room)
        self._sentences = writable(room.texts)

    def forward(self, batch: Sequence[Photo]) -> dict[str, Tensor]:
        self.head.eval()
        return self.critics_losses(write_freely(self.head, self.remember(batch), len(batch), TEMPERATURE))

    def source_pairs(self, count: int) -> tuple[Memory, Tensor]:
        pairs = several_of(self.room.training.examples, count)
        return self.remember(pairs), padded_texts([one_of(writable(own.captions)) for own in pairs], self.head.device)

    def critics_losses(self, written: Tensor) -> dict[str, Tensor]:
        """The pair critic sees the source's photos alone, or it would tell the classes by their photos."""
        head, rows = self.head, len(written)
        memory, source = self.source_pairs(rows)
        target = padded_texts(several_of(self._sentences, rows), head.device)
        domains = {SOURCE: source, TARGET: target, GENERATED: written}
        for_source = write_freely(head, memory, rows, TEMPERATURE)
        return {
            "domain": classified({kind: head.domain_critic(own) for kind, own in domains.items()}),
            "pairs": pairing_loss(head.pair_critic, memory[WHOLE], source, for_source),
        }


class Adapt(Criticise):
    def quicker(self) -> Iterable[nn.Parameter]:
        return *self.head.domain_critic.parameters(), *self.head.pair_critic.parameters()

    def forward(self, batch: Sequence[Photo]) -> dict[str, Tensor]:
        self.head.eval()
        memory = self.remember(batch)
        tokens = write_freely(self.head, memory, len(batch), TEMPERATURE)
        gains = (self.prospects(memory, tokens) + _LEAST_REWARD).log().diff(dim=1)
        gains = gains / gains[up_to_end(tokens)].square().mean().sqrt().clamp(min=1e-9)
        policy = -(gains * word_log_probs(self.head, memory, tokens, TEMPERATURE))[up_to_end(tokens)].mean()
        source = self.text_losses(*self.source_pairs(len(batch)))["words"]
        return {"policy": policy, "source": SOURCE_WEIGHT * source} | self.critics_losses(tokens)

    def prospects(self, memory: Memory, tokens: Tensor) -> Tensor:
        """[rows, steps + 1]: the mean reward of the completions of each prefix, from the empty one on."""
        wanted = torch.nn.functional.pad(up_to_end(tokens), (1, 0), value=True)
        rows, lengths = wanted.nonzero().repeat_interleave(COMPLETIONS, dim=0).T
        starts = tokens[rows].where(torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None], FREE)
        means = self.head.prospects(at(memory, rows), starts, TEMPERATURE).reshape(-1, COMPLETIONS).mean(dim=1)
        return means.new_zeros(wanted.shape).masked_scatter(wanted, means)


SHOW_ADAPT_TELL = Paper(
    ShowAdaptTell,
    Size(512, 512),
    f"""\
`show-tell` learns the source's pairs. Then it writes for the target's photos, and earns the product of two critics'
verdicts: a text CNN's, that the sentence is the target's and not the source's or a generated one; and a pair critic's,
that it belongs to the photo. Each word is credited with the reward of a completion that is sampled from there. Where
its two likeliest words are within {CLOSE} of each other, the search takes the one whose completion earns more. Which
target sentence describes which photo is never used.

Departures: the paper's targets are CUB-200, Oxford flowers, TGIF and Flickr30k, and the shipped one is Flickr8k. A
prefix gets {COMPLETIONS} completion, and its reward is taken as a logarithm. The prefix before a word is its baseline,
and advantages are scaled to a spread of 1. Critics and captioner learn in the same step, the critics at a higher rate,
and the source's cross-entropy goes on beside them: without these, captions turned into lists of the target's words. The
search's completions are greedy, so that a photo always gets the same caption.""",
    (
        CAPTIONS,
        Stage(Criticise, replace(MATCHING, name="critics", epochs=6, batch_size=64), unpaired, "adaptation"),
        Stage(
            Adapt,
            replace(CONTEST, epochs=3, batch_size=32, learning_rate=4e-4),
            unpaired,
        ),
    ),
    options=("text",),
    sources=two_domains,
)
