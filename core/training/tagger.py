"""Count the tags that spaCy gives to captions."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from core.checkpoints import save_checkpoint
from core.datasets.selection import training_styles
from core.datasets.texts import read_corpus
from core.errors import StudioError
from core.grammar.tagger import EDGE, load_tagger
from core.grammar.tags import TAGS, Template
from core.progress import Bar
from core.statistics.intervals import ratio, share
from core.text import bare_words, tidy
from core.training.card import write_card
from core.training.job import TrainingJob

METHOD = """\
Gives each word of an English caption a Universal Dependencies tag, and lists the words that can fill each slot of a
template. It is a trigram hidden Markov model, after Brants (2000), with simpler smoothing and a fixed list of endings
for unknown words.

Its training tags are model-labelled, by spaCy's `en_core_web_sm` (Explosion; MIT licence). It shares that model's
habits, and its scores measure agreement with that model, not with linguists."""


def train_tagger(job: TrainingJob) -> None:
    job.accept_only("text", "styled")
    started = time.monotonic()
    captions = [text for sample in job.samples for text in sample.captions]
    captions += [row.caption for row in training_styles(job.styled, job.data)]
    captions += read_corpus(job.text)
    tagged = teacher_tags(captions)
    word_counts: dict[str, Counter[str]] = defaultdict(Counter)
    trigram_counts = np.zeros((EDGE + 1,) * 3, np.int32)
    for caption, tags in tagged.items():
        for word, tag in zip(bare_words(caption), tags, strict=True):
            word_counts[word][tag] += 1
        path = [EDGE, EDGE, *map(TAGS.index, tags), EDGE]
        np.add.at(trigram_counts, (path[:-2], path[1:-1], path[2:]), 1)
    save_checkpoint(job.output, job.model, {"word_counts": word_counts}, {"trigram_counts": trigram_counts.ravel()})
    seconds = time.monotonic() - started

    tagger = load_tagger(job.output)
    dev = teacher_tags([caption for sample in job.dev_samples for caption in sample.captions])
    agreed = [np.equal(tagger.tag(caption), tags) for caption, tags in dev.items()]
    figures = {}
    if agreed:
        figures["Words tagged as spaCy does"] = ratio([int(words.sum()) for words in agreed], list(map(len, agreed)))
        figures["Captions tagged as spaCy does"] = share([bool(words.all()) for words in agreed])
    write_card(job, METHOD, f"{len(tagged):,} captions, with {len(word_counts):,} different words.", seconds, figures)


def teacher_tags(captions: Sequence[str]) -> dict[str, Template]:
    """By tidied caption. A word of several parts takes the last tag. A caption with a non-word is left out."""
    try:
        import spacy

        teacher = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])
    except (ImportError, OSError) as error:
        raise StudioError(f"This needs spaCy and its en_core_web_sm model: see spacy.io/usage ({error})") from error
    texts = list(dict.fromkeys(filter(None, map(tidy, captions))))
    tagged = {}
    for text, document in zip(texts, Bar(teacher.pipe(texts), total=len(texts), desc="Tagging"), strict=True):
        tags: list[str | None] = [None] * len(text.split())
        for token in document:
            word = text.count(" ", 0, token.idx)
            if token.pos_ in TAGS and not (tags[word] and token.pos_ in ("PART", "AUX")):  # as in "man's"
                tags[word] = token.pos_
        if all(tags):
            tagged[text] = tuple(filter(None, tags))
    return tagged
