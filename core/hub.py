"""Pretrained files from the Hugging Face hub: the only thing that the product downloads."""

from pathlib import Path
from typing import Any

from core.errors import StudioError
from core.progress import Bar

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
SIGLIP = "google/siglip2-base-patch16-224"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DETR = "facebook/detr-resnet-50"


def hub_file(repo: str, name: str) -> Path:
    """The cached file, or else a download. A cached file never touches the network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    class Download(Bar):
        def __init__(self, **options: Any) -> None:
            super().__init__(**{**options, "desc": f"Downloading {repo}", "leave": False})

    try:
        cached = try_to_load_from_cache(repo, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repo, name, tqdm_class=Download))
    except Exception as error:  # the client raises its transport's errors as well as its own
        raise StudioError(f"Could not download {name} of {repo} from huggingface.co: {error}") from error


def hub_revision(repo: str) -> str:
    """The commit of the cached weights."""
    return hub_file(repo, "model.safetensors").parent.name
