import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.datasets import Box, read_dataset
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
        ({"notes.txt": ""}, "not a known layout"),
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
