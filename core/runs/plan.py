"""What a user asks of `caption-studio caption`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from core.controls import Decoding, Steering
from core.errors import ControlError
from core.models.registry import DEFAULT_MODEL
from core.models.variety import check_count


@dataclass(frozen=True)
class Run:
    paths: Sequence[str]
    model: str = DEFAULT_MODEL
    decoding: Decoding = field(default_factory=Decoding)
    format: Literal["text", "jsonl", "coco", "sidecar"] = "text"
    output: Path | None = None
    figures: Path | None = None
    overwrite: bool = False
    device: str = "auto"
    steering: Steering = field(default_factory=Steering)
    count: int = 1
    each_object: bool = False
    prompt: str | None = None

    def __post_init__(self) -> None:
        check_count(self.count)
        if self.each_object and (self.count > 1 or self.steering.objects):
            raise ControlError("--each-object picks the objects and their number, so it takes no --object or -n")
        if self.steering.only_if_seen and not self.steering.objects:
            raise ControlError("--only-if-seen applies to guiding objects, so it needs an --object")
