"""How the adapter is told of the controls.

Objects and style are written out after the photo. A template is not: a model this small loses its place in a list of
tags. Instead, each token's embedding has the tags of the next few words added to it.
"""

from typing import NamedTuple

import numpy as np

from core.grammar.tags import TAGS, Template

WORDS_AHEAD = 6
_KINDS = len(TAGS) + 1  # and one for past the end
LOOKAHEAD_ROWS = 1 + WORDS_AHEAD * _KINDS


class Request(NamedTuple):
    objects: tuple[str, ...] = ()
    template: Template = ()
    style: str | None = None

    def text(self) -> str:
        """Empty for a plain caption."""
        parts = [self.style, self.objects and f"with {', '.join(self.objects)}", self.template and "shaped"]
        return f" {' '.join(part for part in parts if part)}:" if any(parts) else ""

    def lookahead(self, words_begun: int) -> np.ndarray:
        """Rows of the lookahead table to add up. Row 0 is zero."""
        if not self.template:
            return np.zeros(WORDS_AHEAD, np.int64)
        kinds = [TAGS.index(tag) for tag in self.template[words_begun:]] + [len(TAGS)] * WORDS_AHEAD
        return 1 + _KINDS * np.arange(WORDS_AHEAD) + kinds[:WORDS_AHEAD]
