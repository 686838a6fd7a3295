"""The figures on a head's card."""

from core.caption import Caption
from core.controls import Steering
from core.metrics.report import REPORTED_DECODING, pointing_figure, text_figures
from core.models.captioner import Captioner
from core.models.order import Order
from core.statistics.intervals import Estimate
from core.training.heads.material import Material

type Figures = dict[str, Estimate]


def dev_captions(captioner: Captioner, dev: Material) -> list[Caption]:
    return list(captioner.write_in_batches((Order(views, Steering()) for views in dev.views), REPORTED_DECODING))


def sentence_figures(captioner: Captioner, dev: Material) -> Figures:
    captions = dev_captions(captioner, dev)
    figures = text_figures([caption.text for caption in captions], dev.samples)
    return figures | pointing_figure("Attention pointing", "attention", captions, dev.samples)
