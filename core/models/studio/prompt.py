"""The tokens around a photo, and the way from captions to tokens and back."""

from collections.abc import Sequence
from itertools import pairwise

from tokenizers import Tokenizer

from core.encoders import SMOLVLM_CELLS
from core.hub import SMOLVLM, hub_file

IMAGE_TOKENS = SMOLVLM_CELLS**2
_SPACE, _NEWLINE = "Ġ", "Ċ"  # as byte-level BPE spells them


class Prompt:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(str(hub_file(SMOLVLM, "tokenizer.json")))
        (self.image_token,) = self.encode("<image>")
        (self.end_token,) = self.encode("<end_of_utterance>")
        # SmolVLM's own chat format with no instruction: the adapter is the instruction.
        opening = "<|im_start|>User:<fake_token_around_image><global-img>"
        self.tokens = self.around(f"{opening}{'<image>' * IMAGE_TOKENS}<fake_token_around_image>")
        first = self.tokens.index(self.image_token)
        self.image_columns = slice(first, first + IMAGE_TOKENS)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def around(self, request: str) -> list[int]:
        return self.encode(f"{request}<end_of_utterance>\nAssistant:")

    def unwritable_tokens(self) -> list[int]:
        """Markup and line breaks, which no caption holds."""
        markup = set(self._tokenizer.get_added_tokens_decoder()) - {self.end_token}
        return sorted(markup | {token for text, token in self._tokenizer.get_vocab().items() if _NEWLINE in text})

    def words(self, tokens: Sequence[int]) -> list[tuple[str, slice]]:
        """Each word, and the tokens that spell it."""
        pieces = [self._tokenizer.id_to_token(token) or "" for token in tokens]
        starts = [index for index, piece in enumerate(pieces) if index == 0 or piece.startswith(_SPACE)]
        spans = [slice(start, stop) for start, stop in pairwise([*starts, len(tokens)])]
        return [(word, span) for span in spans for word in self._tokenizer.decode(tokens[span]).split()]
