"""From cues to a score: how well a caption fits, less its wrong details and word order, plus a study's taste."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from core.checkpoints import load_checkpoint, save_checkpoint
from core.errors import MetricError
from core.judge.cues import MEANING, ORDER, PHOTO, REFERENCES, TRAITS, Centres, CueReader
from core.judge.order import WordOrder
from core.metrics.saved import JUDGE, learned_metrics, metric_folder
from core.metrics.trial import Trial


class Evidence(NamedTuple):
    cues: slice
    likenesses: list[int]

    def likeness(self, standard: np.ndarray) -> np.ndarray:
        return standard[:, self.likenesses].mean(axis=1, keepdims=True)


EVIDENCE = {
    "photo": Evidence(PHOTO, [PHOTO.start]),
    "references": Evidence(REFERENCES, [REFERENCES.start]),
    "both": Evidence(slice(PHOTO.start, REFERENCES.stop), [PHOTO.start, REFERENCES.start]),
}
"""A caption is judged on the last kind that it has the cues for."""
_SOFTENING = 4  # log-odds reach tens, where probabilities would all be 0 or 1
INTERCEPT, GENERAL, FIRST_CUE = 0, 1, 2
"""The columns of `terms`."""


@dataclass(frozen=True)
class Judge:
    settings: dict[str, Any]
    weights: dict[str, np.ndarray]

    @staticmethod
    def named(metric: str) -> Judge:
        if (metric := metric.strip().lower()) not in (known := learned_metrics(JUDGE)):
            raise MetricError(f"Unknown judge {metric[:70]!r}. Choose from: {', '.join(known)}")
        return Judge.load(metric_folder(metric))

    @staticmethod
    def load(folder: Path) -> Judge:
        checkpoint = load_checkpoint(folder, JUDGE)
        return Judge(checkpoint.settings, checkpoint.weights)

    def save(self, folder: Path) -> None:
        save_checkpoint(folder, JUDGE, self.settings, self.weights)

    def __call__(self, trial: Trial) -> np.ndarray:
        return self.score(self.cues(trial))

    def cues(self, trial: Trial) -> np.ndarray:
        centres = Centres(*(self.weights[f"centre.{name}"] for name in Centres._fields))
        return CueReader(centres, WordOrder(self.settings["common"], self.weights["affinity"]), trial.device)(trial)

    def score(self, cues: np.ndarray) -> np.ndarray:
        taste = self.weights.get("taste")
        return self.general_score(cues) + (0 if taste is None else self.terms(cues) @ taste)

    def general_score(self, cues: np.ndarray) -> np.ndarray:
        """From 0 to 1, with no study's taste."""
        standard, fitting = self.standardised(cues), np.zeros(len(cues))
        for name, evidence in EVIDENCE.items():
            lead = self._log_odds(f"fits.{name}", evidence.likeness(standard))
            lead -= lead.clip(min=0) * self._doubt(f"sound.{name}", standard[:, evidence.cues]) / 2
            fitting = np.where(np.isnan(lead), fitting, expit(lead / _SOFTENING))
        return fitting * (1 - self._doubt("order", standard[:, ORDER]))

    def terms(self, cues: np.ndarray) -> np.ndarray:
        """What a taste weighs: 1, the general score, the standardised cues and the sentence's meaning."""
        general = 4 * (self.general_score(cues) - 0.5)
        return np.column_stack(
            [np.ones(len(cues)), general, np.nan_to_num(self.standardised(cues)), cues[:, MEANING]]
        ).astype(np.float32)

    def with_taste(self, taste: np.ndarray, study: str) -> Judge:
        return replace(self, settings=self.settings | {"study": study}, weights=self.weights | {"taste": taste})

    def standardised(self, cues: np.ndarray) -> np.ndarray:
        return (cues[:, : TRAITS.stop] - self.weights["cue_means"]) / self.weights["cue_spreads"]

    def _doubt(self, head: str, standard: np.ndarray) -> np.ndarray:
        """0 unless the head finds an error likelier than not, so that sound captions differ by their fit alone."""
        return (1 - 2 * expit(self._log_odds(head, standard))).clip(min=0)

    def _log_odds(self, head: str, standard: np.ndarray) -> np.ndarray:
        weights = self.weights[head]
        return weights[0] + standard @ weights[1:]
