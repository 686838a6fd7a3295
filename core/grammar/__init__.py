"""English parts of speech and word forms."""

from core.grammar.tags import check_template_length

TAGGER_MODEL = "tagger"
TAGGER_TRAINER = "core.training.tagger:train_tagger"


def template_of(sentence: str) -> str:
    """The template that a sentence follows."""
    from core.grammar.tagger import shipped_tagger

    words = [word for word in sentence.split() if any(map(str.isalnum, word))]
    check_template_length(len(words))
    return " ".join(shipped_tagger().tag(" ".join(words)))
