"""The formats that put all captions in one stream."""

import json
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from core.caption import Caption
from core.images.naming import coco_number
from core.text import printable


class Format(ABC):
    opening = separator = closing = ""

    @abstractmethod
    def entry(self, image: str, caption: Caption) -> str: ...

    @abstractmethod
    def resume(self, content: str) -> tuple[str, set[int | str]]:
        """The start of `content` that new entries follow, and the keys of the photos in it."""

    def entries(self, image: str, captions: Sequence[Caption]) -> str:
        return self.separator.join(self.entry(image, caption) for caption in captions)

    def key(self, image: str) -> int | str:
        return os.path.abspath(image)


class Lines(Format):
    @abstractmethod
    def image_in(self, line: str) -> str: ...

    def resume(self, content: str) -> tuple[str, set[int | str]]:
        *lines, unended = content.split("\n")
        try:
            self.image_in(unended)
        except ValueError:  # nothing, or what a crash left of a line
            content = content.removesuffix(unended)
        else:  # an editor dropped the last line break
            lines.append(unended)
            content += "\n"
        return content, {self.key(self.image_in(line)) for line in lines if line.strip()}


class Text(Lines):
    def __init__(self, with_names: bool) -> None:
        self._with_names = with_names

    def entry(self, image: str, caption: Caption) -> str:
        if self._with_names:
            return f"{printable(image)}\t{caption.marked_line}\n"
        return f"{replace(caption, unseen=()).marked_text}\n"  # for one photo, the summary says what was not seen

    def image_in(self, line: str) -> str:
        if "\t" not in line:
            raise ValueError(f"no tab after the photo's name in {line[:60]!r}")
        return line.partition("\t")[0]

    def key(self, image: str) -> int | str:
        return super().key(printable(image))


class JsonLines(Lines):
    def entry(self, image: str, caption: Caption) -> str:
        return json.dumps({"image": image} | caption.summary(), ensure_ascii=False) + "\n"

    def image_in(self, line: str) -> str:
        try:
            return json.loads(line)["image"]
        except ValueError, KeyError, TypeError:
            raise ValueError(f"not a JSON object with an image: {line[:60]!r}") from None


class CocoResults(Format):
    opening, separator, closing = "[", ",", "\n]\n"

    def __init__(self, images: Sequence[str]) -> None:
        """A photo's id is the number in a COCO file name, or its path if that is missing or shared."""
        numbers = {image: number for image in images if (number := coco_number(image)) is not None}
        uses = Counter(numbers.values())
        self._numbers = {image: number for image, number in numbers.items() if uses[number] == 1}

    def entry(self, image: str, caption: Caption) -> str:
        row = {"image_id": self._numbers.get(image, image), "caption": caption.text}
        flags = {"truncated": caption.truncated, "unseen": caption.unseen}
        return "\n" + json.dumps(row | {name: flag for name, flag in flags.items() if flag}, ensure_ascii=False)

    def key(self, image: str) -> int | str:
        return self._numbers.get(image, os.path.abspath(image))

    def resume(self, content: str) -> tuple[str, set[int | str]]:
        try:
            ids = [row["image_id"] for row in json.loads(content)]
        except KeyError, TypeError:
            raise ValueError("not a list of objects with an image_id") from None
        keys = {os.path.abspath(image_id) if isinstance(image_id, str) else image_id for image_id in ids}
        return content.rstrip().removesuffix("]").rstrip(), keys
