"""What the papers' heads share: views of a photo, training, and saved weights."""

import json
import re
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import core.papers
from core import Steering, StudioError, list_models, load
from core.caption import Word
from core.checkpoints import load_checkpoint
from core.datasets import Sample
from core.encoders import cache
from core.encoders.photos import PhotoEncoder, siglip_patches
from core.images import square_pixels
from core.images.boxes import coverage, distinct_boxes
from core.models.catalogue import ModelEntry, catalogue, head_names
from core.models.heads.basis import _shared_basis
from core.models.heads.evidence import Evidence
from core.models.heads.head import ATTENTION, PLACE, Size, at
from core.models.heads.stepper import HeadStepper
from core.models.heads.words import WordVocabulary
from core.models.registry import own_folder
from core.paths import SHIPPED_CHECKPOINTS
from core.scoring.leaderboard import make_leaderboard
from core.search.vocabulary import word_spans
from core.training import loop
from core.training.heads.objects import withheld_photos
from core.training.job import TrainingJob, run_training
from tests.core.papers import world

HEADS = head_names()
WORD_BY_WORD = [name for name in HEADS if name not in ("compcap", "densecap", "paragraph")]
CAPTIONS = {"cat": "a walrus sleeps", "rocket": "the tall teapot's spout", "coffee": "two owls hoot"}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory, examples):
    folder = tmp_path_factory.mktemp("data") / "tiny"
    folder.mkdir()
    images = [{"id": name, "file_name": shutil.copy(examples[name], folder)} for name in CAPTIONS]
    captions = [{"image_id": name, "caption": caption} for name, caption in CAPTIONS.items()]
    for split in ("train", "dev"):
        (folder / f"captions_{split}.json").write_text(json.dumps({"images": images, "annotations": captions}))
    return folder


@pytest.fixture(scope="module")
def job(dataset):
    return TrainingJob("show-tell", (dataset,), dataset, epochs=3, device="cpu", basis=dataset.with_name("basis"))


@given(st.lists(st.tuples(*[st.floats(0, 0.45)] * 2, *[st.floats(0.5, 1)] * 2), min_size=1, max_size=8))
def test_a_boxs_coverage_sums_to_one_and_repeats_are_suppressed(rows):
    boxes = np.array(rows, "f4")
    assert coverage(boxes, 14).sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert np.array_equal(distinct_boxes(np.vstack([boxes, boxes])), distinct_boxes(boxes))


@pytest.mark.parametrize(
    ("places", "planted", "box"), [("grid", 12, (5, 1, 6, 2)), ("regions", 2, (14 / 3, 0, 7, 7 / 3))]
)
def test_planted_attention_lands_on_its_own_part_of_the_photo(places, planted, box):
    weights = np.eye(49 if places == "grid" else world.REGIONS)[[0, planted]]
    evidence = Evidence(
        {ATTENTION: weights, PLACE: weights.argmax(axis=1)}, world.photo(), places, world.BASIS.vocabulary
    )
    word = evidence.on_word(Word("dog"), 1)
    y, x = (np.array(np.unravel_index(word.attention.argmax(), word.attention.shape)) + 0.5) / word.attention.shape
    assert word.box == pytest.approx(np.divide(box, 7), abs=1e-3)
    assert word.box.left < x < word.box.right
    assert word.box.top < y < word.box.bottom


@pytest.mark.parametrize(
    "controls",
    [
        {"objects": ["dog", "a theremin"]},
        {"opening": "A theremin"},
        {"objects": ["a theremin"], "template": "DET NOUN"},
    ],
)
def test_a_word_that_a_head_does_not_know_is_refused_by_name(controls):
    with pytest.raises(StudioError, match=r"does not know how to spell 'a theremin'$"):
        load("adaptive", "cpu").check(Steering(**controls))


def test_a_head_keeps_the_courtesy_of_the_style_that_it_takes_unasked():
    with pytest.raises(StudioError, match="could insult"):
        load("senticap", "cpu").check(Steering(["crazy"]))


def test_a_clitic_stays_with_its_word():
    vocabulary = WordVocabulary(["a", "dog", "'s", "ball"])
    tokens = vocabulary.encode("A (dog's) ball.")
    assert [word for word, _ in word_spans(vocabulary, tokens)] == ["a", "dog's", "ball"]
    assert vocabulary.spell("a zebra") == []


@pytest.mark.parametrize("name", WORD_BY_WORD)
def test_cached_steps_give_the_logits_of_a_whole_sentence(name):
    head = world.untrained(name)
    memory = world.in_style(head, next(iter(head.styles), None), world.photo())
    tokens = torch.randint(2, len(world.WORDS), (1, 25))
    stepper, whole = HeadStepper(head, memory), head.log_probs(at(head.unroll(memory, tokens), 0)).detach()
    steps = [stepper.start(), *(stepper.advance(np.array([0]), token.numpy()) for token in tokens.T[:-1])]
    assert np.allclose(np.vstack([step.log_probs for step in steps])[:, 2:], whole[:, 2:], atol=1e-4)


@pytest.mark.parametrize("name", WORD_BY_WORD)
def test_the_search_steps_as_training_does_whatever_the_companions(name):
    head, photos = world.untrained(name), [world.photo("dog"), world.photo("cow", seed=1)]

    def steered(*photos):
        return world.in_style(head, next(iter(head.styles), None), *photos)

    stepper, tokens = HeadStepper(head, steered(*photos)), world.tokens_of("a cow")[0].numpy()
    stepper.start()
    stepper.advance(np.array([0, 1, 1]), np.array([3, 3, tokens[0]]))
    (stepped,) = stepper.advance(np.array([2]), tokens[1:2]).log_probs
    led = world.chances(head, steered(photos[1]), "a cow")[2].detach()
    assert np.allclose(np.exp(stepped[2:]), led[2:], atol=1e-5)


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize("mixed", [False, True], ids=["the paper's proportions", "mixed precision"])
def test_each_stage_takes_a_step(name, mixed, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_native_bfloat16", lambda device: mixed)
    monkeypatch.setattr(loop._Trainer, "save", lambda *_: None)
    paper, training = world.paper(name), world.material(2 + 2 * (name == "show-adapt-tell"))
    texts = [own.captions[0] for own in training.examples]
    room = world.suited(name, replace(world.room(), training=training, styled=world.room().styled[:2], texts=texts))
    sixteenth = Size(*(max(4, own // 16) for own in paper.paper_size[:3]), depth=2)
    head = world.untrained(name, world.SIZE if mixed else sixteenth)
    assert paper.paper_size.hidden > paper.small_size.hidden
    for stage in paper.stages:
        before = torch.nn.utils.parameters_to_vector(head.parameters()).detach()
        schedule = replace(stage.schedule, warm_up=0, weight_decay=0)
        classroom = replace(room, reward=lambda texts, _: np.arange(len(texts))) if schedule.name == "rewards" else room
        loop.fit(
            stage.objective(head.requires_grad_(), classroom),
            stage.examples(room)[:4],
            schedule,
            TrainingJob(name, (), tmp_path, epochs=1, device="cpu"),
        )
        after = torch.nn.utils.parameters_to_vector(head.parameters())
        assert after.isfinite().all()
        assert not torch.equal(before, after)


def test_a_users_head_learns_their_captions_and_is_known_by_name(job, examples):
    run_training(replace(job, model="up-down", output=own_folder("up-down"), epochs=40, basis=None))
    try:
        assert [(own.name, own.family) for own in list_models()[len(catalogue()) :]] == [
            ("my-up-down", "Trained by you")
        ]
        captions = load("my-up-down", "cpu").caption_all(examples[name] for name in CAPTIONS)
        assert [caption.text.lower() for caption in captions] == list(CAPTIONS.values())
        card = (own_folder("up-down") / "README.md").read_text(encoding="utf-8")
        assert "caption-studio train up-down --data tiny --epochs 40 --seed 0" in card
        board = make_leaderboard(job.data[0], "dev", ["show-tell", "my-up-down"], "cpu")
        assert [own.model for own in board.standings] == ["my-up-down", "show-tell"]
        assert "3 photos of tiny" in board.table()
    finally:
        shutil.rmtree(own_folder("up-down"))


def test_the_guides_paper_trains_and_captions(job, tmp_path, monkeypatch, examples):
    guide = (Path(__file__).parents[2] / "docs" / "adding-a-paper.md").read_text(encoding="utf-8")
    source, entry = (re.search(f"```{kind}\n(.*?)```", guide, re.DOTALL)[1] for kind in ("python", "toml"))
    (tmp_path / "lrcn.py").write_text(source)
    monkeypatch.setattr("core.papers.__path__", [*core.papers.__path__, str(tmp_path)])
    monkeypatch.setitem(catalogue(), "lrcn", ModelEntry("lrcn", **tomllib.loads(entry)["lrcn"]))
    run_training(replace(job, model="lrcn", output=tmp_path / "lrcn", epochs=40))
    captions = load(tmp_path / "lrcn", "cpu").caption_all(examples[name] for name in CAPTIONS)
    assert [caption.text.lower() for caption in captions] == list(CAPTIONS.values())


@pytest.mark.parametrize(("name", "killed_at"), [("sat-hard", 2), ("professor-forcing", 2), ("scst-fc", 4)])
def test_training_killed_midway_resumes_to_the_same_weights(name, killed_at, job, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", 0)
    run_training(replace(job, model=name, output=tmp_path / "whole"))
    step, taken = loop._Trainer.step, []

    def dying(*arguments):
        taken.append(None)
        if len(taken) == killed_at + 1:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(loop._Trainer, "step", dying)
    with pytest.raises(KeyboardInterrupt):
        run_training(killed := replace(job, model=name, output=tmp_path / "killed"))
    run_training(killed)
    assert len(taken) == 1 + job.epochs * len(world.paper(name).stages)
    assert load_checkpoint(killed.output).digest == load_checkpoint(tmp_path / "whole").digest


def test_a_head_goes_on_from_another_and_learns_a_users_own_style(job, tmp_path, examples):
    (styled := tmp_path / "Pirate.txt").write_text("arr a walrus sleeps\n\ntwo owls hoot matey\n")
    run_training(replace(job, output=tmp_path / "plain", epochs=40))
    run_training(
        replace(
            job,
            model="senticap",
            output=tmp_path / "styled",
            epochs=80,
            styled=(styled,),
            after=str(tmp_path / "plain"),
        )
    )
    captioner = load(tmp_path / "styled", "cpu")
    assert captioner.entry.styles == ("pirate", "factual")
    assert captioner.caption(examples["coffee"], Steering(["matey"])).text == "Two owls hoot matey"
    assert len(captioner.caption(examples["coffee"]).words) == 4
    assert captioner.caption(examples["coffee"], Steering(style="factual")).text == "Two owls hoot"
    assert load_checkpoint(tmp_path / "styled").settings["budget"]["epochs"].keys() == {"captions", "styles"}


def test_holding_out_a_class_withholds_each_photo_whose_captions_name_it():
    samples = [Sample(0, Path(), (caption, "a street")) for caption in ("two dogs", "a hot dog", "a man's dog")]
    assert withheld_photos(samples, ["dog"]) == {0, 2}


def test_a_reward_adds_a_self_critical_stage_and_a_head_needs_its_own_basis(job, tmp_path):
    run_training(replace(job, output=tmp_path / "head", reward="rouge-l", size="paper", basis=tmp_path / "basis"))
    assert load_checkpoint(tmp_path / "head").settings["budget"]["epochs"] == {"captions": 3, "rewards": 3}
    shutil.copy(SHIPPED_CHECKPOINTS / "basis" / "weights.safetensors", tmp_path / "basis")
    _shared_basis.cache_clear()
    with pytest.raises(StudioError, match="is not the basis that"):
        load(tmp_path / "head")


def test_faults_in_a_job_are_named_before_training(job, tmp_path):
    dataset = shutil.copytree(job.data[0], tmp_path / "data")
    listing = json.loads((dataset / "captions_dev.json").read_text())
    listing["images"][0]["file_name"] = "gone.jpg"
    (dataset / "captions_dev.json").write_text(json.dumps(listing))
    faults = {"no photo called gone.jpg": {"data": (dataset,)}, "Unknown reward 'fun'": {"reward": "fun"}}
    faults |= {
        "show-tell cannot use --text or --styled": {"text": dataset, "styled": (dataset,)},
        "compcap cannot use --reward": {"model": "compcap", "reward": "cider"},
        "senticap learns its styles from captions": {"model": "senticap"},
        "Unknown class 'walrus'": {"hold_out": ("walrus",)},
        "No training caption names a zebra": {"hold_out": ("zebra",)},
        "learns from boxes": {"model": "pos-scan-supervised"},
        "does not begin as adaptive was trained": {"after": "adaptive"},
        "--after takes a head": {"after": "studio"},
        "same --basis and data": {"after": "show-tell", "reward": "cider"},
    }
    for cause, change in faults.items():
        with pytest.raises(StudioError, match=cause):
            run_training(replace(job, output=tmp_path / "out", **change))
    assert not list(tmp_path.glob("out/*"))


def test_each_encoder_runs_once_for_a_photo_and_only_when_a_head_needs_it(monkeypatch):
    ran, photo = [], Image.effect_mandelbrot((300, 200), (-2, -1, 1, 1), 17)
    monkeypatch.setattr(
        "core.encoders.photos.square_pixels", lambda *given: ran.append(given[1]) or square_pixels(*given)
    )
    for name in ("show-tell", "sat-soft", "adaptive"):
        load(name, "cpu").caption(photo)
    assert ran == [224]
    for name in HEADS:
        load(name, "cpu").caption(photo)
    assert ran == [224, 256]


def test_the_feature_cache_notices_a_changed_photo_or_encoder(tmp_path, examples):
    encoder, photo = siglip_patches("cpu"), tmp_path / "photo.jpg"
    files = [
        cache.cached_file(encoder, shutil.copy(examples[name], photo), tmp_path) for name in ("cat", "rocket", "cat")
    ]
    assert files[0] == files[2] != files[1]
    retrained = PhotoEncoder(replace(encoder.network, revision="another"), 224, "cpu")
    retrained._runner = encoder._runner
    assert cache.cached_file(retrained, photo, tmp_path) not in files
