"""The held-out protocol's F1 (Hendricks et al., 2016): does a caption name a class when the references do?"""

from collections.abc import Collection, Sequence

import numpy as np

from core.metrics.scores import Scores


def mention_f1(named: Sequence[Collection[str]], wanted: Sequence[Collection[str]], classes: Sequence[str]) -> Scores:
    """The mean over `classes`, from the classes that each photo's caption names, and those that its references do."""
    said, true = (np.array([[name in own for name in classes] for own in side], float) for side in (named, wanted))

    def pool(sums: np.ndarray) -> np.ndarray:
        both, either = np.split(sums, 2, axis=-1)
        return (2 * both / np.maximum(either, 1)).mean(axis=-1)

    return Scores(np.hstack([said * true, said + true]), pool)
