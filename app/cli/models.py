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
            facts = {"abilities": ", ".join(entry.abilities), "styles": ", ".join(entry.styles), "paper": entry.paper}
            print(
                f"{entry.name}: {entry.summary}", *(f"  {key}: {fact}" for key, fact in facts.items() if fact), sep="\n"
            )
