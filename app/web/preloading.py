"""Fetch, compile and warm all that a tab could ask for, so that none waits and none needs the network."""

from importlib import import_module

from app.web.loading import Models
from app.web.widgets import EXAMPLE_PHOTOS
from core import StudioError
from core.images import load_photo
from core.metrics.saved import CRITIQUE, JUDGE
from core.models.catalogue import catalogue
from core.progress import Bar
from core.scoring.evaluation import evaluate
from core.scoring.measures import DEFAULT_METRICS
from core.scoring.pairing import pair_lists

_IMPORTED_LATE = ("app.folders.captioning", "app.studies.teaching", "app.web.study_page", "core.figures")


def preload(models: Models) -> None:
    models.warm()
    photo = load_photo(EXAMPLE_PHOTOS[0])
    for name in Bar(catalogue(), desc="Warming the models", unit="model", leave=False):
        models.captioner(name).caption(photo)
    pairing = pair_lists(["a person"], [["an astronaut"]], EXAMPLE_PHOTOS[:1])
    if failures := evaluate(pairing, [*DEFAULT_METRICS, "scene-graph", JUDGE, CRITIQUE], device=models.device).failures:
        raise StudioError(failures[0])
    for module in _IMPORTED_LATE:
        import_module(module)
