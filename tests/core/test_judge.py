import json
import random
from itertools import product

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import AutoModel

from core.encoders.sentences import minilm_sentences
from core.errors import MetricError, StudioError
from core.hub import MINILM, hub_file
from core.judge.judge import Judge
from core.judge.picking import worth_rating
from core.judge.reading import COLOURS, SEVERAL, read_sentence
from core.metrics.saved import metric_folder
from core.metrics.trial import Trial
from core.training.job import TrainingJob, run_training
from core.training.judge.taste import RATERS, Opinions, fit_taste
from core.training.outcome import AFTER, BEFORE

CAT = ["a tabby cat with green eyes", "a close up of a cat looking at the camera", "a striped cat stares ahead"]
SUBJECTS, PLACES = (
    ("dog", "horse", "bird", "bus", "boat", "bench", "kite", "cow"),
    ("field", "beach", "road", "lake", "park"),
)


@pytest.fixture(scope="module")
def judge():
    return Judge.named("judge")


def test_the_sentence_encoder_is_minilms_whatever_its_batch():
    encoder, texts = minilm_sentences("cpu"), ["dogs", "a theremin on the fire escape, [SEP] and all"]
    hub_file(MINILM, "config.json")
    model = AutoModel.from_pretrained(hub_file(MINILM, "model.safetensors").parent).requires_grad_(False)
    for text, ours in zip(texts, encoder(texts), strict=True):
        theirs = model(torch.tensor([encoder._tokenizer.encode(text).ids])).last_hidden_state.mean(dim=1)
        assert torch.cosine_similarity(torch.from_numpy(ours)[None], theirs) > 0.99


def test_counts_go_with_their_nouns():
    counts = read_sentence("Two black and white dogs chase a tennis ball past a group of people and 3 trees.").counts
    assert counts == {"dog": 2, "ball": 1, "people": SEVERAL, "tree": 3}


@pytest.mark.parametrize(("with_photo", "references"), [(True, []), (False, CAT), (True, CAT)])
def test_it_knows_a_wrong_object_a_wrong_count_and_broken_order(judge, examples, with_photo, references):
    truth = "a cat is looking at the camera"
    errors = [truth.replace("cat", "dog"), "three cats are looking at the camera", "camera a the is at cat looking"]
    captions = [truth, "A Cat is looking at the camera .", *errors, "a bus on a street"]
    photos = [examples["cat"]] * len(captions) if with_photo else None
    true, retyped, *wrong = judge(Trial(captions, [references] * len(captions), photos))
    assert true == retyped > max(wrong)


def test_it_counts_from_the_photo(judge, examples):
    photo = Image.new("RGB", (900, 450))
    for left in (0, 450):
        photo.paste(Image.open(examples["cat"]).resize((450, 450)), (left, 0))
    two, five = judge(Trial(["two cats side by side", "five cats side by side"], [[], []], [photo, photo]))
    assert two > five


def test_any_text_gets_a_score(judge, examples):
    captions = ["", "...", "猫がいる", "cat " * 3000, "x7" * 500, "10 " + "z" * 300, "<eos> [CLS] 1 1/2 cats"]
    scores = judge(Trial(captions, [["", *CAT]] * len(captions), [examples["cat"]] * len(captions)))
    assert ((scores >= 0) & (scores < 1)).all()


def test_it_needs_something_to_go_on_and_a_plain_name(judge):
    with pytest.raises(MetricError, match="photos, their references or both"):
        judge(Trial(["a cat"], [[]]))
    with pytest.raises(MetricError, match="Choose from: judge"):
        Judge.named("judge:nobody")
    with pytest.raises(StudioError, match="letters, digits"):
        metric_folder("judge:../studies")


@pytest.fixture(scope="module")
def scenes():
    """Five true captions of each of forty scenes, known by a reference."""
    dice, captions, references = random.Random(0), [], []
    for subject, place in product(SUBJECTS, PLACES):
        for _ in range(5):
            looks = dice.choice(["", "small ", "large ", f"{dice.choice(COLOURS)} ", f"{dice.choice(COLOURS)} "])
            tail = dice.choice(["", " in the sun", " on a cloudy day in the early morning"])
            captions.append(f"a {looks}{subject} near the {place}{tail}")
            references.append([f"there is a {subject} by a {place}"])
    return Trial(captions, references), np.repeat(np.arange(40), 5)


def simulated(trial, taste):
    liking = np.array([*map(taste, trial.captions)], float)
    return (0.2 + 0.6 * liking + np.random.default_rng(0).normal(0, 0.1, len(liking))).clip(0, 1)


def brevity(caption):
    return (14 - len(caption.split())) / 9


def has_a_colour(caption):
    return not set(COLOURS).isdisjoint(caption.split())


@pytest.mark.parametrize("taste", [brevity, has_a_colour])
def test_two_hundred_ratings_teach_a_taste_that_holds_on_new_photos(judge, scenes, tmp_path, taste):
    learned, outcome = fit_taste(judge, Opinions(*scenes, np.arange(200), simulated(scenes[0], taste)), {})
    assert outcome.gained
    assert outcome.figures[AFTER].low > max(outcome.figures[BEFORE].value, 0.3)
    judge.with_taste(learned, "simulated").save(tmp_path)
    captions = ["a train near the station", "a red train near the station on a dull day in winter"]
    scores = Judge.load(tmp_path)(Trial(captions, [["there is a train by a station"]] * 2))
    assert captions[scores.argmax()] == max(captions, key=taste)


def test_preferences_teach_it_too(judge, scenes):
    rows = np.flatnonzero(np.arange(200) % 5)
    liking = np.array([*map(has_a_colour, scenes[0].captions)], float)
    _, outcome = fit_taste(judge, Opinions(*scenes, rows, (liking[rows] - liking[rows - 1] + 1) / 2, rows - 1), {})
    assert outcome.gained
    assert outcome.figures[AFTER].value > 0.9


def test_marked_words_count_against_their_like(judge, scenes):
    trial, photos = scenes
    marked = [row for row, caption in enumerate(trial.captions) if has_a_colour(caption)]
    without = [" ".join(word for word in trial.captions[row].split() if word not in COLOURS) for row in marked]
    mended = Trial([*trial.captions, *without], [*trial.references, *(trial.references[row] for row in marked)])
    ratings = (mended, np.append(photos, photos[marked]), np.arange(200), simulated(trial, brevity))
    pair = Trial(["a train near the station", "a red train near the station"], [["there is a train"]] * 2)

    def cost_of_a_colour(corrections):
        taste, _ = fit_taste(judge, Opinions(*ratings, corrections=corrections), {})
        return np.subtract(*judge.with_taste(taste, "simulated")(pair))

    assert cost_of_a_colour([(row, 200 + n) for n, row in enumerate(marked)]) > cost_of_a_colour([]) + 0.03


def test_noise_is_no_gain_and_raters_are_set_beside_the_metrics(judge, scenes):
    general = judge(scenes[0])
    values = np.tile(general, 2) + np.random.default_rng(0).normal(0, general.std(), 400)
    _, outcome = fit_taste(judge, Opinions(*scenes, np.tile(np.arange(200), 2), values), {"reversed": -general})
    assert not outcome.gained
    assert outcome.figures["reversed"].value < 0 < outcome.figures[RATERS].value < outcome.figures[BEFORE].value


def test_picking_spreads_over_unlike_captions(judge):
    captions = ["a dog in a park"] * 6 + ["two red buses", "a woman is slicing a large cake"]
    picked = worth_rating(judge, Trial(captions, [["a dog runs past a bus"]] * 8), 3)
    assert {captions[row] for row in picked} == set(captions)


def test_a_judge_trains_from_a_dataset(tmp_path, examples):
    names = {"cat": "cat", "coffee": "cup", "rocket": "rocket", "astronaut": "woman"}
    images = [{"id": name, "file_name": str(examples[name])} for name in names]
    forms = ("a {} is in the middle", "the {} is near", "a photo of a {}")
    captions = [{"image_id": name, "caption": form.format(noun)} for name, noun in names.items() for form in forms]
    for split in ("train", "dev"):
        (tmp_path / f"captions_{split}.json").write_text(json.dumps({"images": images, "annotations": captions}))
    run_training(TrainingJob("judge", (tmp_path,), tmp_path / "out"))
    own, other = Judge.load(tmp_path / "out")(Trial(["a cat", "a cup"], [[], []], [examples["cat"]] * 2))
    assert own > other
    assert "| Prefers a true caption to another photo's caption | 100.0" in (tmp_path / "out/README.md").read_text()
