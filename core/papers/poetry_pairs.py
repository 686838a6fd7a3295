"""What `poetry` learns from: stanzas, photos that retrieval pairs with them, and prose."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

from core.datasets import Sample
from core.datasets.texts import read_corpus
from core.encoders.sentences import minilm_sentences
from core.errors import DatasetError
from core.grammar.people import DISCOURTESY
from core.models.heads.words import LINE_BREAK, caption_words
from core.papers.poetry import Poet
from core.training.heads.sources import Sources
from core.training.job import TrainingJob

LINES = 4
_CAPTIONS_READ, _AT_ONCE = 2, 1000


def poems_and_photos(job: TrainingJob) -> Sources:
    """A dataset of poems gives its own pairs. One of captions gives its photos, and its captions as prose."""
    corpus = [stanza for poem in read_corpus(job.text, in_lines=True) for stanza in stanzas(poem)]
    given = [replace(own, captions=tuple(one for poem in own.captions for one in stanzas(poem))) for own in job.samples]
    if samples := [own for own in given if own.captions]:
        note, prose = "Their poems came with them.", []
    elif len(corpus) > 1:
        samples, prose = (
            paired_by_retrieval(job.samples, corpus, job.device),
            [" ".join(own.captions) for own in job.samples],
        )
        note = f"Its {sum(len(own.captions) for own in samples):,} pairs are model-labelled."
    else:
        raise DatasetError(
            f"{job.model} needs poems of several lines, with an empty line after each. Give them with --text"
        )
    if not (prose := read_corpus(job.prose) or prose):
        raise DatasetError(f"{job.model} learns what a poem is not from paragraphs. Give them with --prose")
    corpus = [*dict.fromkeys([*corpus, *(stanza for own in samples for stanza in own.captions)])]
    return Sources(samples, job.dev_samples, job.data[0], corpus, prose, f"It read {len(corpus):,} stanzas. {note}")


def stanzas(poem: str) -> list[str]:
    """Runs of a few lines that are short enough to write, and courteous."""
    runs = (LINE_BREAK.join(own) for own in batched(poem.split(LINE_BREAK), LINES, strict=False) if len(own) > 2)
    return [run for run in runs if len(caption_words(run)) < Poet.most_steps and not DISCOURTESY.search(run)]


def paired_by_retrieval(samples: Sequence[Sample], poems: Sequence[str], device: str) -> list[Sample]:
    """Each poem goes to the photo whose captions are nearest in meaning, and the nearer half of those pairs stay."""
    meaning = minilm_sentences(device)
    photos = meaning([" ".join(own.captions[:_CAPTIONS_READ]) for own in samples])
    poem_meanings = meaning(poems)
    # Less its mean, or the photo that is most like poetry in general would get them all.
    poem_meanings -= poem_meanings.mean(axis=0)
    scores = (own @ photos.T for own in np.array_split(poem_meanings, 1 + len(poems) // _AT_ONCE))
    nearest, likeness = map(np.hstack, zip(*((own.argmax(axis=1), own.max(axis=1)) for own in scores), strict=True))
    paired = defaultdict(list)
    for poem in np.flatnonzero(likeness >= np.median(likeness)).tolist():
        paired[nearest[poem]].append(poems[poem])
    return [replace(own, captions=tuple(paired[photo])) for photo, own in enumerate(samples)]
