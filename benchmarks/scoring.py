"""`caption-studio score` beside pycocoevalcap, each as a whole process, on BLEU, ROUGE-L and CIDEr. Needs Java."""

import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import cpuinfo
import typer

from benchmarks.processes import COMMAND, measure
from core.datasets.selection import training_samples

THEIRS = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

def tokenised(rows):
    grouped = {}
    for row in rows:
        grouped.setdefault(row["image_id"], []).append(row)
    return PTBTokenizer().tokenize(grouped)

both = tokenised(json.load(open(sys.argv[2]))["annotations"]), tokenised(json.load(open(sys.argv[1])))
scores = [*Bleu(4).compute_score(*both, verbose=0)[0], Rouge().compute_score(*both)[0], Cider().compute_score(*both)[0]]
print(json.dumps(scores))
"""


def main(
    data: Annotated[list[Path], typer.Option(help="Datasets to draw captions from.")], count: int = 25_000
) -> None:
    samples, dice = training_samples(data, None, 0), random.Random(0)
    results, references = [], []
    for image_id in range(count):
        own = list(dice.choice(samples).captions[:5])
        results.append({"image_id": image_id, "caption": own.pop(dice.randrange(len(own)))})
        references += [{"image_id": image_id, "caption": text} for text in [*own, dice.choice(samples).captions[0]]]
    with tempfile.TemporaryDirectory() as scratch:
        files = [f"{scratch}/results.json", f"{scratch}/references.json"]
        for file, content in zip(files, (results, {"annotations": references}), strict=True):
            Path(file).write_text(json.dumps(content), encoding="utf-8")
        ours = measure(COMMAND, "score", files[0], "--references", files[1], "--format", "json")
        theirs = measure(sys.executable, "-c", THEIRS, *files)
    pairs = zip(json.loads(ours.output)["scores"].values(), json.loads(theirs.output), strict=True)
    print(f"{cpuinfo.get_cpu_info()['brand_raw']}, {count:,} captions\n\n| | Seconds | Peak MB |\n|---|---|---|")
    for name, run in (("caption-studio", ours), ("pycocoevalcap", theirs)):
        print(f"| {name} | {run.seconds:.1f} | {run.megabytes:.0f} |")
    print(
        f"\nRatio {theirs.seconds / ours.seconds:.1f}; scores differ by at most {max(abs(a - b) for a, b in pairs):.0e}"
    )


if __name__ == "__main__":
    typer.run(main)
