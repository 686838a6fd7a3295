"""From cues to a score: how well the content fits, times how sound the word order is, plus a study's taste."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from core.checkpoints import load_checkpoint, save_checkpoint
from core.errors import MetricError
from core.judge.cues import MEANING, ORDER, PHOTO, REFERENCES, TRAITS, Centres, CueReader
from core.judge.order import WordOrder
from core.metrics.saved import JUDGE, learned_metrics, metric_folder
from core.metrics.trial import Trial

HEADS = {"photo": PHOTO, "references": REFERENCES, "both": slice(PHOTO.start, REFERENCES.stop)}
"""The cues that each head reads. A caption goes to the last head that it has the cues for."""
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
        for name, columns in HEADS.items():
            log_odds = self._log_odds(name, standard[:, columns])
            fitting = np.where(np.isnan(log_odds), fitting, expit(log_odds))
        return fitting * expit(self._log_odds("order", standard[:, ORDER]))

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

    def _log_odds(self, head: str, standard: np.ndarray) -> np.ndarray:
        weights = self.weights[f"head.{head}"]
        return weights[0] + standard @ weights[1:]
