"""From datasets to the adapter and its card."""

import random
from collections.abc import Sequence

import peft
import torch

from core.caption import Caption
from core.checkpoints import save_checkpoint
from core.datasets import Sample, read_dataset
from core.datasets.selection import mentions_people, training_styles
from core.datasets.styled import StyledCaption
from core.datasets.texts import read_corpus
from core.encoders.cache import CachedFeatures
from core.encoders.photos import smolvlm_vision
from core.grammar.templates import common_templates
from core.grounding.grounder import shipped_grounder
from core.metrics.report import caption_figures
from core.models.registry import load
from core.models.studio.decoder import ADAPTED_LAYERS, Decoder
from core.models.studio.prompt import Prompt
from core.progress import Bar
from core.training.card import write_card
from core.training.job import TrainingJob
from core.training.loop import fit
from core.training.objective import Schedule
from core.training.rewards import CIDER, metric_reward
from core.training.studio.examples import Example
from core.training.studio.lessons import photo_examples, text_examples
from core.training.studio.objective import CaptionAndLook
from core.training.studio.self_critical import SelfCritical, less_invention
from core.training.styles import marked_captions

SUPERVISED = Schedule("captions", epochs=1, batch_size=4, learning_rate=8e-4, length=Example.length)
SELF_CRITICAL = Schedule("rewards", epochs=1, batch_size=8, learning_rate=2e-4)
RANK, LORA_SCALE = 8, 2
SHOWN_HEADS = 8
TEXTS_OF_A_STYLE_PER_PHOTO = 0.5
TEXT_REHEARSED_PER_PHOTO = 0.08
METHOD = f"""\
Writes a short English caption, plain or steered. It is `HuggingFaceTB/SmolVLM-256M-Instruct` (Marafioti et al., 2025)
with a rank-{RANK} LoRA adapter on the language model, trained in two stages.

1. **Captions.** Of each photo's captions, it learns most from those that agree with the others. It also learns each
   under controls that the caption obeys: objects and style as a prompt, and a template as embeddings of the next
   tags. The tags are model-labelled. An unlikelihood loss (Welleck et al., 2020) discourages naming absent objects.
2. **Rewards.** Self-critical training on its own beams, with their mean as the baseline (Cornia et al., 2020). The
   reward is CIDEr-D, less a penalty for each absent object. So its CIDEr and CHAIR flatter it beside a model that was
   not trained on them, and its probabilities are bolder than word frequencies.

A word's attention is the mean of {SHOWN_HEADS} of the model's own heads, over the photo's 8 x 8 tokens, as the word is
chosen. Those heads were taught to look at each noun's object; the model's other heads look elsewhere too.

Departures from SmolVLM: one 512 px tile in place of up to 17, and no instruction.
Departures from the distillation of Zhou et al. (2020): the targets are boxes where the data has them and
the `grounding` model elsewhere, not POS-SCAN; the loss adds two terms to their KL divergence, for weight on the object
and on the photo; grounding is no part of the reward."""


def train_studio(job: TrainingJob) -> None:
    job.accept_only("text", "styled", "reward")
    samples = job.samples
    unpaired = [StyledCaption("", line) for line in read_corpus(job.text)]
    plain = [caption for sample in samples for caption in sample.captions] + [row.caption for row in unpaired]
    styled = marked_captions(training_styles(job.styled, job.data), plain)
    dev = job.dev_samples
    features = CachedFeatures(smolvlm_vision(job.device), [sample.photo for sample in samples])
    prompt, dice = Prompt(), random.Random(job.seed)
    photos = photo_examples(samples, styled, prompt, shipped_grounder(job.device), dice)
    names = {sample.photo.name for sample in samples}
    texts = _share_of([*unpaired, *(row for row in styled if row.image not in names)], len(photos), dice)
    text_only = text_examples(texts, prompt, dice)

    torch.manual_seed(job.seed)
    decoder = Decoder().requires_grad_(False)
    objective = CaptionAndLook(decoder, features, prompt).to(job.device)
    decoder.shown_heads = objective.best_heads(photos[:64], SHOWN_HEADS)
    adapter = peft.LoraConfig(r=RANK, lora_alpha=RANK * LORA_SCALE, target_modules=list(ADAPTED_LAYERS))
    peft.inject_adapter_in_model(adapter, decoder)
    seconds = fit(objective, photos + text_only, SUPERVISED, job).seconds
    rewarded = _rewarded_photos(photos, job)
    rehearsed = text_only[: round(TEXT_REHEARSED_PER_PHOTO * len(rewarded))]
    reward = less_invention(metric_reward(job.reward or CIDER, samples, job.device))
    seconds += fit(SelfCritical(objective, reward), rewarded + rehearsed, SELF_CRITICAL, job).seconds
    weights = {
        name.removeprefix("decoder.").replace(".default", ""): values.detach().cpu().numpy()
        for name, values in objective.named_parameters()
        if values.requires_grad
    }
    settings = {
        "shown_heads": decoder.shown_heads,
        "lora_scale": LORA_SCALE,
        "styles": list(dict.fromkeys(row.style for row in styled)),
        "templates": common_templates(plain),
    }
    save_checkpoint(job.output, job.model, settings, weights)

    data = f"{len(photos):,} photos, and {len(texts):,} captions without a photo."
    figures = caption_figures(_dev_captions(job, dev), dev) if len(dev) > 1 else {}
    write_card(job, METHOD, data, seconds, figures)


def _rewarded_photos(photos: Sequence[Example], job: TrainingJob) -> list[Example]:
    """The first dataset sets the manner of captions. The others lend their photos without people."""
    first = {sample.photo for sample in read_dataset(job.data[0], "train")}
    samples = [example.scene.sample for example in photos if example.scene]
    return [
        e for e, sample in zip(photos, samples, strict=True) if sample.photo in first or not mentions_people(sample)
    ]


def _share_of(rows: Sequence[StyledCaption], photos: int, dice: random.Random) -> list[StyledCaption]:
    """Up to the same number of each style, in proportion to the photos."""
    chosen = []
    for style in sorted({row.style for row in rows}):
        own = [row for row in rows if row.style == style]
        chosen += dice.sample(own, min(len(own), round(TEXTS_OF_A_STYLE_PER_PHOTO * photos)))
    return chosen


def _dev_captions(job: TrainingJob, dev: Sequence[Sample]) -> list[Caption]:
    captions = load(job.output.resolve(), job.device).caption_all(sample.photo for sample in dev)
    return list(Bar(captions, total=len(dev), desc="Captioning dev photos", unit="photo"))
