import numpy as np
import pytest

from core import StudioError, checkpoints
from core.checkpoints import WEIGHTS_FILE, load_checkpoint, save_checkpoint
from core.paths import SHIPPED_CHECKPOINTS

WEIGHTS = {"matrix": np.random.default_rng(0).normal(size=(50, 4)).astype("f4").T, "bias": np.array([0.1234567], "f4")}


def test_weights_come_back_to_eight_bits(tmp_path):
    save_checkpoint(tmp_path, "toy", {"heads": [1]}, WEIGHTS)
    checkpoint = load_checkpoint(tmp_path)
    assert (checkpoint.model, checkpoint.settings) == ("toy", {"heads": [1]})
    assert checkpoint.weights["bias"] == WEIGHTS["bias"]
    assert np.abs(checkpoint.weights["matrix"] - WEIGHTS["matrix"]).max() <= np.abs(WEIGHTS["matrix"]).max() / 254


@pytest.mark.parametrize(
    ("damage", "cause"), [(lambda data: data[:-9], "not a readable"), (lambda data: data[:-4] + b"oops", "damaged")]
)
def test_damage_is_noticed(tmp_path, damage, cause):
    save_checkpoint(tmp_path, "toy", {}, WEIGHTS)
    (tmp_path / WEIGHTS_FILE).write_bytes(damage((tmp_path / WEIGHTS_FILE).read_bytes()))
    with pytest.raises(StudioError, match=cause):
        load_checkpoint(tmp_path)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(checkpoints, "FORMAT", checkpoints.FORMAT + 1)
        save_checkpoint(tmp_path, "toy", {}, WEIGHTS)
    with pytest.raises(StudioError, match="newer Caption Studio"):
        load_checkpoint(tmp_path)


def test_the_shipped_weights_fit_plain_git():
    assert 0 < sum(path.stat().st_size for path in SHIPPED_CHECKPOINTS.rglob("*")) < 55e6
