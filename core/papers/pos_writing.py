"""How `pos` chooses a template, and varies its captions by the others that its classifier predicts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched

import numpy as np
import torch

from core.caption import Caption
from core.controls import Decoding, Steering
from core.errors import ControlError
from core.grammar.tagger import shipped_tagger
from core.grammar.tags import MAX_TEMPLATE_WORDS
from core.images import PhotoSource
from core.models import variety
from core.models.heads.captioner import HeadCaptioner, best_hypotheses
from core.models.heads.head import Memory, at
from core.models.heads.views import WHOLE
from core.models.order import Order
from core.papers.pos import TEMPLATE, TEMPLATES_TRIED, Pos
from core.search import Hypothesis

type Predicted = tuple[str, float]
"""A template, and its chance."""
_TRIAL = Decoding(beams=1)


class TemplateCaptioner(HeadCaptioner):
    head: Pos

    def write(self, orders: Sequence[Order], decoding: Decoding) -> Iterator[list[Caption]]:
        yield self.inspired_by(self._best_templates(orders), orders, decoding)

    def follow(self, orders: Sequence[Order], sentences: Sequence[Sequence[str]]) -> list[Caption]:
        templates = (" ".join(shipped_tagger().tag(" ".join(words[:MAX_TEMPLATE_WORDS]))) for words in sentences)
        return super().follow(
            [order.steered(template=own) for order, own in zip(orders, templates, strict=True)], sentences
        )

    def captions(
        self, photo: PhotoSource, count: int, steering: Steering | None = None, decoding: Decoding | None = None
    ) -> list[Caption]:
        if steering and steering.template:
            return super().captions(photo, count, steering, decoding)
        variety.check_count(count)
        order, decoding = self.order(photo, steering), decoding or Decoding()
        found = {caption.text: caption for caption in self.write_together([order], decoding)}
        for templates in batched(self.templates_for(order), count, strict=False):
            if len(found) >= count:
                break
            for caption in self.inspired_by(templates, [order] * len(templates), replace(decoding, beams=1)):
                found.setdefault(caption.text, caption)
        if len(found) < count:
            raise ControlError(f"The templates give only {len(found)} different captions, not {count}")
        return [*found.values()][:count]

    def suggest_templates(self, photo: PhotoSource, count: int = 5) -> list[Caption]:
        variety.check_count(count)
        order = self.order(photo)
        return self.write_together([order.steered(template=tags) for tags, _ in self.templates_for(order)[:count]])

    def templates_for(self, order: Order) -> list[Predicted]:
        """Every medoid, likeliest first."""
        whole = torch.tensor(order.features[WHOLE], device=self.device).float()
        chances = self.head.classifier(whole).softmax(dim=0).tolist()
        return sorted(zip(self.head.templates, chances, strict=True), key=lambda own: -own[1])

    def inspired_by(self, templates: Sequence[Predicted], orders: Sequence[Order], decoding: Decoding) -> list[Caption]:
        """Each template conditions its caption, and is not enforced."""
        captions = self.write_from(self._conditioned(templates, orders), orders, decoding)
        return [
            own if own.steering.template else replace(own, concepts=(template,))
            for own, template in zip(captions, templates, strict=True)
        ]

    def try_out(self, templates: Sequence[Predicted], orders: Sequence[Order]) -> list[Hypothesis]:
        """Greedily, and all at once."""
        memory = self._conditioned(templates, orders)
        return best_hypotheses(self.head, memory, _TRIAL, [self.rules(order.steering) for order in orders])

    def _conditioned(self, templates: Sequence[Predicted], orders: Sequence[Order]) -> Memory:
        rows = {order: row for row, order in enumerate(dict.fromkeys(orders))}
        memory = at(self.head.remember(np.stack([order.features for order in rows])), [rows[own] for own in orders])
        return memory | {TEMPLATE: self.head.encode(self.head.numbered([own.split() for own, _ in templates]))}

    def _best_templates(self, orders: Sequence[Order]) -> list[Predicted]:
        """For each, the user's, or the one that is likeliest together with its greedy caption."""
        free = [order for order in orders if not order.steering.template]
        tried = [(template, order) for order in free for template in self.templates_for(order)[:TEMPLATES_TRIED]]
        trials = self.try_out([template for template, _ in tried], [order for _, order in tried]) if tried else []
        merits = [
            replace(trial, log_prob=trial.log_prob + math.log(chance)).score(_TRIAL.length_penalty)
            for trial, ((_, chance), _) in zip(trials, tried, strict=True)
        ]
        best: dict[Order, Predicted] = {}
        for _, (template, order) in sorted(zip(merits, tried, strict=True), key=lambda own: -own[0]):
            best.setdefault(order, template)
        return [best.get(order, (order.steering.template or "", 1.0)) for order in orders]
