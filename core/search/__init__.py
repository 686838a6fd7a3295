"""The one search, for every left-to-right model."""

from core.search.beam import all_beams, search
from core.search.steps import Hypothesis, Step, Stepper

__all__ = ["Hypothesis", "Step", "Stepper", "all_beams", "search"]
