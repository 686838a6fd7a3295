"""One contender of `speed.py`, in a process of its own: lists of photos in, seconds and captions out, as JSON lines.

Only the studio's branch imports this project, because optimum-intel needs another environment.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

REPO = "HuggingFaceTB/SmolVLM-256M-Instruct"
CONTROLS: dict[str, dict[str, Any]] = {
    "None": {},
    "One object": {"objects": ["window"]},
    "Three objects": {"objects": ["tree", "fire escape", "theremin"]},
    "A template": {"template": "DET ADJ NOUN VERB DET NOUN ADP DET NOUN"},
    "A style": {"style": "romantic"},
    "All three kinds": {
        "objects": ["tree", "hat"],
        "template": "DET ADJ NOUN VERB DET NOUN ADP DET NOUN",
        "style": "positive",
    },
}
Contender = Callable[[list[str], int], list[str]]


def studio(device: str) -> Contender:
    from core import load

    captioner = load("studio", device)
    return lambda photos, _: [caption.text for caption in captioner.caption_all(photos)]


def steered(device: str) -> Contender:
    """The "batch size" picks the controls. The first are none, which loads the photo."""
    from core import Steering, load

    captioner, ways = load("studio", device), [Steering(**controls) for controls in CONTROLS.values()]
    return lambda photos, way: [captioner.caption(photo, ways[way]).text for photo in photos]


def stock(device: str, precision: str) -> Contender:
    from transformers import AutoModelForImageTextToText

    model = AutoModelForImageTextToText.from_pretrained(REPO, dtype=precision).to(device)
    return _generating(model, lambda inputs: inputs.to(device, model.dtype))


def optimum(precision: str) -> Contender:
    from optimum.intel import OVModelForVisualCausalLM

    model = OVModelForVisualCausalLM.from_pretrained(REPO, export=True, load_in_8bit=precision == "int8")
    return _generating(model, lambda inputs: inputs)


def _generating(model: Any, place: Callable[[Any], Any]) -> Contender:
    """SmolVLM at its fastest: one 512 px tile, greedy, and a prompt that keeps the reply short."""
    from PIL import Image
    from transformers import AutoProcessor

    processor = AutoProcessor.from_pretrained(REPO, do_image_splitting=False, size={"longest_edge": 512})
    request = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Write a short caption."}]}]
    prompt = processor.apply_chat_template(request, add_generation_prompt=True) + " A"

    def caption(photos: list[str], batch_size: int) -> list[str]:
        captions = []
        for start in range(0, len(photos), batch_size):
            images = [[Image.open(photo).convert("RGB")] for photo in photos[start : start + batch_size]]
            inputs = place(processor(text=[prompt] * len(images), images=images, return_tensors="pt"))
            written = model.generate(**inputs, max_new_tokens=40, do_sample=False)[:, inputs["input_ids"].shape[1] :]
            captions += ["A" + text for text in processor.batch_decode(written, skip_special_tokens=True)]
        return captions

    return caption


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr  # libraries print
    builders: dict[str, Callable[..., Contender]] = {
        "studio": studio,
        "steered": steered,
        "stock": stock,
        "optimum": optimum,
    }
    contender = builders[sys.argv[1]](*sys.argv[2:])
    for line in sys.stdin:
        started = time.perf_counter()
        captions = contender(*json.loads(line))
        print(json.dumps([time.perf_counter() - started, captions]), file=replies, flush=True)


if __name__ == "__main__":
    main()
