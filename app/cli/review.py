"""`caption-studio review`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from app.cli.messages import say
from app.cli.options import DatabaseUrl, Device, Name

review = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Check a run's captions, worst first.")


@review.command()
def create(
    name: Name,
    images: Annotated[Path, Option(metavar="DIR", help="The photos.")],
    results: Annotated[
        Path | None, Option(metavar="FILE", help="The run's output. [default: the text files beside the photos]")
    ] = None,
    judge: Annotated[str, Option(metavar="NAME", help="The judge that orders them.")] = "judge",
    device: Device = "auto",
    db: DatabaseUrl = None,
) -> None:
    """Judge a run's captions, for correcting on the Folders tab."""
    from annotations.database import Database
    from app.folders.reviewing import review_run
    from core.progress import with_a_bar

    for line in review_run(Database(db), name, results, images, judge, device, with_a_bar):
        say(line)


@review.command()
def export(
    name: Name,
    form: Annotated[
        Literal["jsonl", "csv", "coco", "sidecar"], Option("--format", help="sidecar is a zip file of text files.")
    ] = "jsonl",
    db: DatabaseUrl = None,
) -> None:
    """Print the captions, with their corrections."""
    from annotations.database import Database
    from annotations.review_export import export_review
    from annotations.reviews import Review

    export_review(Review(Database(db), name), sys.stdout.buffer, form)


@review.command("list")
def list_(db: DatabaseUrl = None) -> None:
    """Print the reviews' names, newest first."""
    from annotations.database import Database
    from annotations.reviews import review_names

    for name in review_names(Database(db)):
        print(name)


@review.command()
def delete(name: Name, db: DatabaseUrl = None) -> None:
    """Delete a review, its corrections, and any photos that were uploaded for it."""
    from annotations.database import Database
    from app.folders.captioning import delete_review

    delete_review(Database(db), name)
