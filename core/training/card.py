"""The model card that is written beside trained weights."""

from collections.abc import Mapping
from pathlib import Path

import cpuinfo
import torch

from core.metrics.report import markdown_table
from core.statistics.intervals import Estimate
from core.training.job import TrainingJob

_STYLE_CREDIT = "FlickrStyle10K (Gan et al., 2017) and SentiCap (Mathews et al., 2016) are research data too."


def write_card(
    job: TrainingJob,
    method: str,
    data: str,
    seconds: float,
    figures: Mapping[str, Estimate],
    settings: str = "at default settings",
    scored_on: Path | None = None,
) -> None:
    dev_set = (scored_on or job.data[0]).resolve().name
    scores = f"On the dev split of `{dev_set}`, {settings}.\n\n{markdown_table(figures)}"
    styles = f"\n{_STYLE_CREDIT}" if job.styled else ""
    card = f"""# {job.model}

{method}

## Training

```
{job.command()}
```

{data} Training took {seconds / 60:.0f} minutes on {_hardware(job.device)}, not counting the encoding of photos.

The weights carry the terms of that data. COCO (Lin et al., 2014; Chen et al., 2015), Flickr8k (Hodosh et al., 2013)
and Flickr30k Entities (Plummer et al., 2015) hold photos that are for non-commercial research and education.{styles}
The `coco` that shipped weights saw is part of val2017, which overlaps the Karpathy splits.

## Scores

{scores if figures else f"None: `{dev_set}` has no dev split to score."}
"""
    (job.output / "README.md").write_text(card, encoding="utf-8")


def _hardware(device: str) -> str:
    if device.startswith("cuda"):
        return torch.cuda.get_device_name(device)
    processor = cpuinfo.get_cpu_info().get("brand_raw", "an unnamed processor")
    cores = f"{torch.get_num_threads()} {'cores' if torch.get_num_threads() > 1 else 'core'}"
    return f"{'the GPU' if device == 'mps' else cores} of {processor}"
