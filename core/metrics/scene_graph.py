"""The F1 of a caption's objects, attributes and relations against those of its references.

The idea is SPICE's (Anderson et al., 2016), but this is not SPICE: tuples come from part-of-speech tags, not from a
dependency parse, and words match by lemma, without synonyms.
"""

from functools import lru_cache
from itertools import islice

import numpy as np

from core.grammar.forms import lemma
from core.grammar.tagger import shipped_tagger
from core.metrics.corpus import Corpus, Tokens
from core.metrics.scores import Scores

_NOUNS = ("NOUN", "PROPN")
_PLACES_AND_AMOUNTS = frozenset({"front", "top", "middle", "side", "group", "couple", "bunch", "pair", "lot", "number"})

type Fact = tuple[str, ...]


def scene_graph(corpus: Corpus) -> Scores:
    references, scores = iter(corpus.references.tokens), []
    for caption, count in zip(corpus.captions.tokens, corpus.reference_counts.tolist(), strict=True):
        own, theirs = facts(caption), frozenset().union(*map(facts, islice(references, count)))
        scores.append(2 * len(own & theirs) / max(1, len(own) + len(theirs)))
    return Scores.averaged(np.array(scores))


def facts(tokens: Tokens) -> frozenset[Fact]:
    """(object), (object, attribute) and (subject, relation, object)."""
    return _facts(tuple(token for token in tokens if token[0].isalnum()))


@lru_cache(maxsize=2**16)
def _facts(words: tuple[str, ...]) -> frozenset[Fact]:
    tags = shipped_tagger().tag(" ".join(words))
    found: set[Fact] = set()
    subject = latest = verb = preposition = ""
    describing: list[str] = []
    for word, tag, following, next_tag in zip(words, tags, [*words, ""][1:], [*tags, ""][1:], strict=True):
        word = lemma(word, tag)
        if word in _PLACES_AND_AMOUNTS and following == "of":
            continue
        if tag in ("ADJ", "NUM") or (tag in _NOUNS and next_tag in _NOUNS):
            describing.append(word)
        elif tag in _NOUNS:
            found |= {(word,), *((word, attribute) for attribute in describing)}
            if verb and not preposition:
                found.discard((subject, verb))  # it has an object, so it is a relation
            if latest and (preposition or verb):
                found.add((subject if verb else latest, preposition or verb, word))
            subject, latest, verb, preposition, describing = subject or word, word, "", "", []
        elif tag == "VERB" and subject:
            found.add((subject, word))
            verb, preposition = word, ""
        elif tag == "ADP":
            preposition = preposition if word == "of" and preposition else word
    return frozenset(found | {(latest, attribute) for attribute in describing if latest})
