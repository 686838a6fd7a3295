"""Make examples of photos with their captions, and of captions alone."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import batched

from core.datasets import Sample
from core.datasets.lexicon import Lexicon
from core.datasets.styled import StyledCaption
from core.grounding.grounder import Grounder
from core.metrics.cider import consensus
from core.models.studio.prompt import Prompt
from core.models.studio.request import Request
from core.progress import Bar
from core.text import bare_words, tidy
from core.training.studio.examples import Example, Exchange, Scene
from core.training.studio.looks import LookTeacher
from core.training.studio.replies import draw_request, make_reply, things_named

CAPTIONS_PER_PHOTO = 4
MAX_CAPTION_WORDS = 40
_TEXTS_PER_EXAMPLE = 5
_FACTUAL_WORDS = 8  # styled captions start with what is seen, and then invent


def photo_examples(
    samples: Sequence[Sample], styled: Sequence[StyledCaption], prompt: Prompt, teacher: Grounder, dice: random.Random
) -> list[Example]:
    """A photo's best captions plainly, one of them by its objects, one by its template, and its styled ones."""
    look_teacher = LookTeacher(samples, teacher)
    agreements = [own.tolist() for own in consensus([sample.captions for sample in samples])]
    classes = _shared_lexicon(samples)
    styled_by_photo = defaultdict(list)
    for row in styled:
        styled_by_photo[row.image].append(row)
    examples = []
    for index, sample in enumerate(Bar(samples, desc="Asking the grounding teacher", unit="photo")):
        weights = consensus_weights(sample.captions, agreements[index])
        if not weights:
            continue
        lessons = [(tidy(caption), Request(), weight) for caption, weight in weights.items()]
        for objects, template in ((1, 0.15), (0.15, 1)):
            caption = tidy(dice.choice(list(weights)))
            lessons.append((caption, draw_request(caption, None, objects, template, dice), 1.0))
        own = styled_by_photo[sample.photo.name]
        for row in dice.sample(own, min(len(own), 3)):
            lessons.append((tidy(row.caption), draw_request(tidy(row.caption), row.style, 0.15, 0.1, dice), 1.0))
        looks = look_teacher.looks(index, [caption for caption, _, _ in lessons])
        replies = [
            make_reply(caption, request, prompt, look, weight)
            for (caption, request, weight), look in zip(lessons, looks, strict=True)
        ]
        scene = Scene(index, sample, absent_tokens(sample, classes, prompt))
        examples.append(Example([Exchange(prompt.tokens, replies)], scene))
    return examples


def text_examples(rows: Sequence[StyledCaption], prompt: Prompt, dice: random.Random) -> list[Example]:
    """Captions written from their own nouns, for styles and subjects that the photos lack. Plain is style ""."""
    exchanges = []
    for row in dice.sample(rows, len(rows)):
        caption = tidy(row.caption)
        if 0 < len(caption.split()) <= MAX_CAPTION_WORDS:
            things = things_named(" ".join(caption.split()[: _FACTUAL_WORDS if row.style else None]))
            scene = prompt.around(f"<|im_start|>User: {' '.join(dice.sample(things, len(things)))}")
            request = draw_request(caption, row.style or None, *((0.1, 0.1) if row.style else (0.3, 0.4)), dice)
            exchanges.append(Exchange(scene, [make_reply(caption, request, prompt, {})]))
    return [Example(list(group)) for group in batched(exchanges, _TEXTS_PER_EXAMPLE, strict=False)]


def consensus_weights(captions: Sequence[str], agreements: Sequence[float]) -> dict[str, float]:
    """The captions that agree most with the rest, weighted by that agreement. Odd ones out teach a model to guess."""
    agreement = {
        caption: 0.2 + own
        for caption, own in zip(captions, agreements, strict=True)
        if 0 < len(tidy(caption).split()) <= MAX_CAPTION_WORDS
    }
    kept = dict(sorted(agreement.items(), key=lambda item: -item[1])[:CAPTIONS_PER_PHOTO])
    return {caption: value * len(kept) / sum(kept.values()) for caption, value in kept.items()}


def _shared_lexicon(samples: Sequence[Sample]) -> Lexicon:
    """The dataset's list of classes, if it has one. A lexicon of one photo's own says nothing of the others."""
    ((lexicon, photos),) = Counter(sample.lexicon for sample in samples).most_common(1)
    return lexicon if photos > 1 else Lexicon({})


def absent_tokens(sample: Sample, classes: Lexicon, prompt: Prompt) -> list[int]:
    """The tokens that start a name of a class with no box and no mention, unless the captions use them too."""
    words = bare_words(" ".join(sample.captions))
    present = {*sample.boxes, *(mention.label for mention in classes.mentions(words))}
    starts: dict[bool, set[int]] = {True: {prompt.spell(word)[0] for word in words}, False: set()}
    for name, label in classes.labels.items():
        spelling = prompt.spell(name)
        # The start of a longer name, such as "hot" or "fire", has innocent uses.
        if label in present or (label and len(spelling) == 1):
            starts[label in present].add(spelling[0])
    return sorted(starts[False] - starts[True])
