"""`caption-studio study`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from app.cli.messages import say
from app.cli.options import DatabaseUrl, Device, Name

study = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Collect, import and report human ratings.")

Site = Annotated[str, Option(metavar="URL", help="Where raters reach the server.")]
_LOCAL_SITE = "http://127.0.0.1:7860"
_TASKS = "overall, flickr8k, precision-recall-fluency, pairwise, human-or-machine, write-english or write-japanese."


def _named_file(text: str) -> tuple[str | None, Path]:
    name, named, path = text.partition("=")
    return (name, Path(path).expanduser()) if named and not Path(text).exists() else (None, Path(text))


@study.command()
def create(
    name: Name,
    images: Annotated[list[Path], Option(metavar="DIR", help="The photos.")],
    task: Annotated[str, Option(metavar="NAME", help=_TASKS)] = "overall",
    model: Annotated[list[str] | None, Option(metavar="NAME[@STYLE]", help="A model to rate.")] = None,
    results: Annotated[list[str] | None, Option(metavar="[NAME=]FILE", help="A system's captions.")] = None,
    references: Annotated[Path | None, Option(metavar="FILE", help="Human captions, rated as one system.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Draw this many photos that all systems have.")] = None,
    pick: Annotated[int | None, Option(metavar="N", help="For training: the N captions most worth rating.")] = None,
    judge: Annotated[str, Option(metavar="NAME", help="The judge that picks them.")] = "judge",
    seed: int = 0,
    raters: Annotated[int, Option(metavar="N", help="Different raters for each item.")] = 3,
    criterion: Annotated[list[str] | None, Option(metavar="'NAME: QUESTION'", help="Your own criterion.")] = None,
    scale: Annotated[str, Option(metavar="LOW-HIGH", help="Your own scale, such as 1-7.")] = "",
    mark_words: Annotated[bool, Option("--mark-words", help="Let raters mark wrong words.")] = False,
    instructions: Annotated[str, Option(metavar="TEXT", help="Shown in place of the task's own.")] = "",
    gold: Annotated[Path | None, Option(metavar="FILE", help="Gold checks, in place of mismatched captions.")] = None,
    gold_every: Annotated[int, Option(metavar="N", help="One item in N is a gold check. 0 is none.")] = 10,
    hold_minutes: Annotated[float, Option(help="After this, an unanswered item may go to someone else.")] = 10,
    preview: Annotated[bool, Option("--preview", help="Only say what the study would take.")] = False,
    site: Site = _LOCAL_SITE,
    device: Device = "auto",
    db: DatabaseUrl = None,
) -> None:
    """Make a blinded study, and print its link for raters."""
    from functools import cache, partial

    from annotations.database import Database
    from annotations.study import Settings
    from annotations.tasks import make_task
    from app.studies.creating import Draft, Request
    from core import load
    from core.progress import with_a_bar

    asked = make_task(task, criterion or (), scale, instructions, mark_words)
    settings = Settings(raters, gold_every, hold_minutes, seed)
    files = [_named_file(text) for text in results or ()]
    draft = Draft(Request(images, asked, settings, model or (), files, references, gold, sample, pick, judge))
    for line in draft.preview():
        print(line) if preview else say(line)
    if not preview:
        link = draft.create(Database(db), name, cache(partial(load, device=device)), with_a_bar)
        print(site.rstrip("/") + link.path)


@study.command("import")
def import_(
    name: Name,
    file: Annotated[Path, Argument(metavar="FILE", help="Columns: image, caption, system, rater, score.")],
    images: Annotated[list[Path] | None, Option(metavar="DIR", help="The photos, to keep with the study.")] = None,
    db: DatabaseUrl = None,
) -> None:
    """Add ratings from a table or from Flickr8k's judgment files."""
    from annotations.database import Database
    from app.studies.importing import import_file
    from core.progress import with_a_bar

    for line in import_file(Database(db), name, file, images or (), track=with_a_bar):
        say(line)


@study.command()
def export(
    name: Name,
    form: Annotated[Literal["csv", "jsonl", "coco"], Option("--format", help="coco is for written captions.")] = "csv",
    names: Annotated[bool, Option("--names", help="Raters' names, in place of pseudonyms.")] = False,
    everything: Annotated[bool, Option("--all", help="Also gold checks, skips and excluded raters.")] = False,
    db: DatabaseUrl = None,
) -> None:
    """Print a study's ratings."""
    from annotations import exporting
    from annotations.database import Database
    from annotations.study import reading

    with reading(Database(db), name) as opened:
        exporting.export(opened, sys.stdout, form, names, everything)


@study.command()
def report(
    name: Name,
    form: Annotated[Literal["text", "json", "markdown", "latex"], Option("--format")] = "text",
    plot: Annotated[Path | None, Option(metavar="FILE", help="Save plots as PNG, SVG or PDF.")] = None,
    db: DatabaseUrl = None,
) -> None:
    """Print a study's means, intervals, tests, agreement and raters."""
    from annotations.database import Database
    from annotations.report.build import build_report
    from annotations.report.tables import as_text, paper_table
    from annotations.study import reading

    with reading(Database(db), name) as opened:
        found = build_report(opened)
    if plot:
        from annotations.report.plots import save_plots

        save_plots(found, plot)
    if form == "json":
        print(json.dumps(found.to_json(), indent=2))
    else:
        print(as_text(found) if form == "text" else paper_table(found).render(form))


@study.command("list")
def list_(db: DatabaseUrl = None) -> None:
    """Print the studies' names, newest first."""
    from annotations.database import Database
    from annotations.study import study_names

    with Database(db).reading() as connection:
        for name in study_names(connection):
            print(name)


@study.command()
def link(
    name: Name,
    new: Annotated[bool, Option("--new", help="Add a link.")] = False,
    quota: Annotated[int | None, Option(metavar="N", help="Add a crowd's link, with N items each.")] = None,
    consent: Annotated[str, Option(metavar="TEXT", help="What a crowd agrees to.")] = "",
    code: Annotated[str, Option(metavar="TEXT", help="A crowd's completion code.")] = "",
    revoke: Annotated[str | None, Option(metavar="LINK", help="Stop this link from working.")] = None,
    rater: Annotated[str | None, Option(metavar="NAME", help="Print this rater's personal link.")] = None,
    site: Site = _LOCAL_SITE,
    db: DatabaseUrl = None,
) -> None:
    """Print a study's working links, or add or revoke one."""
    from annotations.database import Database
    from annotations.links import Crowd, add_link, list_links, revoke_link
    from annotations.raters import personal_path
    from annotations.study import writing

    crowd = Crowd(consent, quota or 0, code) if quota is not None or consent or code else None
    with writing(Database(db), name) as opened:
        if revoke:
            revoke_link(opened, revoke)
        paths = [add_link(opened, crowd).path] if new or crowd else []
        paths += [personal_path(opened, rater)] if rater else []
        paths = paths or [own.path for own in list_links(opened) if not own.revoked]
    for path in paths:
        print(site.rstrip("/") + path)


@study.command()
def exclude(
    name: Name,
    rater: Annotated[str, Argument(metavar="RATER", help="A name or a pseudonym.")],
    undo: Annotated[bool, Option("--undo", help="Count the rater again.")] = False,
    db: DatabaseUrl = None,
) -> None:
    """Stop counting a rater's work, and reopen their items. Nothing is deleted."""
    from annotations.database import Database
    from annotations.raters import set_excluded
    from annotations.study import writing

    with writing(Database(db), name) as opened:
        set_excluded(opened, rater, not undo)
