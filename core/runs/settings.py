"""A record beside each output of the settings that made it, so that a rerun cannot mix two kinds of caption."""

import json
from pathlib import Path
from typing import Any

from core.errors import StudioError
from core.paths import replacing

type Settings = dict[str, Any]


def record_settings(record: Path, settings: Settings) -> None:
    with replacing(record) as draft:
        draft.write_text(json.dumps(settings, indent=1), encoding="utf-8")


def require_same_settings(record: Path, settings: Settings, output: Path) -> None:
    try:
        earlier = dict(json.loads(record.read_bytes()))
    except (ValueError, TypeError) as error:
        raise StudioError(f"{record} is damaged, so the settings of {output} are unknown") from error
    changes = [
        f"{name} was {earlier.get(name)}, now {value}" for name, value in settings.items() if earlier.get(name) != value
    ]
    if changes:
        raise StudioError(
            f"{output} holds captions made with other settings ({'; '.join(changes)}). "
            "Repeat those settings, or replace the captions with --overwrite"
        )
