"""Score captions with a trained critic."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from core.checkpoints import load_checkpoint, save_checkpoint
from core.critique.network import Critic
from core.encoders.sentences import minilm_sentences
from core.grammar.tokens import metric_tokens
from core.metrics.saved import CRITIQUE
from core.metrics.trial import Trial
from core.runtime import resolve_device

type Words = Sequence[str]
_MAX_WORDS = 256
_AT_ONCE, _READ_TOGETHER = 256, 96


def load_critic(folder: Path) -> Critic:
    critic = Critic()
    weights = load_checkpoint(folder, CRITIQUE).weights
    critic.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})
    return critic.eval()


def save_critic(critic: Critic, folder: Path, **settings: str) -> None:
    weights = {name: values.cpu().numpy() for name, values in critic.state_dict().items()}
    save_checkpoint(folder, CRITIQUE, settings, weights)


def read_sentences(critic: Critic, sentences: Sequence[Words]) -> torch.Tensor:
    """A word's vector is MiniLM's for it alone, so no word is unknown."""
    device = critic.mean_photo.device
    kept = [list(words[:_MAX_WORDS]) for words in sentences]
    vectors = minilm_sentences(str(device))([word for words in kept for word in words or [""]])
    rows, lengths = (
        torch.from_numpy(vectors).split([len(words) or 1 for words in kept]),
        torch.tensor([*map(len, kept)]),
    )
    # Sentences of like length are read together, or half of the work would be padding.
    order = lengths.argsort(stable=True)
    states = [
        critic.read(pad_sequence([rows[row] for row in alike], batch_first=True).to(device), lengths[alike].to(device))
        for alike in order.split(_READ_TOGETHER)
    ]
    return torch.cat(states)[order.argsort()]


def criticise(critic: Critic, trial: Trial) -> np.ndarray:
    references = [[*map(metric_tokens, own)] for own in trial.references]
    critic = critic.to(resolve_device(trial.device))
    return chances(critic, trial.photo_vectors(), references, [*map(metric_tokens, trial.captions)])


@torch.no_grad()
def chances(
    critic: Critic, photos: np.ndarray, references: Sequence[Sequence[Words]], candidates: Sequence[Words]
) -> np.ndarray:
    """For each candidate, the mean over its references of the chance that a person wrote it."""
    pairs = [(row, tuple(reference)) for row, own in enumerate(references) for reference in own or [()]]
    found = []
    for batch in batched(pairs, _AT_ONCE, strict=False):
        rows, contexts = zip(*batch, strict=True)
        sentences = [*contexts, *(tuple(candidates[row]) for row in rows)]
        places = {words: place for place, words in enumerate(dict.fromkeys(sentences))}
        states = read_sentences(critic, list(places))[[places[words] for words in sentences]]
        logits = critic(torch.from_numpy(photos[list(rows)]).to(states.device), *states.chunk(2))
        found.append(logits.double().softmax(dim=1)[:, 1].cpu().numpy())
    owners = [row for row, _ in pairs]
    return np.bincount(owners, np.concatenate(found)) / np.bincount(owners)
