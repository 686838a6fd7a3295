import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from core import StudioError, load
from core.box import Box
from core.checkpoints import load_checkpoint
from core.datasets import Sample
from core.datasets.lexicon import class_lexicon
from core.datasets.selection import training_styles
from core.datasets.styled import StyledCaption
from core.grounding.grounder import Grounder
from core.metrics.cider import consensus
from core.models.studio.decoder import Decoder
from core.models.studio.prompt import Prompt
from core.models.studio.request import Request
from core.text import tidy
from core.training import loop
from core.training.job import TrainingJob, run_training
from core.training.loop import fit
from core.training.maps import box_target, map_loss
from core.training.objective import Objective, Schedule
from core.training.rewards import metric_reward
from core.training.studio import recipe
from core.training.studio.examples import Example, Exchange, Look, Reply, Scene
from core.training.studio.lessons import absent_tokens, consensus_weights
from core.training.studio.packing import pack
from core.training.studio.replies import make_reply
from core.training.studio.self_critical import less_invention
from core.training.styles import marked_captions

SCHEDULE = Schedule("points", epochs=20, batch_size=4, learning_rate=0.1)
POINTS = [(x / 10, 3 * x / 10 - 1) for x in range(10)]


class Line(Objective):
    def __init__(self, stop_after=None):
        super().__init__()
        torch.manual_seed(0)
        self.line, self.steps, self.stop_after = nn.Linear(1, 1), 0, stop_after

    def forward(self, batch):
        if self.steps == self.stop_after:
            raise KeyboardInterrupt
        self.steps += 1
        x, y = torch.tensor(batch).T[..., None]
        return {"error": (self.line(x + 0.01 * torch.randn_like(x)) - y).square().mean()}


def test_an_interrupted_run_continues_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", 0)
    job = TrainingJob("line", (), tmp_path / "whole", device="cpu")
    fit(whole := Line(), POINTS, SCHEDULE, job)
    assert whole.line.weight.item() > 1.5  # from 0, toward 3

    job = replace(job, output=tmp_path / "interrupted")
    with pytest.raises(KeyboardInterrupt):
        fit(Line(stop_after=25), POINTS, SCHEDULE, job)
    with pytest.raises(StudioError, match=r"another run.*--seed 0"):
        fit(Line(), POINTS, SCHEDULE, replace(job, seed=1))
    fit(resumed := Line(), POINTS, SCHEDULE, job)
    assert (resumed.steps, resumed.line.weight.item()) == (whole.steps - 25, whole.line.weight.item())


def test_training_ends_early_and_keeps_its_best_epoch(tmp_path):
    class Peaking(Line):
        def dev_score(self):
            slopes.append(self.line.weight.item())
            return -abs(len(slopes) - 3)

    slopes, job = [], TrainingJob("line", (), tmp_path, device="cpu")
    course = fit(line := Peaking(), POINTS, SCHEDULE, job)
    assert (course.best_epoch, course.epochs, line.line.weight.item()) == (3, 8, slopes[2])
    fit(again := Peaking(), POINTS, SCHEDULE, job)
    assert (again.steps, again.line.weight.item()) == (0, slopes[2])


def test_a_recurrent_layer_gives_gradients_in_training_mode_as_cudnn_demands(tmp_path):
    class Recurrent(Objective):
        def __init__(self):
            super().__init__()
            self.reader = torch.nn.GRU(1, 1)

        def forward(self, batch):
            states, _ = self.eval().reader(torch.tensor([batch]))
            modes.append(self.reader.training)
            return {"size": states.sum()}

    modes = []
    fit(Recurrent(), [1.0], Schedule("steps", 2, 1, 0.1), TrainingJob("recurrent", (), tmp_path, device="cpu"))
    assert modes == [True, True]


def test_a_box_target_lies_on_its_box_and_the_loss_prefers_it():
    target = box_target([Box(0.5, 0, 1, 0.25)], 4).reshape(4, 4)
    assert target[0, 2:].tolist() == pytest.approx([0.5, 0.5])
    guesses = torch.from_numpy(np.stack([target, np.full((4, 4), 1 / 16), target.T])).flatten(1) + 1e-9
    right, flat, wrong = map_loss(guesses.log(), torch.from_numpy(target).flatten())
    assert abs(right) < 1e-4 < flat < wrong


def test_the_odd_caption_out_is_dropped():
    captions = ["a dog runs", "a dog runs on grass", "a brown dog runs", "a dog on grass", "my best friend"]
    weights = consensus_weights(captions, consensus([captions, ["a cat"], ["a bus"]])[0])
    assert set(weights) == set(captions[:4])
    assert sum(weights.values()) == pytest.approx(4)


def test_captions_are_tidied():
    assert tidy(" A dog 's ball , in London .") == "a dog's ball, in London"
    assert tidy("A BIG DOG.") == tidy("A Big Dog") == "a big dog"


@torch.no_grad()
def test_packed_captions_do_not_see_each_other():
    prompt, decoder = Prompt(), Decoder()
    features = np.random.default_rng(0).normal(size=(1, 64, 576)).astype("f4")
    request = Request(("cat",), ("NUM", "NOUN"))
    first, second = (
        Reply(prompt.spell("a dog runs")),
        make_reply("two cats", request, prompt, {1: Look(np.ones(64), 1)}),
    )

    def states(*replies):
        batch = pack([Example([Exchange(prompt.tokens, list(replies))], Scene(0, None, []))], features, prompt, "cpu")
        assert batch.words[-3:].tolist() == [*second.tokens, prompt.end_token]
        assert batch.words[batch.word_at == batch.map_at].tolist() == prompt.encode(" cats")
        assert batch.lookahead[0, batch.word_at[-3:]].tolist() == [request.lookahead(n).tolist() for n in range(3)]
        return decoder.states(batch.tokens, batch.visual, batch.positions, batch.visible)[0][0, batch.word_at[-3:]]

    assert torch.allclose(states(first, second), states(second), atol=2e-3)


CLASSES = class_lexicon([["dog", "puppy"], ["cat"], ["bus"], ["hot dog"]])
PARK = Sample(0, None, ("a dog runs in a park", "a dog runs on grass"), {"bus": [Box(0, 0, 1, 1)]}, CLASSES)


def test_only_objects_with_no_box_and_no_mention_are_absent():
    prompt = Prompt()
    assert sorted(prompt.decode(absent_tokens(PARK, CLASSES, prompt)).split()) == ["cat", "cats"]


def test_the_reward_punishes_invention_and_a_dangling_end():
    training = [PARK, replace(PARK, captions=("two cats sleep",)), replace(PARK, captions=("a red bus",))]
    captions = [f"a dog runs {end}" for end in ("with a bus", "with a cat", "on grass", "on grass in a")]
    present, absent, whole, dangling = less_invention(metric_reward("cider", training, "cpu"))(captions, [PARK] * 4)
    assert present - absent > 0.8
    assert whole > dangling


@pytest.mark.parametrize("name", ["bleu-4", "rouge-l", "scene-graph", "judge"])
def test_any_quick_metric_or_a_judge_can_be_the_reward(name, examples):
    sample = Sample(0, examples["cat"], ("a cat looks at the camera", "a cat with green eyes"))
    right, wrong = metric_reward(name, [], "cpu")(["a cat looks at us", "two buses in the snow"], [sample] * 2)
    assert right > wrong


def test_styled_captions_that_are_plain_or_insulting_are_not_learned():
    captions = ["a gloomy street", "a street", "a stupid man"]
    chosen = marked_captions([StyledCaption("negative", caption) for caption in captions], ["a street", "a man"])
    assert [row.caption for row in chosen] == ["a gloomy street"]


def test_styled_captions_of_other_splits_are_not_learned(dataset, tmp_path):
    rows = [{"Style": "Funny ", "caption": "one", "image": "photos/cat.jpg"}, {"style": "sad", "caption": "two"}]
    rows.append({"style": "sad", "caption": "three", "image": "a test photo.jpg"})
    (tmp_path / "styled.jsonl").write_text("\r\n\r\n".join(map(json.dumps, rows)), encoding="utf-8-sig")
    assert training_styles([tmp_path / "styled.jsonl"], [dataset]) == [
        StyledCaption("funny", "one", "cat.jpg"),
        StyledCaption("sad", "two"),
    ]
    (tmp_path / "empty.csv").write_text("style,caption")
    with pytest.raises(StudioError, match="holds no styled caption"):
        training_styles([tmp_path / "empty.csv"], [dataset])


@pytest.fixture
def dataset(tmp_path, examples):
    """Two photos with a made-up name for each, in a corner box."""
    folder = tmp_path / "tiny"
    (folder / "images").mkdir(parents=True)
    names = {"cat": "walrus", "rocket": "teapot"}
    images = [{"id": n, "file_name": f"{name}.jpg", "width": 100, "height": 100} for n, name in enumerate(names)]
    captions = [{"image_id": n, "caption": f"One {word}."} for n, word in enumerate(names.values())]
    boxes = [{"image_id": n, "category_id": n, "bbox": [0, 70, 30, 30]} for n in range(2)]
    categories = [{"id": n, "name": word} for n, word in enumerate(names.values())]
    for name in names:
        shutil.copy(examples[name], folder / "images")
    for split in ("train", "dev"):
        (folder / f"captions_{split}.json").write_text(json.dumps({"images": images, "annotations": captions}))
        instances = {"images": images, "annotations": boxes, "categories": categories}
        (folder / f"instances_{split}.json").write_text(json.dumps(instances))
    return folder


def in_the_corner(heat):
    y, x = (np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5) / heat.shape
    return x < 0.3 and y > 0.7


def test_studio_learns_new_captions_and_where_to_look(dataset, tmp_path, examples, monkeypatch):
    """On a GPU where there is one."""
    monkeypatch.setattr(recipe, "SUPERVISED", replace(recipe.SUPERVISED, epochs=16, learning_rate=2e-3))
    run_training(TrainingJob("studio", (dataset,), tmp_path / "out"))
    caption = load(tmp_path / "out").caption(examples["cat"])
    assert caption.text == "One walrus"
    assert in_the_corner(caption.words[1].attention)
    card = (tmp_path / "out" / "README.md").read_text()
    assert "caption-studio train studio --data tiny --seed 0" in card
    assert "| CIDEr |" in card
    assert str(tmp_path) not in card
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["README.md", "weights.safetensors"]


def test_grounding_learns_from_boxes(dataset, tmp_path, examples):
    run_training(TrainingJob("grounding", (dataset,), tmp_path / "out", epochs=40))
    (word,) = Grounder(tmp_path / "out").ground(examples["rocket"], "teapot").words
    assert in_the_corner(word.grounding)
    with pytest.raises(StudioError, match="holds weights for grounding, not studio"):
        load_checkpoint(tmp_path / "out", "studio")
