"""What a photo holds, judged apart from any captioner."""

from core.sight.detector import Detection
from core.sight.sight import Sight, look_at

__all__ = ["Detection", "Sight", "look_at"]
