"""The tokens that caption metrics count: Penn Treebank's, in lower case, less punctuation, as in pycocoevalcap."""

import re

_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_CLITIC = re.compile(r"(?<=\w)(n't|'(?:s|re|ve|ll|d|m))\b|(?<=\bcan)(not)\b")
_TOKEN = re.compile(
    r"""
    (?:[a-z]\.){2,} | \b(?:mr|mrs|dr|st|jr|etc|inc|ave|mt)\.   # abbreviations keep their stops
    | n't\b | '(?:s|re|ve|ll|d|m)\b
    | \d+(?:[.,:]\d+)+
    | \w+(?:[-/'&.]\w+)*
    | [^\w\s.,;:?!'"`-]
    """,
    re.VERBOSE,
)


def metric_tokens(caption: str) -> list[str]:
    spaced = _CLITIC.sub(r" \g<0>", caption.lower())
    return [_BRACKETS.get(token, token) for token in _TOKEN.findall(spaced)]
