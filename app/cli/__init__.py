"""The `caption-studio` command. Each subcommand imports its libraries when it runs, which keeps `--help` instant."""

import io
import sys
from typing import Annotated, cast

import typer

import core
from app.cli.backup import backup, restore
from app.cli.caption import caption
from app.cli.critique import critique
from app.cli.leaderboard import leaderboard
from app.cli.messages import say
from app.cli.models import models
from app.cli.retrain import retrain
from app.cli.review import review
from app.cli.score import diversity, score
from app.cli.serve import serve
from app.cli.study import study
from app.cli.train import train

cli = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (serve, caption, score, diversity, models, leaderboard, train, retrain, backup, restore):
    cli.command()(command)
cli.add_typer(review, name="review")
cli.add_typer(study, name="study")
cli.add_typer(critique, name="critique")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(core.__version__)
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Caption photos, see where each word came from, and collect ratings."""


def main() -> None:
    # Whatever the locale, and with CSV's line ends as they are.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    try:
        cli(prog_name="caption-studio")
    except (core.StudioError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
