"""Find the words of any sentence in a photo."""

from typing import TYPE_CHECKING

from core.caption import Caption

if TYPE_CHECKING:
    from core.images import PhotoSource

GROUNDING_MODEL = "grounding"
GROUNDING_TRAINER = "core.training.grounding:train_grounding"


def ground(photo: PhotoSource, sentence: str | Caption, device: str = "auto") -> Caption:
    """The sentence with a `grounding` map for each word. A `Caption` keeps its attention and probabilities."""
    from core.grounding.grounder import shipped_grounder
    from core.runtime import resolve_device

    return shipped_grounder(resolve_device(device)).ground(photo, sentence)
