"""The metrics that need nothing but the words, by name."""

from collections.abc import Callable
from functools import partial

from core.metrics.bleu import bleu
from core.metrics.corpus import ORDERS, Corpus
from core.metrics.rouge import rouge_l
from core.metrics.scene_graph import scene_graph
from core.metrics.scores import Scores

QUICK_MEASURES: dict[str, Callable[[Corpus], Scores]] = {
    **{f"bleu-{order}": partial(bleu, order=order) for order in range(1, ORDERS + 1)},
    "rouge-l": rouge_l,
    "scene-graph": scene_graph,
}
