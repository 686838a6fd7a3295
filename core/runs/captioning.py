"""Caption a run's photos in order, on one process or shared among a team."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from itertools import islice

from PIL import Image

from core.caption import Caption
from core.errors import ControlError, PhotoError
from core.images.ahead import load_ahead
from core.models.captioner import Captioner
from core.runs.plan import Run
from core.team import Team

type Outcome = list[Caption] | PhotoError


def outcomes(captioner: Captioner, images: Sequence[str], run: Run, team: Team) -> Generator[Outcome]:
    """One for each of `images`. Every member of the team gets them all."""
    write = _several_each if run.count > 1 or run.each_object else _one_each
    own = write(captioner, team.share(images), run)
    while turn := team.gathered([*islice(own, 1)]):
        yield from turn


def _one_each(captioner: Captioner, images: Sequence[str], run: Run) -> Iterator[Outcome]:
    waiting: deque[PhotoError | None] = deque()

    def readable() -> Iterator[Image.Image]:
        for photo in load_ahead(images):
            waiting.append(photo if isinstance(photo, PhotoError) else None)
            if not isinstance(photo, PhotoError):
                yield photo

    for caption in captioner.write_in_batches(captioner.orders(readable(), run.steering), run.decoding):
        yield from iter(waiting.popleft, None)
        yield [caption]
    yield from filter(None, waiting)


def _several_each(captioner: Captioner, images: Sequence[str], run: Run) -> Iterator[Outcome]:
    for image, photo in zip(images, load_ahead(images), strict=True):
        if isinstance(photo, PhotoError):
            yield photo
            continue
        try:
            captions = captioner.caption_each_object(photo, run.steering, run.decoding) if run.each_object else []
            yield captions or captioner.captions(photo, run.count, run.steering, run.decoding)
        except ControlError as error:
            yield PhotoError(f"{image}: {error}")
