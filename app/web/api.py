"""The HTTP API: caption, ground and score, for `gradio_client` and for plain requests."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.data_classes import FileData
from pydantic import ValidationError, validate_call

from app.web.loading import Models
from app.web.uploads import decoded, uploaded_path
from core import ControlError, Decoding, Steering, StudioError
from core.errors import MetricError
from core.metrics.saved import CRITIQUE, JUDGE
from core.scoring.evaluation import evaluate
from core.scoring.measures import check_metrics, is_learned
from core.scoring.pairing import pair_lists


def add_api(models: Models, own_too: bool) -> None:
    """`own_too` offers the models and metrics that the owner trained."""

    def caption(
        image: FileData,
        model: str | None = None,
        objects: list[str] | None = None,
        template: str | None = None,
        style: str | None = None,
        banned: list[str] | None = None,
        opening: str | None = None,
        count: int = 1,
        beams: int = Decoding.beams,
        max_tokens: int = Decoding.max_tokens,
    ) -> list[dict]:
        """Captions of one photo, each with its words' probabilities and attention."""
        if model and model not in (offered := models.offered(own_too)):
            raise ControlError(f"Unknown model {model[:80]!r}. Choose from: {', '.join(offered)}")
        steering, decoding = (
            Steering(objects or (), template, style, banned or (), opening),
            Decoding(beams, max_tokens),
        )
        captions = models.captioner(model).captions(decoded(uploaded_path(image.path)), count, steering, decoding)
        return [own.to_dict() for own in captions]

    def ground(image: FileData, sentence: str) -> dict:
        """The sentence, with a map of where each word lies in the photo."""
        return models.sight(decoded(uploaded_path(image.path))).ground(sentence).to_dict()

    def score(
        captions: list[str],
        references: list[list[str]] | None = None,
        images: list[FileData] | None = None,
        metrics: list[str] | None = None,
    ) -> dict:
        """Scores of the captions, overall and one by one."""
        chosen = check_metrics(metrics or ())
        if not own_too and (private := [name for name in chosen if is_learned(name) and name not in (JUDGE, CRITIQUE)]):
            raise MetricError(f"{private[0]} is offered only at the owner's address")
        photos: list[Path] = [uploaded_path(image.path) for image in images or ()]
        evaluation = evaluate(pair_lists(captions, references, photos), chosen, device=models.device)
        if evaluation.failures:
            raise MetricError(". ".join(evaluation.failures))
        return evaluation.to_json(per_caption=True)

    for handler in (caption, ground, score):
        gr.api(_checked(handler), api_name=handler.__name__, concurrency_id="api", concurrency_limit=2)


def _checked(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Gradio publishes the annotations but passes on whatever arrives."""
    validated, names = validate_call(handler), [*signature(handler).parameters]

    @wraps(handler)
    def answer(*arguments: Any) -> Any:
        try:
            return validated(**dict(zip(names, arguments, strict=False)))
        except ValidationError as error:
            fault = error.errors()[0]
            raise gr.Error(f"{fault['loc'][0]}: {fault['msg']}", print_exception=False) from None
        except StudioError as error:
            raise gr.Error(str(error), print_exception=False) from None

    return answer
