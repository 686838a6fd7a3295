from pathlib import Path
from typing import Annotated

from typer import Option

from app.cli.messages import say
from app.cli.options import Device


def retrain(
    data: Annotated[Path, Option(metavar="DIR", help="Holds the datasets and texts that the cards name.")],
    output: Annotated[Path, Option(metavar="DIR", help="Becomes a folder like `checkpoints`.")],
    epochs: Annotated[int | None, Option(min=1, help="For a trial. [default: each model's own number]")] = None,
    device: Device = "auto",
) -> None:
    """Train everything that ships, from the start. Run again after an interruption, it continues."""
    from app.retraining import retrain_all

    retrain_all(data, output, ["--device", device], epochs, say)
    print(output)
