from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from app.cli.options import Device


def leaderboard(
    data: Annotated[Path | None, Option(metavar="DIR", help="Score the models on this dataset.")] = None,
    split: Literal["dev", "test"] = "test",
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help="[default: all that write an English sentence]")
    ] = None,
    output_format: Annotated[Literal["text", "json"], Option("--format")] = "text",
    device: Device = "auto",
) -> None:
    """Rank models on a dataset, or print the ranking that ships."""
    from core import StudioError
    from core.models.catalogue import ranked_names
    from core.scoring.leaderboard import Leaderboard, make_leaderboard

    if data is None and (model or split != "test"):
        raise StudioError("--model and --split choose what to score, so they need a dataset in --data")
    board = make_leaderboard(data, split, model or ranked_names(), device) if data else Leaderboard.shipped()
    print(board.to_json() if output_format == "json" else f"{board.title}\n\n{board.table()}")
