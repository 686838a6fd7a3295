from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from app.cli.messages import say
from app.cli.options import DatabaseUrl, Device


def train(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A name from `models`, grounding, tagger, judge or critique.")
    ],
    data: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A dataset's folder, or its file of captions. Repeat it for more."),
    ] = None,
    study: Annotated[str | None, Option(metavar="NAME", help="Learn from the captions written in this study.")] = None,
    size: Annotated[Literal["small", "paper"], Option(help="paper is for a GPU.")] = "small",
    name: Annotated[str | None, Option("--name", metavar="NAME", help="What the studio calls the result.")] = None,
    output: Annotated[Path | None, Option(metavar="DIR", help="[default: models/NAME in the data folder]")] = None,
    reward: Annotated[str | None, Option(metavar="METRIC", help="Train on this metric or judge:NAME too.")] = None,
    basis: Annotated[Path | None, Option(metavar="DIR", help="Share words and projections with other heads.")] = None,
    text: Annotated[list[Path] | None, Option(metavar="PATH", help="Sentences, paragraphs or poems alone.")] = None,
    captions: Annotated[list[Path] | None, Option(metavar="FILE", help="For japanese: the photos' captions.")] = None,
    prose: Annotated[list[Path] | None, Option(metavar="PATH", help="For poetry: texts that are not poems.")] = None,
    styled: Annotated[list[Path] | None, Option(metavar="PATH", help="Captions in a style.")] = None,
    hold_out: Annotated[list[str] | None, Option(metavar="CLASS", help="Withhold the captions of this object.")] = None,
    after: Annotated[str | None, Option(metavar="MODEL", help="Go on from this head's stages.")] = None,
    max_photos: Annotated[int | None, Option(min=2, help="Take the datasets in order, up to this many.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="[default: the model's own number]")] = None,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    device: Device = "auto",
    db: DatabaseUrl = None,
) -> None:
    """Train a model. Run again after an interruption, it continues."""
    from core import StudioError
    from core.models.catalogue import catalogue
    from core.models.registry import own_folder, own_name
    from core.paths import scratch_folder
    from core.team import launched_team
    from core.training.job import TrainingJob, run_training

    if not (data or study):
        raise StudioError("Give a dataset with --data, or a study with --study")
    if name and output:
        raise StudioError("--name and --output both say where the weights go. Keep one of the two")
    folder, datasets = output or own_folder(name or model), data or []
    with scratch_folder() as scratch:
        if study:
            from annotations.database import Database
            from app.studies.datasets import study_dataset

            datasets.insert(0, study_dataset(Database(db), study, scratch))
        job = TrainingJob(model, tuple(datasets), folder, tuple(text or ()), max_photos, epochs, seed, device)
        job = replace(job, styled=tuple(styled or ()), captions=tuple(captions or ()), prose=tuple(prose or ()))
        job = replace(job, size=size, reward=reward and reward.lower(), basis=basis, after=after)
        run_training(replace(job, hold_out=tuple(name.strip().lower() for name in hold_out or ())))
    if not launched_team().leads:
        return
    if model in catalogue() and not output:
        say(f"The studio knows it as {own_name(folder)}.")
    say("The weights and their card are in:")
    print(folder)
