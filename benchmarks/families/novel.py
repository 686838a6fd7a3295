"""The held-out protocol: do models name classes of object whose captions they were never paired with?"""

from typing import Annotated, Literal

import typer

from benchmarks.families.bench import Contender, Data, show
from core import Steering
from core.datasets import read_dataset
from core.datasets.selection import training_samples
from core.metrics.novel import mention_f1
from core.metrics.report import cider_figure
from core.models.registry import find_model
from core.models.sources import TrainedSource
from core.scoring.leaderboard import dataset_captions
from core.sight.names import classes_named, object_lexicon


def held_out(model: str) -> list[str]:
    source = find_model(model)
    assert isinstance(source, TrainedSource)
    return source.checkpoint.settings["budget"].get("held_out", [])


def main(
    data: Data,
    cgo: Annotated[str, typer.Option(help="A `cgo` trained with the same --hold-out as `noc`.")],
    up_down: Annotated[str, typer.Option(help="Likewise an `up-down`.")],
    split: Literal["dev", "test"] = "test",
    device: str = "auto",
) -> None:
    classes, samples = held_out("noc"), read_dataset(data[0], split)
    if any(held_out(model) != classes for model in (cgo, up_down, "baby-talk")):
        raise typer.BadParameter(f"every model has to be trained without {', '.join(classes)}")
    lexicon = object_lexicon(training_samples(data, None, 0))
    guided = Contender(cgo, samples, device).write()
    guides = [[word.text.lower() for word in caption.words if word.turn == 0] for caption in guided]
    ways = [Steering(own if classes_named(own, lexicon).intersection(classes) else ()) for own in guides]
    texts = {
        "up-down": dataset_captions(up_down, samples, device),
        "up-down, constrained search": [*map(str, Contender(up_down, samples, device).write(ways))],
        "cgo": [*map(str, guided)],
        **{model: dataset_captions(model, samples, device) for model in ("noc", "baby-talk")},
        **{
            f"{model}, with nothing held out": dataset_captions(model, samples, device)
            for model in ("up-down", "studio")
        },
    }
    wanted = [classes_named(sample.captions, lexicon) for sample in samples]
    novel = [photo for photo, own in enumerate(wanted) if own.intersection(classes)]
    print(f"{len(novel)} of {len(samples)} photos have a reference that names one of: {', '.join(classes)}")
    show(
        {
            name: {
                "F1": mention_f1([classes_named([text], lexicon) for text in own], wanted, classes).estimate(),
                "CIDEr of those photos": cider_figure(
                    [own[photo] for photo in novel], [samples[photo] for photo in novel]
                ),
            }
            for name, own in texts.items()
        }
    )


if __name__ == "__main__":
    typer.run(main)
