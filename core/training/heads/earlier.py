"""Skip the stages that another head has already been through."""

import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

from core.errors import StudioError
from core.models.heads.captioner import head_weights
from core.models.heads.head import Head, Size
from core.models.registry import find_model
from core.models.sources import TrainedSource
from core.training.heads.paper import Stage


def go_on_from(model: str, head: Head, stages: Sequence[Stage], settings: Mapping[str, Any]) -> dict[str, int]:
    """Give `head` the weights of `model`, and return the epochs of each stage that is thereby done."""
    source = find_model(model)
    if not (isinstance(source, TrainedSource) and source.entry.definition):
        raise StudioError(f"--after takes a head, and {model} is none")
    earlier, theirs = pkgutil.resolve_name(source.entry.definition), source.checkpoint.settings
    done = theirs["budget"]["epochs"]
    if tuple(stages[: len(done)]) != earlier.stages or earlier.head not in type(head).__mro__:
        raise StudioError(f"This model does not begin as {model} was trained, so it cannot go on from it")
    if len(done) == len(stages):
        raise StudioError(f"{model} has been through every stage already")
    same = {
        "size": Size(**theirs["size"]) == Size(**settings["size"]),
        "--basis": theirs["basis_digest"] == settings["basis_digest"],
        "data": theirs["budget"] | {"epochs": {}} == settings["budget"],
    }
    if differing := [name for name, is_same in same.items() if not is_same]:
        raise StudioError(f"To go on from {model}, train with the same {' and '.join(differing)} as its card gives")
    own = head.state_dict()
    for name, values in head_weights(source.checkpoint).items():
        own[name][tuple(map(slice, values.shape))] = values  # this head may have more words
    return dict(done)
