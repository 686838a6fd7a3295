"""Small studies, and raters who need no browser."""

from annotations.answers import Answer
from annotations.design import Credit, create_study, design_study
from annotations.exporting import rating_rows
from annotations.links import add_link
from annotations.photos import Photo
from annotations.report.build import build_report
from annotations.sitting import Sitting
from annotations.study import Settings, reading, writing
from annotations.tasks import make_task


def make_study(database, preset="overall", photos=3, systems=2, name="study", crowd=None, captions=None, **settings):
    """Returns its link's token. System s says "word{photo}by{s}" of each photo, and the last system is human."""
    task = preset if not isinstance(preset, str) else make_task(preset)
    captions = captions or {
        f"{photo}.jpg": [Credit(f"system-{s}", f"word{photo}by{s}", s == systems - 1) for s in range(systems)]
        for photo in range(photos)
    }
    design = design_study(task, Settings(**{"raters_per_item": 2, "gold_every": 0} | settings), captions)
    create_study(database, name, design, {photo: Photo(photo, photo.encode().hex()) for photo in captions})
    with writing(database, name) as study:
        return add_link(study, crowd).token


def sit(database, token, name):
    sitting = Sitting(database, token, f"secret-of-{name}")
    return sitting, sitting.join(name, consents=True)


def rate_all(database, token, name, judge=lambda item: [3], most=10_000):
    """Returns the items that the rater met, and the last view."""
    sitting, view = sit(database, token, name)
    met = []
    while view["item"] and len(met) < most:
        met.append(view["item"])
        view = sitting.answer(view["item"]["id"], Answer(judge(view["item"]), seconds=2))
    return met, view


def photo_of(item):
    return bytes.fromhex(item["photo"].rpartition("/")[2]).decode()


def rows(database, name="study", **options):
    with reading(database, name) as study:
        return list(rating_rows(study, **{"names": True} | options))


def report(database, name="study"):
    with reading(database, name) as study:
        return build_report(study)
