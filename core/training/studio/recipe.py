"""From datasets to the adapter and its card."""

from collections.abc import Sequence

import peft
import torch

from core.caption import Caption
from core.checkpoints import save_checkpoint
from core.datasets import Sample, read_dataset
from core.datasets.files import read_lines
from core.datasets.selection import training_samples
from core.encoders.cache import CachedFeatures
from core.encoders.photos import smolvlm_vision
from core.grounding.grounder import shipped_grounder
from core.metrics.report import caption_figures
from core.models.registry import load
from core.models.studio.decoder import ADAPTED_LAYERS, Decoder
from core.models.studio.prompt import Prompt
from core.progress import Bar
from core.training.card import write_card
from core.training.job import TrainingJob
from core.training.loop import Schedule, fit
from core.training.studio.examples import Example, photo_examples, text_examples
from core.training.studio.objective import CaptionAndLook

SCHEDULE = Schedule("captions", epochs=1, batch_size=4, learning_rate=8e-4, length=Example.length)
RANK, LORA_SCALE = 8, 2
SHOWN_HEADS = 8
TEXT_SHARE = 0.15
METHOD = f"""\
Writes a short English caption. It is `HuggingFaceTB/SmolVLM-256M-Instruct` (Marafioti et al., 2025) with a rank-{RANK}
LoRA adapter on the language model. Of each photo's captions, it learns most from those that agree with the others.

A word's attention is the mean of {SHOWN_HEADS} of the model's own heads, over the photo's 6 x 6 tokens, as the word is
chosen. Those heads were taught to look at each noun's object; the model's other heads look elsewhere too.

Departures from SmolVLM: one 384 px tile with resized position embeddings, in place of up to 17 tiles of 512 px, and no
instruction. Departures from the distillation of Zhou et al. (2020): the targets are boxes where the data has them and
the `grounding` model elsewhere, not POS-SCAN; the loss adds two terms to their KL divergence, for weight on the object
and on the photo; there is no self-critical stage."""


def train_studio(job: TrainingJob) -> None:
    samples = training_samples(job.data, job.max_photos, job.seed)
    unpaired = read_lines(job.text) if job.text else []
    dev = read_dataset(job.data[0], "dev")
    features = CachedFeatures(smolvlm_vision(job.device), [sample.photo for sample in samples])
    prompt = Prompt()
    examples = photo_examples(samples, prompt, shipped_grounder(job.device))
    rehearsed = text_examples(unpaired, round(TEXT_SHARE * len(examples)), prompt, job.seed)

    torch.manual_seed(job.seed)
    decoder = Decoder().requires_grad_(False)
    objective = CaptionAndLook(decoder, features, prompt).to(job.device)
    decoder.shown_heads = objective.best_heads(examples[:64], SHOWN_HEADS)
    adapter = peft.LoraConfig(r=RANK, lora_alpha=RANK * LORA_SCALE, target_modules=list(ADAPTED_LAYERS))
    peft.inject_adapter_in_model(adapter, decoder)
    seconds = fit(objective, examples + rehearsed, SCHEDULE, job)
    weights = {
        name.replace(".default", ""): values.detach().cpu().numpy()
        for name, values in decoder.named_parameters()
        if values.requires_grad
    }
    save_checkpoint(job.output, job.model, {"shown_heads": decoder.shown_heads, "lora_scale": LORA_SCALE}, weights)

    text_count = sum(len(example.exchanges) for example in rehearsed)
    data = f"{len(examples):,} photos, and {text_count:,} captions without a photo."
    figures = caption_figures(_dev_captions(job, dev), dev) if len(dev) > 1 else {}
    write_card(job, METHOD, data, seconds, figures)


def _dev_captions(job: TrainingJob, dev: Sequence[Sample]) -> list[Caption]:
    captions = load(job.output.resolve(), job.device).caption_all(sample.photo for sample in dev)
    return list(Bar(captions, total=len(dev), desc="Captioning dev photos", unit="photo"))
