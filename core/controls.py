"""What a user can ask of a caption."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from core.errors import ControlError
from core.grammar.tags import Template, parse_template
from core.japanese import spaced

MAX_BEAMS = 32
MAX_TOKENS = 256
MAX_OBJECTS = 3
MAX_BANNED = 100
MAX_PHRASE_WORDS = 5
MAX_OPENING_WORDS = 15
MAX_LED_WORDS = 50
_CHARACTERS_A_WORD = 12


@dataclass(frozen=True)
class Steering:
    """What the sentence should say. A model refuses a control that it cannot honour. A blank control is none."""

    objects: Sequence[str] = ()
    """Words or phrases that must appear, in any inflection."""
    template: str | None = None
    """A Universal Dependencies tag for each word."""
    style: str | None = None
    banned: Sequence[str] = ()
    """Words or phrases that must not appear, in any inflection."""
    opening: str | None = None
    """The sentence's first words."""
    only_if_seen: bool = False
    """Leave out a guiding object where the photo does not seem to hold it."""

    def __post_init__(self) -> None:
        openings = _phrases("opening", [self.opening or ""], 1, MAX_OPENING_WORDS)
        tidied = {
            "objects": _phrases("guiding object", self.objects, MAX_OBJECTS, MAX_PHRASE_WORDS),
            "banned": _phrases("banned word", self.banned, MAX_BANNED, MAX_PHRASE_WORDS),
            "opening": next(iter(openings), None),
            "template": " ".join(parse_template(template)) if (template := (self.template or "").strip()) else None,
            "style": (self.style or "").strip().lower() or None,
        }
        vars(self).update(tidied)

    @property
    def tags(self) -> Template:
        return tuple((self.template or "").split())

    def abilities_needed(self) -> list[str]:
        controls = {
            "objects": self.objects or self.banned or self.opening,
            "template": self.template,
            "style": self.style,
        }
        return [ability for ability, value in controls.items() if value]

    def to_dict(self) -> dict[str, Any]:
        """The controls in use, as JSON has them."""
        return {name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items() if value}


def _phrases(kind: str, given: Sequence[str], limit: int, max_words: int) -> tuple[str, ...]:
    tidied = (" ".join(phrase.split()) for phrase in ([given] if isinstance(given, str) else given))
    phrases = tuple({phrase.lower(): phrase for phrase in tidied if phrase}.values())
    if len(phrases) > limit:
        raise ControlError(f"Too many {kind}s: {len(phrases)}, and the limit is {limit}")
    for phrase in phrases:
        if len(phrase.split()) > max_words or len(phrase) > _CHARACTERS_A_WORD * max_words:
            size = f"{max_words} words and {_CHARACTERS_A_WORD * max_words} characters"
            raise ControlError(f"The {kind} {phrase[:40]!r}… is too long: the limit is {size}")
        if not (phrase.isprintable() and any(map(str.isalnum, phrase))):
            raise ControlError(f"The {kind} {phrase!r} is not a word")
    return phrases


def led_words(sentence: str) -> list[str]:
    """Of a sentence that a model is to be led through."""
    if not (sentences := _phrases("sentence", [sentence], 1, MAX_LED_WORDS)):
        raise ControlError("The sentence is empty")
    return spaced(sentences[0]).split()


@dataclass(frozen=True)
class Decoding:
    """How the sentence is searched for."""

    beams: int = 4
    """1 is greedy search."""
    max_tokens: int = 40
    length_penalty: float = 0.5
    """Finished captions compete on log-probability / tokens ** length_penalty."""
    block_repeats: bool = True
    """No three tokens in a row occur twice."""
    temperature: float = 0.0
    """Above 0, one caption is sampled and `beams` is not used."""
    top_p: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        ranges = {
            "beams": (1, MAX_BEAMS),
            "max_tokens": (1, MAX_TOKENS),
            "length_penalty": (0, 5),
            "temperature": (0, 5),
            "top_p": (0, 1),
            "seed": (0, 2**63),
        }
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) <= high:
                raise ControlError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")
