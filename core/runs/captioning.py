"""Caption a run's photos in order, on one process or shared among a team."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import batched, chain, islice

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
    is_several = run.count > 1 or run.each_object
    # Whole batches are shared out: a batch's padding changes the rounding, which can tip a near tie.
    batches = team.share([*batched(images, 1 if is_several else captioner.batch_size, strict=False)])
    photos = load_ahead(chain(*batches))
    own = (
        [_several(captioner, batch[0], next(photos), run)]
        if is_several
        else _one_each(captioner, islice(photos, len(batch)), run)
        for batch in batches
    )
    while turn := team.gathered(next(own, [])):
        yield from turn


def _one_each(captioner: Captioner, photos: Iterable[Image.Image | PhotoError], run: Run) -> list[Outcome]:
    errors: list[PhotoError | None] = []

    def readable() -> Iterator[Image.Image]:
        for photo in photos:
            errors.append(photo if isinstance(photo, PhotoError) else None)
            if not isinstance(photo, PhotoError):
                yield photo

    captions = iter(captioner.write_together([*captioner.orders(readable(), run.steering)], run.decoding))
    return [error or [next(captions)] for error in errors]


def _several(captioner: Captioner, image: str, photo: Image.Image | PhotoError, run: Run) -> Outcome:
    if isinstance(photo, PhotoError):
        return photo
    try:
        captions = captioner.caption_each_object(photo, run.steering, run.decoding) if run.each_object else []
        return captions or captioner.captions(photo, run.count, run.steering, run.decoding)
    except ControlError as error:
        return PhotoError(f"{image}: {error}")
