from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli.messages import say
from app.cli.options import Device


def train(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A name from `models`, grounding, tagger, judge or critique.")
    ],
    data: Annotated[list[Path], Option(metavar="DIR", help="A COCO or Flickr8k folder. Repeat it for more.")],
    output: Annotated[Path | None, Option(metavar="DIR", help="[default: models/MODEL in the data folder]")] = None,
    text: Annotated[Path | None, Option(metavar="FILE", help="Captions without photos, one to a line.")] = None,
    styled: Annotated[list[Path] | None, Option(metavar="FILE", help="Styled captions, as JSON Lines.")] = None,
    max_photos: Annotated[int | None, Option(min=2, help="Take the datasets in order, up to this many.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="[default: the model's own number]")] = None,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    device: Device = "auto",
) -> None:
    """Train a model. Run again after an interruption, it continues."""
    from core.paths import data_folder
    from core.training.job import TrainingJob, run_training

    folder = output or data_folder() / "models" / model
    run_training(TrainingJob(model, tuple(data), folder, text, max_photos, epochs, seed, device, tuple(styled or ())))
    say("The weights and their card are in:")
    print(folder)
