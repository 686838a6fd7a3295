"""Find the words of Japanese, which is written without spaces. MeCab does, with the IPA dictionary, as in sacreBLEU."""

import re
from collections.abc import Callable
from functools import cache

_KANA = "\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d"
_LETTERS = f"{_KANA}\u3001-\u303f\u3099-\u309f\u30fb-\u30ff\u3400-\u9fff\uff9e\uff9f"
_ANY_KANA, _RUN = re.compile(f"[{_KANA}]"), re.compile(rf"[{_LETTERS}](?:\s*+[{_LETTERS}])*")


def is_japanese(text: str) -> bool:
    """Kanji alone could be Chinese, whose users split its words themselves."""
    return not text.isascii() and bool(_ANY_KANA.search(text))


def spaced(text: str) -> str:
    """With spaces between Japanese words, wherever they were before. Other text stays as it is."""
    if not is_japanese(text):
        return text
    return _RUN.sub(lambda run: f" {_mecab()(''.join(run[0].split()))} ", text).strip()


@cache
def _mecab() -> Callable[[str], str]:
    import fugashi
    import ipadic

    return fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} -Owakati").parse
