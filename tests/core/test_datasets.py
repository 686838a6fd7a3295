import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.box import Box
from core.datasets import read_dataset
from core.datasets.selection import mentions_people, training_samples
from core.errors import DatasetError

IMAGES = [{"id": 7, "file_name": "7.jpg", "width": 200, "height": 100}]
CAPTIONS = {"images": IMAGES, "annotations": [{"image_id": 7, "caption": " A puppy\nat a café. "}]}
INSTANCES = {
    "images": IMAGES,
    "categories": [{"id": 18, "name": "dog"}],
    "annotations": [{"image_id": 7, "category_id": 18, "bbox": [50, 10, 100, 40]}],
}
ENTITY = """<annotation><size><width>400</width><height>200</height></size>
<object><name>5</name><name>6</name><bndbox><xmin>100</xmin><ymin>20</ymin><xmax>300</xmax><ymax>100</ymax></bndbox></object>
<object><name>8</name><nobndbox>1</nobndbox></object></annotation>"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return folder


def flickr(folder, captions):
    lines = "".join(f"{name}#0\t{caption}\n" for name, caption in captions.items())
    return write(
        folder,
        {"Flickr8k_text/Flickr8k.token.txt": lines, "Flickr8k_text/Flickr_8k.trainImages.txt": "\n".join(captions)},
    )


@pytest.mark.parametrize(("prefix", "split", "photos"), [("annotations/", "val2017", "val2017"), ("", "dev", "images")])
def test_coco(tmp_path, prefix, split, photos):
    files = {f"{prefix}captions_{split}.json": CAPTIONS, f"{prefix}instances_{split}.json": INSTANCES}
    write(tmp_path, files | {f"{photos}/7.jpg": "", "synonyms.txt": "dog,  puppy \n"})
    (sample,) = read_dataset(tmp_path, "dev")
    assert (sample.id, sample.photo, sample.captions) == (7, tmp_path / photos / "7.jpg", ("A puppy at a café.",))
    assert sample.boxes == {"dog": [Box(0.25, 0.1, 0.75, 0.5)]}
    assert sample.boxed_mentions("Two Puppies!") == [(1, 2, "dog")]


@pytest.mark.parametrize("packed", [False, True])
def test_flickr8k_with_entities(tmp_path, packed):
    folder = flickr(tmp_path / "data", {"12_ab.jpg": "A dog ."})
    sentences = "[/EN#5/animals A small Dog] in [/EN#8/scene a park] .\n[/EN#6/animals/other The pet] ."
    entities = write(
        tmp_path / "loose" if packed else folder, {"Sentences/12.txt": sentences, "Annotations/12.xml": ENTITY}
    )
    if packed:
        shutil.make_archive(folder / "entities", "xztar", entities)
    (sample,) = read_dataset(folder, "train")
    assert sample.photo == folder / "Flicker8k_Dataset" / "12_ab.jpg"
    assert sample.boxes == {"dog": [Box(0.25, 0.1, 0.75, 0.5)], "pet": [Box(0.25, 0.1, 0.75, 0.5)]}
    assert [own[:2] for own in sample.regions] == [(sample.boxes["dog"][0], own) for own in ("A small Dog", "The pet")]


def summary(folder, split, within=None):
    return [(str(own.photo.relative_to(within or folder)), *own.captions) for own in read_dataset(folder, split)]


def test_flickr30k_with_entities(tmp_path):
    files = {"results_20130124.token": "12.jpg#0\tA dog .\n13.jpg#0\tA cat .", "train.txt": "12", "val.txt": "13"}
    write(tmp_path, files | {"flickr30k-images/12.jpg": "", "Annotations/12.xml": ENTITY})
    write(tmp_path, {"Sentences/12.txt": "[/EN#5/animals A dog] ."})
    assert summary(tmp_path, "dev") == [("flickr30k-images/13.jpg", "A cat .")]
    assert read_dataset(tmp_path, "train")[0].boxes == {"dog": [Box(0.25, 0.1, 0.75, 0.5)]}


def test_karpathys_file_is_read_when_it_is_named_and_restval_is_for_training(tmp_path):
    images = [
        {"filepath": "val2014", "filename": f"{split}.jpg", "split": split, "sentences": [{"raw": "A dog. \n"}]}
        for split in ("train", "restval", "val", "test")
    ]
    write(tmp_path, {"dataset_coco.json": {"images": images}, "val2014/val.jpg": ""})
    assert [photo for photo, _ in summary(tmp_path, "train")] == ["val2014/train.jpg", "val2014/restval.jpg"]
    write(tmp_path, {"annotations/captions_val2014.json": CAPTIONS})
    assert summary(tmp_path, "dev") == [("val2014/7.jpg", "A puppy at a café.")]
    assert summary(tmp_path / "dataset_coco.json", "dev", tmp_path) == [("val2014/val.jpg", "A dog.")]


def test_stair_prefers_its_captions_split_into_words(tmp_path):
    caption = {"image_id": 7, "caption": "犬が走る"}
    write(tmp_path, {"stair_captions_v1.2_val.json": {"images": IMAGES, "annotations": [caption]}, "val2014/7.jpg": ""})
    assert summary(tmp_path, "dev") == [("val2014/7.jpg", "犬が走る")]
    split_up = {"images": IMAGES, "annotations": [caption | {"tokenized_caption": "犬 が 走る"}]}
    write(tmp_path, {"stair_captions_v1.2_val_tokenized.json": split_up})
    assert summary(tmp_path, "dev") == [("val2014/7.jpg", "犬 が 走る")]


def test_visual_genomes_regions_and_paragraphs(tmp_path):
    region = {"image_id": 2, "x": 50, "y": -5, "width": 100, "height": 55, "phrase": "a red ball "}
    files = {
        "region_descriptions.json": [{"id": 2, "regions": [region, region | {"phrase": ""}]}],
        "image_data.json": [{"image_id": 2, "width": 200, "height": 100}],
        "densecap_splits.json": {"train": [], "val": [2], "test": []},
        "paragraphs_v1.json": [{"image_id": 2, "paragraph": "A ball.  It is red."}],
    }
    write(tmp_path, files | {"train_split.json": [2], "val_split.json": [], "VG_100K_2/2.jpg": ""})
    (sample,) = read_dataset(tmp_path / "region_descriptions.json", "dev")
    assert sample.regions == ((Box(0.25, 0, 0.75, 0.5), "a red ball", 1),)
    assert summary(tmp_path / "paragraphs_v1.json", "train", tmp_path) == [("VG_100K_2/2.jpg", "A ball. It is red.")]
    assert read_dataset(tmp_path / "paragraphs_v1.json", "dev") == []


@pytest.mark.parametrize(("header", "photo"), [("", "2_3141592"), ("caption\turl\r\n", "00000/000000002.jpg")])
def test_conceptual_captions_counts_the_rows_that_were_not_fetched(tmp_path, header, photo, capsys):
    rows = "".join(f'a "{name}\thttp://example.org/{name}\r\n' for name in ("dog", "cat", "cow"))
    write(tmp_path, {"Train_GCC-training.tsv": header + rows, f"training/{photo}": ""})
    assert summary(tmp_path, "train") == [(f"training/{photo}", 'a "cow')]
    assert "2 of 3 rows have no photo" in capsys.readouterr().err


@given(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]), st.sampled_from(["\n", "\r\n\r\n"]))
def test_text_files_by_the_photos_as_editors_save_them(tmp_path_factory, encoding, newline):
    folder = write(tmp_path_factory.getbasetemp() / "sidecars", {"trip/a.b.JPG": ""})
    (folder / "trip/a.b.TXT").write_bytes(f"A café in the sun.{newline} A terrace {newline}".encode(encoding))
    assert summary(folder, "train") == [("trip/a.b.JPG", "A café in the sun.", "A terrace")]


def test_a_table_keeps_its_own_splits_or_else_spares_a_tenth_whatever_its_order(tmp_path):
    write(tmp_path, {f"photos/{number}.jpg": "" for number in range(30)})
    rows = [f"{number}.jpg;A dog;{'Validation' if number == 4 else 'train'}" for number in range(30)]
    write(tmp_path, {"list.csv": "\n".join(["My dogs", "File name;Caption;Split", *rows])})
    assert summary(tmp_path, "dev") == [("photos/4.jpg", "A dog")]
    spared = [
        summary(write(tmp_path, {"list.csv": "\n".join(["image;caption;note", *own])}), "dev")
        for own in (rows, rows[::-1])
    ]
    assert spared[0] == spared[1]
    assert (len(spared[0]), len({*spared[0], *summary(tmp_path, "train")}), len(summary(tmp_path, "train"))) == (
        3,
        30,
        27,
    )


@given(
    st.lists(st.text("aé#, \"'", min_size=1).filter(str.strip), min_size=1, max_size=4),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["\t", " ", "\t\t"]),
)
def test_flickr8k_as_editors_save_it(tmp_path_factory, captions, newline, mark, gap):
    lines = [f"1_a.jpg#{index}{gap}{caption}" for index, caption in enumerate(captions)]
    files = {"Flickr8k.token.txt": mark + newline.join(lines), "Flickr_8k.devImages.txt": f"{mark}1_a.jpg{newline}"}
    (sample,) = read_dataset(write(tmp_path_factory.getbasetemp() / "saved", files), "dev")
    assert sample.captions == tuple(" ".join(caption.split()) for caption in captions)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notes.txt": "", "a.jpg": ""}, "not a known layout"),
        ({"a.jpg": "", "a.txt": "A dog", "b.jpg": "", "b.txt": " \n", "c.png": ""}, "no caption .* b.jpg, c.png"),
        ({"a.jpg": "", "a.txt": "A dog", "list.csv": ""}, "could be list.csv or the text files"),
        ({"a.jpg": "", "list.csv": "image,caption\na.jpg,A dog\nb.jpg,A cat"}, "no photo in .* for b.jpg"),
        ({"a.jpg": "", "list.csv": "image,caption\na.jpg,"}, "an empty caption for a.jpg"),
        ({"a.jpg": "", "list.csv": "image,caption,split\na.jpg,A dog,exam"}, "'exam' is no split"),
        ({"a.jpg": "", "list.csv": "image,caption,split\na.jpg,A,train\na.jpg,B,test"}, "one split, but not a.jpg"),
        ({"dataset_coco.json": {}, "dataset_flickr8k.json": {}}, "dataset_coco.json and dataset_flickr8k.json"),
        ({"region_descriptions.json": [], "paragraphs_v1.json": []}, "Name one of them"),
        ({"Train_GCC-training.tsv": "a dog\thttp://a/1\nno address", "training/0.jpg": ""}, "line 2: expected"),
        ({"Train_GCC-training.tsv": "a dog\thttp://a/1"}, "a folder called training or train"),
        ({"captions_train.json": "{"}, "captions_train.json: not in the expected format"),
        ({"captions_train.json": {"annotations": []}}, "'images' is missing"),
        ({"captions_train.json": CAPTIONS | {"images": []}}, "image 7, which is not listed"),
        ({"captions_train2014.json": CAPTIONS, "captions_train2017.json": CAPTIONS}, "both a train split"),
        ({"Flickr8k.token.txt": "a.jpg,A dog"}, "but found 'a.jpg,A dog'"),
        ({"Flickr8k.token.txt": "a.jpg#0\tA dog"}, "trainImages.txt: No such file"),
        ({"Flickr8k.token.txt": "a.jpg#0\tA dog", "Flickr_8k.trainImages.txt": "b.jpg"}, "'b.jpg' has no caption"),
    ],
)
def test_a_malformed_dataset_names_the_cause(tmp_path, files, cause):
    with pytest.raises(DatasetError, match=cause):
        read_dataset(write(tmp_path, files), "train")


def test_a_dataset_cut_short_keeps_photos_without_people(tmp_path):
    first = write(tmp_path / "first", {"captions_train.json": CAPTIONS})
    second = flickr(tmp_path / "second", {f"{n}_a.jpg": "A dog ." if n < 4 else "A man ." for n in range(40)})
    samples = training_samples([first, second], limit=7, seed=0)
    assert samples[0].id == 7
    assert [mentions_people(sample) for sample in samples[1:]] == [False, True] * 3
