"""Photos in; captions and maps out. Importing this loads no model library."""

import os

# These libraries report usage unless told not to before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# A huge timeout is how people tell the hub's client to wait, but its sockets overflow past 24 days.
for _name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
    if (_seconds := os.environ.get(_name, "")).isdecimal():
        os.environ[_name] = str(min(int(_seconds), 24 * 24 * 3600))

from core.caption import Caption, Word
from core.controls import Decoding, Steering
from core.errors import ControlError, PhotoError, StudioError
from core.grammar import template_of
from core.grounding import ground
from core.models.registry import list_models, load

__version__ = "0.1.0"
__all__ = [
    "Caption",
    "ControlError",
    "Decoding",
    "PhotoError",
    "Steering",
    "StudioError",
    "Word",
    "ground",
    "list_models",
    "load",
    "template_of",
]
