"""Learn from the model's own beams, each weighted by how far its reward is from their mean (Cornia et al., 2020)."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

import numpy as np
import torch

from core.controls import Decoding
from core.datasets import Sample
from core.metrics.objects import compare_objects
from core.models.studio.request import Request
from core.models.studio.stepper import StudioStepper
from core.runtime.torch_runner import TorchRunner
from core.search import Hypothesis, all_beams
from core.training.objective import Objective
from core.training.rewards import Reward
from core.training.studio.examples import Example, Exchange, Reply, Scene
from core.training.studio.objective import CaptionAndLook

DECODING = Decoding(beams=5, max_tokens=24)
REWARD_WEIGHT = 3
INVENTION_PENALTY = 1.0
"""For each absent object named, against a CIDEr of about 1."""
REHEARSAL_WEIGHT = 0.4


def less_invention(reward: Reward) -> Reward:
    def honest_reward(captions: Sequence[str], samples: Sequence[Sample]) -> np.ndarray:
        invented = [len(named - present) for named, present in map(compare_objects, captions, samples, strict=True)]
        return reward(captions, samples) - INVENTION_PENALTY * np.array(invented)

    return honest_reward


class SelfCritical(Objective):
    """A photo's plain replies give way to its beams. One of its steered replies stays, so that steering is kept."""

    rounds_frozen_weights = True

    def __init__(self, supervised: CaptionAndLook, reward: Reward) -> None:
        super().__init__()
        self.supervised, self._reward = supervised, reward

    def forward(self, examples: Sequence[Example]) -> dict[str, torch.Tensor]:
        scenes = [example.scene for example in examples if example.scene]
        beams = dict(zip((scene.index for scene in scenes), self._beams(scenes), strict=True))
        lessons = []
        for example in examples:
            if scene := example.scene:
                (exchange,) = example.exchanges
                steered = [reply for reply in exchange.replies if reply.request]
                rehearsed = _lightly(steered[int(torch.randint(len(steered), ()))])
                exchanges = [Exchange(exchange.prompt, [*self._rewarded(beams[scene.index], scene), rehearsed])]
            else:
                exchanges = [Exchange(part.prompt, [*map(_lightly, part.replies)]) for part in example.exchanges]
            lessons.append(Example(exchanges, scene))
        return self.supervised(lessons)

    def _beams(self, scenes: Sequence[Scene]) -> list[list[Hypothesis]]:
        if not scenes:
            return []
        model = self.supervised
        stepper = StudioStepper(
            TorchRunner(model.decoder, str(model.decoder.embeddings.device)),
            model.prompt,
            model.lookahead.weight.detach().cpu().numpy(),
            [model.features[scene.index] for scene in scenes],
            [Request()] * len(scenes),
        )
        return all_beams(stepper, DECODING)

    def _rewarded(self, beams: Sequence[Hypothesis], scene: Scene) -> list[Reply]:
        captions = [self.supervised.prompt.decode(beam.tokens) for beam in beams]
        rewards = self._reward(captions, [scene.sample] * len(beams)).tolist()
        return [
            Reply(list(beam.tokens), REWARD_WEIGHT * (reward - mean(rewards)))
            for beam, reward in zip(beams, rewards, strict=True)
        ]


def _lightly(reply: Reply) -> Reply:
    return replace(reply, weight=REHEARSAL_WEIGHT)
