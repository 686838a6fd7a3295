"""How `unsupervised` learns. Photos reach the corpus only through the detector's concepts, and through their codes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.datasets.texts import read_texts
from core.errors import DatasetError
from core.models.heads.coded import CODE
from core.models.heads.head import Memory, Size, up_to_end
from core.models.heads.views import DETECTED
from core.models.heads.words import END, UNKNOWN
from core.papers.unsupervised import Unsupervised, detected_concepts
from core.papers.unsupervised_drafts import Agree, Draft, concept_facts
from core.training.heads.material import Photo, padded_texts, several_of, writable
from core.training.heads.objectives import Classroom, SideLesson
from core.training.heads.paper import CONTEST, MATCHING, TEXTS, Paper, Stage, texts, unpaired
from core.training.heads.policy import word_log_probs
from core.training.heads.sampling import write_freely
from core.training.heads.sources import Sources, unpaired_photos
from core.training.job import TrainingJob

DISCOUNT, TEMPERATURE = 0.9, 0.6
_WORDS_DROPPED, _FARTHEST_SHUFFLE = 0.1, 3


def photos_and_corpus(job: TrainingJob) -> Sources:
    if not job.text:
        raise DatasetError(f"{job.model} learns its language from sentences. Give them with --text")
    splits = [unpaired_photos(folder, job) for folder in job.data]
    photos = [own for training, _ in splits for own in training]
    names = {own.photo.name for own in photos}
    if not (corpus := sorted(row.text for path in job.text for row in read_texts(path) if row.image not in names)):
        raise DatasetError("Every sentence is a caption of one of the photos, and so is left out. Give other --text")
    note = f"Its corpus is {len(corpus):,} sentences, none of which is a caption of those photos."
    return Sources(photos, splits[0][1], job.data[0], corpus, note=note)


class PseudoCaptions(SideLesson):
    """The generator learns drafts of each photo's concepts, while the discriminator learns to encode sentences."""

    head: Unsupervised

    def __init__(self, head: Unsupervised, room: Classroom) -> None:
        super().__init__(head, room)
        self._corpus = writable(room.texts)

    def forward(self, batch: Sequence[Photo]) -> dict[str, Tensor]:
        drafts = self.drafts(memory := self.remember(batch))
        return self.text_losses(memory, drafts) | self.discriminator_losses(memory, drafts)

    def drafts(self, memory: Memory) -> Tensor:
        drafter, concepts = self.head.drafter.eval(), detected_concepts(memory).ceil()
        return write_freely(drafter, drafter.told(concepts), len(concepts), TEMPERATURE)

    def discriminator_losses(self, memory: Memory, written: Tensor) -> dict[str, Tensor]:
        real = padded_texts(several_of(self._corpus, len(written)), written.device)
        (real_odds, _), (odds, codes) = map(self.head.discriminator, (real, written))
        margins = torch.cat([real_odds[up_to_end(real)], -odds[up_to_end(written)]])
        restored = self.text_losses({CODE: self.head.discriminator(noised(real))[1]}, real)
        return {
            "discriminator": -functional.logsigmoid(margins).mean(),
            "photos": functional.mse_loss(codes, memory[CODE].detach()),
            "sentences": restored["words"],
        }


class Contest(PseudoCaptions):
    adversarial_weight, concept_weight, photo_weight = 1.0, 10.0, 0.2
    policy_weight = 0.2

    def quicker(self) -> Iterable[nn.Parameter]:
        return self.head.discriminator.parameters()

    def forward(self, batch: Sequence[Photo]) -> dict[str, Tensor]:
        self.head.eval()
        memory, steps = self.remember(batch), self.head.most_steps
        drawn, greedy = (write_freely(self.head, memory, len(batch), own) for own in (TEMPERATURE, 0))
        own, baseline = (
            self.returns(memory, functional.pad(own, (0, steps - own.shape[1]))) for own in (drawn, greedy)
        )
        gains = (own - baseline)[:, : drawn.shape[1]] * word_log_probs(self.head, memory, drawn, TEMPERATURE)
        losses = {"policy": -self.policy_weight * gains[up_to_end(drawn)].mean()}
        losses |= self.text_losses(memory, self.drafts(memory))
        return losses | self.discriminator_losses(memory, drawn)

    @torch.no_grad()
    def returns(self, memory: Memory, tokens: Tensor) -> Tensor:
        """[rows, steps]: what is earned from each word on. A concept pays once, or captions would be lists."""
        (odds, codes), named = self.head.discriminator(tokens), self.head.named(tokens)
        concepts = (named * (named.cumsum(dim=1) == 1) * detected_concepts(memory)[:, None]).sum(dim=2)
        belief, real = functional.logsigmoid(odds), up_to_end(tokens)
        # Less its mean, or every word would be a cost, and captions would shrink.
        rewards = self.adversarial_weight * (belief - belief[real].mean()) + self.concept_weight * concepts
        places = torch.arange(tokens.shape[1], device=tokens.device)
        discounts = (DISCOUNT ** (places[:, None] - places)).tril()
        reconstruction = -(codes - memory[CODE]).square().mean(dim=1, keepdim=True)
        return (rewards * real) @ discounts + self.photo_weight * reconstruction


def noised(tokens: Tensor) -> Tensor:
    """Some words are lost, and the rest are shuffled a little (Lample et al., 2018)."""
    noise, is_word = torch.rand(2, *tokens.shape, device=tokens.device), tokens != END
    places = torch.arange(tokens.shape[1], device=tokens.device) + _FARTHEST_SHUFFLE * noise[0] * is_word
    lossy = tokens.masked_fill(is_word & (noise[1] < _WORDS_DROPPED), UNKNOWN)
    return lossy.gather(1, places.where(is_word, torch.inf).argsort(dim=1))


UNSUPERVISED = Paper(
    Unsupervised,
    Size(512, 512),
    f"""\
No photo comes with a caption. A drafting model learns to restore the corpus's sentences from the concepts that they
name, and its drafts of each photo's detected concepts start the generator off. Then the generator earns three rewards,
by policy gradient with a discount of {DISCOUNT} and its greedy caption as the baseline: a discriminator's belief that
each prefix is the corpus's, the detector's confidence in each concept named, and how well the discriminator's last
state restores the photo's code. The generator also restores noised sentences from that state.

Departures: the paper has two million Shutterstock sentences and 545 Open Images concepts. Here the concepts are DETR's
80 classes, as one or several, and each pays once in a caption. The shipped corpus is the captions of other photos of
the same two datasets, which is nearer to the test captions than the paper's is. The drafting model is also rewarded for
its CIDEr against sentences that name the same concepts, which raises scores and costs variety. Its drafts go on
teaching beside the three rewards, and the discriminator's is centred. A shared basis has seen the photos' captions as
text, though never beside them. The generator reads its code again with every word. Generator and discriminator learn in
the same step, the latter at a higher rate.""",
    (
        Stage(Draft, replace(TEXTS, name="drafts", epochs=5), texts),
        Stage(Agree, replace(CONTEST, name="agreement", epochs=1, batch_size=40, learning_rate=4e-4), texts),
        Stage(PseudoCaptions, replace(MATCHING, name="pseudo-captions", epochs=7, fewest_steps=300), unpaired),
        Stage(
            Contest,
            replace(CONTEST, epochs=3, learning_rate=1e-4),
            unpaired,
            "the three rewards",
        ),
    ),
    facts=concept_facts,
    options=("text",),
    sources=photos_and_corpus,
    training_views=(DETECTED,),
)
