"""Put a study's report together."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from annotations.report.data import Scores, StudyData, load_data
from annotations.report.systems import Comparison, SystemResult, compare_systems
from annotations.schema import Origin, credits, items, photos
from annotations.study import Study
from annotations.tasks import Criterion, Kind
from core.statistics.agreement import ordinal_alpha
from core.statistics.crossed import UNKNOWN_RATER

_DISPUTED_SHOWN = 10


@dataclass(frozen=True)
class Progress:
    items: int
    complete_items: int
    judgments: int
    """Those that are wanted: a rating beyond an item's number adds nothing."""
    wanted: int


@dataclass(frozen=True)
class RaterResult:
    name: str
    pseudonym: str
    items: int
    median_seconds: float | None
    gold_seen: int
    gold_accuracy: float | None
    excluded: bool


@dataclass(frozen=True)
class Disputed:
    image: str
    photo_digest: str | None
    captions: list[str]
    systems: list[str]
    scores: list[float]


@dataclass(frozen=True)
class CriterionResult:
    low: float
    high: float
    ratings: int
    alpha: float | None
    systems: dict[str, SystemResult]
    comparisons: list[Comparison]
    disputed: list[Disputed]


@dataclass(frozen=True)
class Report:
    study: str
    kind: Kind
    ratings: int
    """Scores on all criteria, or written captions. Gold checks and excluded raters do not count."""
    progress: Progress | None
    criteria: dict[str, CriterionResult]
    raters: list[RaterResult]
    for_training: bool

    def to_json(self) -> dict[str, Any]:
        """The first criterion's agreement and systems stand at the top too."""
        whole = asdict(self)
        first: dict[str, Any] = next(iter(whole["criteria"].values()), {"alpha": None, "systems": {}})
        return whole | {"alpha": first["alpha"], "systems": first["systems"]}


def build_report(study: Study) -> Report:
    data = load_data(study)
    criteria = {
        criterion.name: _criterion_result(study, data, criterion, data.counted(scores))
        for criterion, scores in zip(study.task.criteria, data.scores, strict=True)
    }
    ratings = sum(result.ratings for result in criteria.values()) if criteria else int(data.counted_answers.sum())
    progress = _progress(study, data) if study.origin == Origin.COLLECTED else None
    return Report(
        study.name, study.task.kind, ratings, progress, criteria, _rater_results(data), study.settings.for_training
    )


def _criterion_result(study: Study, data: StudyData, criterion: Criterion, scores: Scores) -> CriterionResult:
    pairwise = study.task.kind == Kind.PAIRWISE
    systems, comparisons = ({}, []) if study.settings.for_training else compare_systems(data, scores, pairwise)
    # Raters agree with themselves, so only the last of one rater's repeats is compared with the others.
    apart = np.where(
        scores.rater == UNKNOWN_RATER, -1 - scores.assignment, scores.item * len(data.raters) + scores.rater
    )
    latest = np.argsort(-scores.assignment, kind="stable")
    once = scores.where(latest[np.unique(apart[latest], return_index=True)[1]])
    alpha = ordinal_alpha(once.item, once.value)
    return CriterionResult(
        criterion.low, criterion.high, len(scores.value), alpha, systems, comparisons, _disputed(study, once)
    )


def _disputed(study: Study, scores: Scores) -> list[Disputed]:
    """The items whose scores vary most."""
    counts = np.bincount(scores.item).clip(min=1)
    deviations = scores.value - (np.bincount(scores.item, scores.value) / counts)[scores.item]
    variances = (np.bincount(scores.item, deviations**2) / counts).round(9)
    found = []
    for item_id in np.argsort(-variances, kind="stable")[:_DISPUTED_SHOWN].tolist():
        if variances[item_id] > 0:
            item = study.get(items, item_id)
            photo = study.get(photos, item.photo_id)
            authors = (
                study.select(credits.c.system).filter_by(item_id=item_id).order_by(credits.c.side, credits.c.system)
            )
            captions = [caption for caption in (item.caption, item.other_caption) if caption is not None]
            values = sorted(scores.value[scores.item == item_id].tolist())
            found.append(Disputed(photo.name, photo.digest, captions, list(study.run(authors).scalars()), values))
    return found


def _progress(study: Study, data: StudyData) -> Progress:
    each = study.settings.raters_per_item
    answers = np.bincount(data.counted(data.answers).item).clip(max=each)
    return Progress(study.item_count, int((answers == each).sum()), int(answers.sum()), each * study.item_count)


def _rater_results(data: StudyData) -> list[RaterResult]:
    count = len(data.raters)
    answers = data.answers.where(data.answers.rater != UNKNOWN_RATER)
    own_rows = np.split(np.argsort(answers.rater), np.cumsum(np.bincount(answers.rater, minlength=count)))

    first = data.scores[0] if data.scores else answers
    checks = first.where(~np.isnan(data.gold_ranges[first.item, 0]))
    low, high = data.gold_ranges[checks.item].T
    seen = np.bincount(checks.rater, minlength=count).tolist()
    passed = np.bincount(checks.rater, (low <= checks.value) & (checks.value <= high), minlength=count).tolist()
    return [
        RaterResult(
            rater.name,
            rater.pseudonym,
            len(set(answers.item[own_rows[rater.id]].tolist())),
            _median_seconds(answers.value[own_rows[rater.id]]),
            seen[rater.id],
            passed[rater.id] / seen[rater.id] if seen[rater.id] else None,
            rater.excluded,
        )
        for rater in data.raters
    ]


def _median_seconds(seconds: np.ndarray) -> float | None:
    return None if np.isnan(seconds).all() else float(np.nanmedian(seconds))
