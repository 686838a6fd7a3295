"""STAIR Captions (Yoshikawa et al., 2017): write Japanese from the photo, and do not translate an English caption."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from core.datasets import Sample
from core.datasets.texts import Text, read_texts
from core.errors import DatasetError
from core.japanese import is_japanese
from core.models.heads.head import Size
from core.papers.adaptive import Adaptive
from core.training.heads.material import Example
from core.training.heads.objectives import Classroom
from core.training.heads.paper import CAPTIONS, Paper
from core.training.heads.sources import Sources
from core.training.job import TrainingJob


class Japanese(Adaptive):
    most_steps = 32  # particles and endings are words


def japanese_captions(job: TrainingJob) -> Sources:
    """The datasets' own, or those of `--captions`. Of several files, the last is the one to end on and to score by."""
    sources = Sources(job.samples, job.dev_samples, job.data[0])
    if files := [*map(read_texts, job.captions)]:
        rows, names = [row for file in files for row in file], {None, *(own.photo.name for own in job.samples)}
        if not (samples := recaptioned(job.samples, rows)):
            raise DatasetError("No row of --captions has one of the training photos as its image")
        last = [row.text for row in files[-1] if row.image in names] if len(files) > 1 else []
        note = f"They have {sum(len(own.captions) for own in samples):,} Japanese captions."
        sources = Sources(samples, recaptioned(job.dev_samples, files[-1]), job.data[0], last, note=note)
    if sum(map(is_japanese, texts := sources.all_text())) < len(texts) / 2:
        raise DatasetError(f"Most of the captions are not Japanese. Give {job.model} some with --captions")
    return sources


def recaptioned(samples: Sequence[Sample], rows: Sequence[Text]) -> list[Sample]:
    """Those that have rows."""
    captions: Mapping[str | None, list[str]] = defaultdict(list)
    for row in rows:
        captions[row.image].append(row.text)
    return [replace(own, captions=tuple(found)) for own in samples if (found := captions.get(own.photo.name))]


def last_file(room: Classroom) -> list[Example]:
    wanted = set(map(tuple, room.texts))
    found = ((own.photo, [one for one in own.captions if tuple(one) in wanted]) for own in room.training.examples)
    return [Example(photo, captions, [1.0] * len(captions)) for photo, captions in found if captions]


JAPANESE = Paper(
    Japanese,
    Size(512, 512, 49),
    """\
Writes Japanese straight from the photo, with no English caption and no translator between. MeCab splits captions into
words, with the IPA dictionary, for training and for scores alike. It reads STAIR Captions' files, but those were not at
hand for the shipped weights. They learn from all of Flickr8k's captions in a machine translation (JSALT 2017 Rosetta
workshop), whose errors they inherit. They also learn the few that people translated (Flickr30kEnt-JP: Nakayama et al.,
2020, CC BY-SA 4.0), end on a stage of those alone, and are scored by such captions, which most photos have one of.
Captions without a photo, from there and from YJ Captions (Miyazaki and Shimizu, 2016, CC BY 4.0), go into the
embeddings.

Departures: the decoder is `adaptive`, so that words have maps; the paper's has no attention. The embeddings come from
the words that each keeps company with, since MiniLM has no Japanese.""",
    (
        CAPTIONS,
        CAPTIONS._replace(
            schedule=replace(CAPTIONS.schedule, name="the last file", epochs=5, learning_rate=1e-3, fewest_steps=0),
            examples=last_file,
            measured_as="the last file's stage",
        ),
    ),
    options=("reward", "captions"),
    sources=japanese_captions,
)
