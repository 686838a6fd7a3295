"""How varied a system's captions are, where it gives several for each photo."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from core.datasets.caption_files import read_captions, read_systems
from core.errors import DatasetError
from core.grammar.tokens import metric_tokens
from core.metrics.diversity import distinct_share, gram_diversity, mutual_bleu
from core.statistics.intervals import Estimate, mean
from core.text import some

MAX_CAPTIONS_A_PHOTO = 200


def variety(results: Path, training: Path | None = None) -> dict[str, Estimate]:
    """Means over the photos. With the captions that the system was trained on, also the share that are novel."""
    systems = read_systems(results)
    if len(systems) > 1:
        raise DatasetError(f"{results.name}: holds several systems ({some(systems)}). Give one")
    by_photo = defaultdict(list)
    for row in systems.popitem()[1]:
        by_photo[str(row.image_id)].append(row.caption)
    if unfit := [photo for photo, own in by_photo.items() if not 2 <= len(own) <= MAX_CAPTIONS_A_PHOTO]:
        raise DatasetError(
            f"{results.name}: each photo needs 2 to {MAX_CAPTIONS_A_PHOTO} captions, unlike {some(unfit)}"
        )
    measures: dict[str, Callable[[Sequence[str]], float]] = {
        "distinct": distinct_share,
        "mbleu-4": mutual_bleu,
        "div-1": partial(gram_diversity, order=1),
        "div-2": partial(gram_diversity, order=2),
    }
    if training:
        seen = {tuple(metric_tokens(row.caption)) for row in read_captions(training)}
        measures["novel"] = lambda own: sum(tuple(metric_tokens(text)) not in seen for text in own) / len(own)
    return {name: mean([*map(measure, by_photo.values())]) for name, measure in measures.items()}
