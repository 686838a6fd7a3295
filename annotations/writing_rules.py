"""Rules for written captions. One that can be checked exactly must be kept; a heuristic one only advises."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple


class Rule(NamedTuple):
    text: str
    holds: Callable[[str], bool]
    heuristic: bool = False


class Verdict(NamedTuple):
    rule: str
    kept: bool
    heuristic: bool


def _never(pattern: str) -> Callable[[str], bool]:
    return lambda caption: not re.search(pattern, caption)


RULES = {
    # After the instructions to COCO's writers (Chen et al., 2015).
    "english": (
        Rule("At least 8 words", lambda caption: len(re.findall(r"\S*\w\S*", caption)) >= 8),
        Rule("A single sentence", _never(r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt))(?<!\bMrs)(?<!\.\w)[.!?]\s+\w")),
        Rule("Does not start with “There is”", _never(r"(?i)^there(\s+(is|are)|['\u2019]s)\b")),
        Rule(
            "No guesses about the past, the future or thoughts",
            _never(r"(?i)\b(maybe|perhaps|probably|might|will|about to|thinks?|thinking|wants?|yesterday)\b"),
            heuristic=True,
        ),
        Rule("No people's names", _never(r"(?<=[a-z,] )[A-Z][a-z]+"), heuristic=True),
    ),
    # STAIR Captions' five (Yoshikawa et al., 2017).
    "japanese": (
        Rule("15文字以上", lambda caption: len("".join(caption.split())) >= 15),
        Rule(
            "「だ・である」調で書く (「です・ます」調は不可)",
            _never(r"(です|でした|でしょう|ます|ました|ません|ましょう)(?=[ねよかが]?(\W|$))"),
        ),
        Rule(
            "写真に写っていることだけを書く",
            _never("だろう|でしょう|かもしれ|らしい|ようだ|はず|たぶん|多分|おそらく|恐らく|これから|昨日|明日"),
            heuristic=True,
        ),
        Rule("一文で書く", _never(r"([。!?]|\.(?![0-9A-Za-z]))\s*\w")),
        Rule(
            "感情や意見を書かない",
            _never("思う|思い|かわいい|可愛|きれい|綺麗|美し|美味|おいし|素敵|すてき|素晴らし|楽しそう|嬉し|悲し|好き"),
            heuristic=True,
        ),
    ),
}


def check_caption(rules: str, caption: str) -> list[Verdict]:
    text = unicodedata.normalize("NFKC", caption).strip()
    return [Verdict(rule.text, rule.holds(text), rule.heuristic) for rule in RULES[rules]]
