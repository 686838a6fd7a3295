import json
from typing import Annotated, Literal

from typer import Option

from core import list_models


def models(output_format: Annotated[Literal["text", "jsonl"], Option("--format")] = "text") -> None:
    """List the models and what each can do."""
    for entry in list_models():
        if output_format == "jsonl":
            print(json.dumps({key: getattr(entry, key) for key in ("name", "summary", "paper", "abilities", "styles")}))
        else:
            print(f"{entry.name}: {entry.summary}\n  abilities: {', '.join(entry.abilities)}\n  paper: {entry.paper}")
