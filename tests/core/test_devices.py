"""The GPU path. Most of its code also runs on the CPU, in test_studio.py."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from core import Decoding, Steering, ground, load
from core.encoders.photos import detr_views, siglip_patches
from core.images import load_photo
from core.models.catalogue import head_names
from core.models.order import Order
from core.runtime import replay, resolve_device
from core.runtime.torch_runner import TorchRunner
from tests.core.papers import world

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
GPUS = [
    pytest.param("cuda", marks=needs_cuda),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs an Apple GPU")),
]


def test_auto_takes_a_gpu_where_there_is_one():
    expected = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    assert resolve_device("auto") == expected


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_captions_like_the_cpu(device, studio, examples):
    photos = [examples["cat"], examples["coffee"]]
    on_gpu = load("studio", device).caption_all(photos)
    for subject, ours, theirs in zip(("cat", "coffee"), on_gpu, studio.caption_all(photos), strict=True):
        assert subject in ours.text
        assert ours.words[0].probability == pytest.approx(theirs.words[0].probability, abs=0.1)
        assert np.abs(ours.words[0].attention - theirs.words[0].attention).sum() < 0.3


@needs_cuda
def test_replays_match_plain_calls_as_recordings_come_and_go(monkeypatch):
    monkeypatch.setattr(replay, "KEPT_BYTES", 2**12)
    module = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.GELU(), torch.nn.Linear(8, 8)).requires_grad_(False)
    plain, replaying = TorchRunner(module, "cuda"), TorchRunner(module, "cuda", replays=True)
    inputs = [np.random.default_rng(call).random((call % 40 + 1, 8), np.float32) for call in range(120)]
    for given, (output,) in zip(inputs, [*map(replaying, inputs)], strict=True):
        assert torch.equal(output, plain(given)[0])


@needs_cuda
def test_threads_that_share_recordings_write_what_each_would_alone(examples):
    captioner = load("studio", "cuda")

    def write(photo, beams):
        order = Order(captioner.encode(load_photo(photo)), Steering(["ball"]))
        return captioner.write_together([order], Decoding(beams=beams, max_tokens=16))

    jobs = [*examples.values()] * 3, [1, 4, 9] * 5
    with ThreadPoolExecutor(5) as threads:
        assert [*threads.map(write, *jobs)] == [*map(write, *jobs, strict=True)]


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_grounds_like_the_cpu(device, examples):
    ours, theirs = (ground(examples["coffee"], "spoon", where).words[0].grounding for where in (device, "cpu"))
    assert np.abs(ours - theirs).sum() < 0.4


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("encoder", [siglip_patches, detr_views])
def test_a_gpu_encodes_like_the_cpu(device, encoder, examples):
    ours, theirs = (encoder(where)(load_photo(examples["coffee"])).ravel() for where in (device, "cpu"))
    assert np.corrcoef(ours, theirs)[0, 1] > 0.95


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("name", head_names())
def test_a_head_on_a_gpu_writes_what_it_does_on_the_cpu(device, name, examples):
    on_cpu = load(name, "cpu")
    order = on_cpu.order(examples["photographer"])
    (ours,), (theirs,) = load(name, device).write_together([order]), on_cpu.write_together([order])
    assert ours.text == theirs.text
    assert [word.probability for word in ours.words] == pytest.approx([w.probability for w in theirs.words], abs=0.01)


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("name", head_names())
def test_every_stage_of_a_head_trains_on_a_gpu(device, name):
    head = world.untrained(name).to(device)
    before = torch.nn.utils.parameters_to_vector(head.parameters())
    world.teach(head, world.paper(name).stages, world.suited(name, world.room()), epochs=1, device=device)
    after = torch.nn.utils.parameters_to_vector(head.parameters())
    assert (after.isfinite().all().item(), torch.equal(before, after)) == (True, False)
