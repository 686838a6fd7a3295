"""Train a metric on a study, and save it by name if it gained."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from annotations.database import Database
from annotations.errors import StudyError
from annotations.judged import Authored, Ratings, authored_captions, study_ratings
from annotations.photos import Photo, photo_file
from annotations.study import reading
from annotations.tasks import Kind
from core.checkpoints import load_checkpoint
from core.datasets.caption_files import read_captions
from core.grammar.tokens import metric_tokens
from core.images.naming import NameIndex
from core.judge.judge import Judge
from core.metrics.saved import CRITIQUE, JUDGE, learned_metrics, metric_folder
from core.metrics.trial import Trial
from core.scoring.measures import DEFAULT_METRICS, check_metrics, measures
from core.text import some
from core.training.judge.taste import Opinions, check_ratings, fit_taste
from core.training.outcome import Outcome, check_photos


@dataclass(frozen=True)
class Teaching:
    study: str
    name: str
    references: Path | None = None
    criterion: str | None = None
    beside: Sequence[str] = ()
    """Metrics to compare with. By default the quick ones, where there are references."""
    device: str = "auto"

    def run(self, database: Database) -> tuple[Outcome, str]:
        """Authorship and written captions train a critic; other ratings, a judge. The text says what became of it."""
        with reading(database, self.study) as study:
            kind = CRITIQUE if study.task.kind in (Kind.HUMAN_OR_MACHINE, Kind.WRITING) else JUDGE
            metric = f"{kind}:{self.name.strip().lower().removeprefix(f'{kind}:')}"
            folder, exists = metric_folder(metric), metric in learned_metrics(kind)
            if exists and (teacher := load_checkpoint(folder).settings.get("study", "a dataset")) != study.name:
                raise StudyError(f"{metric} was trained on {teacher}. Choose another name")
            material = authored_captions(study) if kind == CRITIQUE else study_ratings(study, self.criterion)
        named = replace(self, study=study.name)
        if isinstance(material, Ratings):
            outcome = named._judge(material, study.task.kind == Kind.PAIRWISE, folder)
        else:
            outcome = named._critic(material, folder)
        if outcome.gained:
            return outcome, f"Training helped on held-out photos. Saved as {metric}."
        return outcome, f"No clear gain on held-out photos, so nothing was saved. Keep to {metric if exists else kind}."

    def _judge(self, ratings: Ratings, pairwise: bool, folder: Path) -> Outcome:
        check_ratings(len(ratings.value))
        shown = ratings.shown
        check_photos(len({item.photo.digest or item.photo.name for item in shown}))
        captions, owners = [item.caption for item in shown], list(range(len(shown)))
        if pairwise:
            captions, owners = captions + [item.other_caption or "" for item in shown], owners * 2
        corrections = []
        for item, wrong in ratings.wrong_words:
            corrections.append((item, len(captions)))
            captions.append(" ".join(word for at, word in enumerate(captions[item].split()) if at not in wrong))
            owners.append(item)
        photos = [shown[item].photo for item in owners]
        trial, rivals = self._trial(captions, photos), ratings.item + len(shown) if pairwise else None
        numbers = np.unique([photo.digest or photo.name for photo in photos], return_inverse=True)[1]
        opinions = Opinions(trial, numbers, ratings.item, ratings.value, rivals, corrections)

        quick = [*DEFAULT_METRICS, "scene-graph"] if self.references else []
        beside, known = check_metrics(self.beside) if self.beside else quick, measures(stored_frequencies=True)
        others = {metric: known[metric](trial).per_caption for metric in beside}
        judge = Judge.named(JUDGE)
        taste, outcome = fit_taste(judge, opinions, others)
        if outcome.gained:
            judge.with_taste(taste, self.study).save(folder)
        return outcome

    def _critic(self, authored: dict[Photo, Authored], folder: Path) -> Outcome:
        from core.critique.critic import load_critic, save_critic
        from core.training.critique.adapting import adapt
        from core.training.critique.objective import Written

        trial = self._trial([""] * len(authored), list(authored))
        written = [
            Written([*map(metric_tokens, dict.fromkeys([*own.human, *more]))], [*map(metric_tokens, own.machine)])
            for own, more in zip(authored.values(), trial.references, strict=True)
        ]
        critic, outcome = adapt(load_critic(metric_folder(CRITIQUE)), trial.photo_vectors(), written, self.device)
        if outcome.gained:
            save_critic(critic, folder, study=self.study)
        return outcome

    def _trial(self, captions: list[str], photos: list[Photo]) -> Trial:
        lacking = [photo.name for photo in photos if photo.digest is None]
        if lacking and not self.references:
            raise StudyError(
                f"{self.study} has no copy of {some(lacking)}. Import it with its photos, or give references"
            )
        files = None if lacking else [photo_file(photo.digest or "") for photo in photos]
        return Trial(captions, self._references(captions, photos), files, device=self.device)

    def _references(self, captions: list[str], photos: list[Photo]) -> list[list[str]]:
        """A rated caption is never its own reference, unless it has no other."""
        if self.references is None:
            return [[] for _ in photos]
        rows, by_photo = [row for row in read_captions(self.references) if row.caption], defaultdict(list)
        names = NameIndex(photo.name for photo in photos).match(row.image for row in rows)
        for row in rows:
            by_photo[names.get(row.image)].append(row.caption)
        if lacking := [photo.name for photo in photos if photo.name not in by_photo]:
            raise StudyError(f"{self.references.name} has no reference for {some(lacking)}")
        return [
            [text for text in by_photo[photo.name] if metric_tokens(text) != metric_tokens(own)] or by_photo[photo.name]
            for own, photo in zip(captions, photos, strict=True)
        ]
