"""How the next item and the report slow down as a study grows. The ratings are simulated, in a throwaway database."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Annotated

import cpuinfo
import numpy as np
import typer

from annotations.answers import Answer
from annotations.database import Database
from annotations.design import Credit, create_study, design_study
from annotations.links import add_link
from annotations.photos import Photo
from annotations.raters import new_rater
from annotations.schema import Role, State, assignments, items, raters, scores
from annotations.sitting import Sitting
from annotations.study import Settings, writing
from annotations.tasks import make_task
from benchmarks.processes import COMMAND

SYSTEMS, RATINGS_OF_AN_ITEM, RATERS = 5, 3, 200
_ANSWERS_TIMED = 200


def simulate(database: Database, name: str, ratings: int) -> Sitting:
    """Every item has three ratings and wants a fourth. The sitting is that of a rater with a full share of them."""
    captions = {
        f"{photo}.jpg": [Credit(f"system {system}", f"photo{photo}by{system}") for system in range(SYSTEMS)]
        for photo in range(-(-ratings // (SYSTEMS * RATINGS_OF_AN_ITEM)))
    }
    design = design_study(make_task(), Settings(RATINGS_OF_AN_ITEM + 1), captions)
    create_study(database, name, design, {photo: Photo(photo, "0" * 64) for photo in captions})
    dice = np.random.default_rng(0)
    item = dice.permutation(np.arange(ratings))
    item, seat = np.divmod(item, RATINGS_OF_AN_ITEM)
    rater = (dice.integers(RATERS, size=ratings)[item] + seat) % RATERS
    value = dice.normal(2.5 + 0.2 * (item % SYSTEMS), 1).round().clip(1, 5)
    done = {"repeat": 0, "state": State.ANSWERED, "swapped": False, "seconds": 5}
    with writing(database, name) as study:
        study.insert(raters, ({"id": n, **new_rater(f"rater {n}"), "secret": f"secret {n}"} for n in range(RATERS)))
        pairs = enumerate(zip(item.tolist(), rater.tolist(), strict=True))
        study.insert(assignments, ({"id": n, "item_id": i, "rater_id": r, **done} for n, (i, r) in pairs))
        study.insert(scores, ({"assignment_id": n, "criterion": 0, "value": v} for n, v in enumerate(value.tolist())))
        study.update(items, items.c.role == Role.RATED, open_seats=1)
        return Sitting(database, add_link(study).token, "secret 0")


def milliseconds_an_answer(sitting: Sitting) -> float:
    view, times = sitting.current(), []
    for _ in range(_ANSWERS_TIMED):
        started = time.perf_counter()
        view = sitting.answer(view["item"]["id"], Answer([3]))
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def main(db: Annotated[str | None, typer.Option(help="An empty database, in place of a SQLite file.")] = None) -> None:
    print(f"{cpuinfo.get_cpu_info()['brand_raw']}\n")
    print("| Ratings | Save and next item, ms | `study report`, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        url = db or f"sqlite:///{Path(scratch) / 'studies.db'}"
        for ratings in (10_000, 1_000_000):
            name = f"simulated {ratings}"
            answering = milliseconds_an_answer(simulate(Database(url), name, ratings))
            started = time.perf_counter()
            subprocess.run([COMMAND, "study", "report", name, "--db", url], check=True, stdout=subprocess.DEVNULL)
            print(f"| {ratings:,} | {answering:.1f} | {time.perf_counter() - started:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
