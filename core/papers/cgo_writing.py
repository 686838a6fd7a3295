"""How `cgo` searches: leftward from the guiding phrase, and then on to the right."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from core.caption import Caption
from core.controls import MAX_OPENING_WORDS, Decoding, Steering
from core.encoders.sentences import minilm_sentences
from core.errors import ControlError
from core.grammar.tagger import shipped_tagger
from core.models.constraints import RuleMaker, forbidden_patterns
from core.models.heads.captioner import HeadCaptioner, best_hypotheses
from core.models.heads.head import ATTENTION, PLACE, Memory, Trace, at, padded
from core.models.heads.views import WHOLE
from core.models.heads.words import WordVocabulary
from core.models.order import Order
from core.papers.cgo import DETECTED_FROM, LONGEST_SEQUENCE, SEQUENCE, Cgo


class Plan(NamedTuple):
    guide: list[str]
    """Its words, as they are shown."""
    read_as: list[str]
    sequence: list[int]
    rest: Steering
    """What the search has to enforce."""


class Left(NamedTuple):
    """In reading order. The text ends in the guiding words, which the rest leaves out."""

    text: str
    log_probs: tuple[float, ...]
    trace: Trace
    finished: bool


class Backwards:
    """The vocabulary of a model that writes from right to left."""

    def __init__(self, vocabulary: WordVocabulary) -> None:
        self._vocabulary, self.end_token = vocabulary, vocabulary.end_token

    def spell(self, phrase: str) -> list[int]:
        return self._vocabulary.spell(phrase)[::-1]

    def decode(self, tokens: Sequence[int]) -> str:
        return self._vocabulary.decode(tokens[::-1])

    def starts_word(self, token: int) -> bool:
        return True


class GuidedCaptioner(HeadCaptioner):
    head: Cgo

    def check_wording(self, steering: Steering) -> None:
        forbidden_patterns(steering)
        self.rules(self._apart(steering)[1])

    def write_from(self, memory: Memory, orders: Sequence[Order], decoding: Decoding) -> list[Caption]:
        detected = self.head.classifier.detect(memory[WHOLE])
        plans = [self._plan(order.steering, found) for order, found in zip(orders, detected, strict=True)]
        lefts = self._write_left(memory, plans, decoding)
        ways = [
            replace(plan.rest, opening=lefts[row].text) if row in lefts else plan.rest for row, plan in enumerate(plans)
        ]
        best = best_hypotheses(self.head, memory, decoding, [*map(self.rules, ways)])
        trace = self.head.explain(memory, padded([hypothesis.tokens for hypothesis in best], self.device)[0])
        for row, left in lefts.items():
            count, whole = len(left.log_probs), best[row]
            for name, values in left.trace.items():
                trace[name][row, :count] = values
            log_probs = (*left.log_probs, *whole.token_log_probs[count:])
            best[row] = replace(whole, token_log_probs=log_probs, finished=whole.finished and left.finished)
        captions = self.explained(best, orders, trace)
        for row, left in lefts.items():
            concepts = tuple((self.vocabulary.words[token], chance) for token, chance in detected[row])
            captions[row] = replace(_grown(captions[row], plans[row], len(left.text.split())), concepts=concepts)
        return captions

    def _write_left(self, views: Memory, plans: Sequence[Plan], decoding: Decoding) -> dict[int, Left]:
        """By row, for the plans that have a guide."""
        if not (rows := [row for row, plan in enumerate(plans) if plan.guide]):
            return {}
        model, rules = self.head.left, RuleMaker(Backwards(self.vocabulary))
        memory = model.look(at(views, rows)) | {SEQUENCE: padded([plans[row].sequence for row in rows], self.device)[0]}
        # It was never taught the guiding word's own probability, which must not count for a longer or a shorter part.
        decoding = replace(decoding, max_tokens=min(decoding.max_tokens, MAX_OPENING_WORDS), length_penalty=0)
        ways = [Steering(banned=plans[row].rest.banned, opening=" ".join(plans[row].read_as)) for row in rows]
        best = best_hypotheses(model, memory, decoding, [*map(rules, ways)])
        trace, lefts = model.explain(memory, padded([own.tokens for own in best], self.device)[0]), {}
        for number, (row, own) in enumerate(zip(rows, best, strict=True)):
            written = slice(len(plans[row].guide), len(own.tokens))
            looks = {name: trace[name][number, written].flip(0) for name in (ATTENTION, PLACE)}
            text = self.vocabulary.decode(own.tokens[::-1])
            lefts[row] = Left(text, own.token_log_probs[written][::-1], looks, own.finished)
        return lefts

    def _plan(self, steering: Steering, detected: Sequence[tuple[int, float]]) -> Plan:
        guide, rest = self._apart(steering)
        later = [token for phrase in rest.objects for token in self.vocabulary.spell(phrase)[-1:]]
        if not (guide or steering.opening or steering.template):
            words = [self.vocabulary.words[token] for token, _ in detected]
            sure = {word for word, (_, chance) in zip(words, detected, strict=True) if chance > DETECTED_FROM}
            words = _allowed(words, steering)
            first = next((number for number, word in enumerate(words) if word in sure & self.head.unseen), 0)
            guide = words[first : first + 1]
            later = self.vocabulary.encode(" ".join(filter(self._has_learned, words[first + 1 :])))
        tags = shipped_tagger().tag_phrase(" ".join(guide)) if guide else ()
        read_as = [self._read_as(word, tag, steering) for word, tag in zip(guide, tags, strict=True)]
        return Plan(guide, read_as, later[:LONGEST_SEQUENCE], rest)

    def _apart(self, steering: Steering) -> tuple[list[str], Steering]:
        """The guiding phrase, and the other controls. Only that phrase may hold words that the model cannot write."""
        if not steering.objects or steering.opening or steering.template:
            return [], steering
        guide, *others = sorted(steering.objects, key=lambda phrase: bool(self.vocabulary.spell(phrase)))
        return guide.split(), replace(steering, objects=others)

    def _has_learned(self, word: str) -> bool:
        return (
            len(tokens := self.vocabulary.spell(word)) == 1
            and self.vocabulary.decode(tokens) == f" {word.lower()}"
            and word.lower() not in self.head.unseen
        )

    def _read_as(self, word: str, tag: str, steering: Steering) -> str:
        """Itself, or the learned word that is nearest in meaning, with the same part of speech if there is one."""
        if self._has_learned(word):
            return word.lower()
        alike = _allowed(self._stand_ins.get("NOUN" if tag == "PROPN" else tag, []), steering)
        if not (choices := alike or _allowed(self.head.stand_ins, steering)):
            raise ControlError(f"{self.name} knows no word to read in place of {word!r}")
        meanings = minilm_sentences(self.device)([word.lower(), *choices])
        return choices[(meanings[1:] @ meanings[0]).argmax()]

    @cached_property
    def _stand_ins(self) -> dict[str, list[str]]:
        by_tag: dict[str, list[str]] = {}
        for word in self.head.stand_ins:
            by_tag.setdefault(shipped_tagger().usual_tag(word), []).append(word)
        return by_tag


def _allowed(words: Sequence[str], steering: Steering) -> list[str]:
    patterns = forbidden_patterns(steering)
    return [word for word in words if not any(pattern.search(word) for pattern in patterns)]


def _grown(caption: Caption, plan: Plan, stop: int) -> Caption:
    """Show the guiding words, which end at `stop`, in place of what was read, and number the others."""
    start, words = stop - len(plan.guide), []
    for place, word in enumerate(caption.words):
        if start <= place < stop:
            text = plan.guide[place - start] + word.text[len(plan.read_as[place - start]) :]  # it may have gained "'s"
            words.append(replace(word, text=text if place else text[0].upper() + text[1:], turn=0))
        else:
            words.append(replace(word, turn=start - place if place < start else place - len(plan.guide) + 1))
    return replace(caption, words=tuple(words))
