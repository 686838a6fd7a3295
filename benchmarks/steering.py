"""How well `studio` obeys its controls on a dataset's dev split. Needs spaCy's en_core_web_sm and scikit-learn."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.families.bench import whole_beam
from benchmarks.style_classifier import style_classifier
from core import Caption, Decoding, Steering, load
from core.datasets import read_dataset
from core.datasets.selection import training_samples, training_styles
from core.encoders.cache import CachedFeatures
from core.encoders.photos import smolvlm_vision
from core.grammar.forms import inflections
from core.grammar.tagger import shipped_tagger
from core.grammar.tags import MAX_TEMPLATE_WORDS
from core.images import load_photo
from core.metrics.cider import Cider
from core.metrics.diversity import mutual_bleu
from core.metrics.objects import compare_objects
from core.metrics.report import markdown_table
from core.models.order import Order
from core.models.studio.captioner import StudioCaptioner
from core.models.variety import varied_captions
from core.progress import Bar
from core.sight import look_at
from core.statistics.intervals import Estimate, mean, share
from core.text import bare_words, tidy
from core.training.tagger import teacher_tags

RARE_PHRASES = ("theremin", "fire escape", "quokka", "crème brûlée", "R2-D2", "wrought iron gazebo")
CONTENT = {"NOUN", "PROPN", "VERB", "ADJ", "ADV"}
CANNOT_END = {"DET", "ADP", "CCONJ", "SCONJ", "PART", "AUX"}
type Figures = Iterator[tuple[str, Estimate]]


class Bench:
    def __init__(self, data: list[Path], styled: list[Path], model: str, device: str, photos: int | None) -> None:
        captioner = load(model, device)
        assert isinstance(captioner, StudioCaptioner)
        self.captioner, self.samples = captioner, read_dataset(data[0], "dev")
        self.cider = Cider.of_references([sample.captions for sample in self.samples])
        if photos:
            self.samples = random.Random(0).sample(self.samples, photos)
        self.features = CachedFeatures(smolvlm_vision(captioner.device), [sample.photo for sample in self.samples])
        self.factual = [caption for sample in training_samples(data, None, 0) for caption in sample.captions]
        self.styled = training_styles(styled, data)

    def write(self, ways: dict[int, Steering]) -> dict[int, Caption]:
        orders = (Order(self.features[photo], steering) for photo, steering in ways.items())
        return dict(zip(Bar(ways, unit="photo", leave=False), self.captioner.write_in_batches(orders), strict=True))

    def write_all(self, steering: Steering) -> dict[int, Caption]:
        return self.write(dict.fromkeys(range(len(self.samples)), steering))

    def score(self, photo: int, caption: Caption | str) -> float:
        return self.cider.score(str(caption), self.samples[photo].captions)

    def mean_cider(self, captions: dict[int, Caption]) -> Estimate:
        return mean([self.score(*pair) for pair in captions.items()])

    def objects(self) -> Figures:
        plain, dice, ways = self.write_all(Steering()), random.Random(0), {}
        for photo, sample in enumerate(self.samples):
            named = compare_objects(plain[photo].text, sample).named
            missed = {
                " ".join(words[start:stop])
                for words in map(bare_words, sample.captions)
                for start, stop, label in sample.lexicon.mentions(words)
                if label not in named
            }
            if missed:
                ways[photo] = Steering([dice.choice(sorted(missed))])
        guided = self.write(ways)
        rare = self.write({photo: Steering([RARE_PHRASES[photo % len(RARE_PHRASES)]]) for photo in range(60)})
        for name, captions in (("a missed object", guided), ("a rare phrase", rare)):
            yield f"Guided by {name}: holds it", share([holds_object(caption) for caption in captions.values()])
            yield f"Guided by {name}: unfinished", share([is_unfinished(caption) for caption in captions.values()])
        yield "Guided by a missed object: CIDEr", self.mean_cider(guided)
        yield "Plain captions of the same photos: CIDEr", self.mean_cider({photo: plain[photo] for photo in guided})

    def templates(self) -> Figures:
        common = self.captioner.templates
        tag = shipped_tagger().tag
        trained = {tag(tidy(caption)) for caption in [*self.factual, *(row.caption for row in self.styled)]}
        references = teacher_tags([caption for sample in self.samples for caption in sample.captions])
        novel = [tags for tags in references.values() if tags not in trained and len(tags) <= MAX_TEMPLATE_WORDS]
        random.Random(0).shuffle(novel)
        photos = range(len(self.samples))
        for name, ways in {
            f"The commonest template, `{common[0]}`": [common[0] for _ in photos],
            f"The {len(common)} common templates in turn": [common[photo % len(common)] for photo in photos],
            "Templates in no paired caption, from other dev photos": [" ".join(tags) for tags in novel[: len(photos)]],
        }.items():
            captions = self.write({photo: Steering(template=tags) for photo, tags in enumerate(ways)})
            judged = teacher_tags([caption.text for caption in captions.values()])
            followed = [judged.get(tidy(caption.text)) == caption.steering.tags for caption in captions.values()]
            yield f"{name}: followed", share(followed)
            yield f"{name}: CIDEr", self.mean_cider(captions)

    def styles(self) -> Figures:
        classifier = style_classifier(self.styled, self.factual)
        plain_words = _word_shares(self.factual)
        recognised: list[bool] = []
        truthful: list[bool] = []
        for style in self.captioner.styles:
            texts = [caption.text for caption in self.write_all(Steering(style=style)).values()]
            hits = [guess == style for guess in classifier.predict(texts)]
            recognised += hits
            real = [bool(named & present) for named, present in map(compare_objects, texts, self.samples, strict=True)]
            truthful += real
            # A style word is a content word that the style uses at least three times as often as plain captions do.
            shares = {w: part for w, part in _word_shares(texts).items() if shipped_tagger().usual_tag(w) in CONTENT}
            word = max((word for word in shares if shares[word] > 3 * plain_words.get(word, 0)), key=shares.__getitem__)
            yield f"{style}: recognised", share(hits)
            yield f"{style}: names a real object", share(real)
            yield f"{style}: has its commonest word, “{word}”", share([word in bare_words(text) for text in texts])
        yield "All styles: recognised", share(recognised)
        yield "All styles: names a real object", share(truthful)

    def variety(self) -> Figures:
        sets: dict[str, list[list[str]]] = {"Five captions": [], "A beam of five": []}
        for photo, sample in enumerate(Bar(self.samples, unit="photo", leave=False)):
            order = Order(self.features[photo], Steering())
            objects = look_at(load_photo(sample.photo), self.captioner.device).labels()
            sets["Five captions"].append([*map(str, varied_captions(self.captioner, order, 5, objects, Decoding()))])
            sets["A beam of five"].append(whole_beam(self.captioner, order, 5))
        for name, texts in sets.items():
            yield f"{name}: all distinct", share([len(set(five)) == 5 for five in texts])
            yield f"{name}: mBLEU-4", mean([mutual_bleu(five) for five in texts])
            best = [max(self.score(photo, text) for text in five) for photo, five in enumerate(texts)]
            yield f"{name}: best-of-five CIDEr", mean(best)


def holds_object(caption: Caption) -> bool:
    sentence = f" {' '.join(bare_words(caption.text))} "
    return any(f" {form.lower()} " in sentence for form in inflections(caption.steering.objects[0]))


def is_unfinished(caption: Caption) -> bool:
    return caption.truncated or shipped_tagger().tag(caption.text)[-1] in CANNOT_END


def _word_shares(captions: Sequence[str]) -> dict[str, float]:
    counts = Counter(word for caption in captions for word in set(bare_words(caption)))
    return {word: count / len(captions) for word, count in counts.items()}


def main(
    data: Annotated[list[Path], typer.Option(help="As for `train`. The first one's dev split is used.")],
    styled: Annotated[list[Path], typer.Option(help="Styled captions, to fit the classifier on.")],
    part: Annotated[list[str] | None, typer.Option(help="objects, templates, styles or variety.")] = None,
    photos: Annotated[int | None, typer.Option(min=60, help="Draw this many dev photos.")] = None,
    model: str = "studio",
    device: str = "auto",
) -> None:
    bench = Bench(data, styled, model, device, photos)
    for name in part or ("objects", "templates", "styles", "variety"):
        print(markdown_table(dict(getattr(bench, name)())), end="\n\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
