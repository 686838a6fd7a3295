"""Options that several subcommands share."""

from typing import Annotated

import typer

Name = Annotated[str, typer.Argument(metavar="NAME")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Model = Annotated[str, typer.Option(help="A name from `models`, a folder that `train` wrote, or hf:REPO.")]
Prompt = Annotated[str | None, typer.Option(metavar="TEXT", help="For an hf: model that takes one.")]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="URL",
        envvar="CAPTION_STUDIO_DB",
        help="sqlite:///FILE or postgresql://USER@HOST/NAME. [default: studies.db in the data folder]",
    ),
]
Metrics = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="bleu-1 to bleu-4, rouge-l and cider, which are the default; meteor, spice, scene-graph; chair-s, "
        "chair-i, object-recall; judge, judge:NAME, critique, critique:NAME, critique-two-fold.",
    ),
]
