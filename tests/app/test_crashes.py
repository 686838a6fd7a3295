import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.app.servers import Server
from tests.studies import make_study, rows

RATERS, KILLS = 50, 20


def test_no_acknowledged_rating_is_lost_or_doubled_when_the_server_is_killed(home_database, tmp_path):
    token = make_study(home_database, photos=500, name="crashes", raters_per_item=10)
    acknowledged, cut_off = {}, []
    is_up, is_over = threading.Event(), threading.Event()
    server = Server(tmp_path, "--no-models")

    def rate(name):
        with httpx.Client(base_url=f"{server.url}rate/{token}/", verify=False, trust_env=False, timeout=60) as client:

            def insist(method, path, **options):
                """As the page does: the same request again, until it is answered."""
                while True:
                    is_up.wait()
                    try:
                        return client.request(method, path, **options).raise_for_status()
                    except httpx.TransportError:
                        cut_off.append(path)

            insist("GET", "")
            item = insist("POST", "join", json={"name": name}).json()["item"]
            while item and not is_over.is_set():
                score = random.randint(1, 5)
                following = insist("POST", f"answers/{item['id']}", json={"values": [score]}).json()["item"]
                assert (name, item["captions"][0]) not in acknowledged
                acknowledged[name, item["captions"][0]], item = score, following

    with ThreadPoolExecutor(RATERS) as threads, server:
        jobs = [threads.submit(rate, f"rater {number}") for number in range(RATERS)]
        for kill in range(KILLS):
            is_up.set()
            enough = len(acknowledged) + 20 + 3 * kill
            while len(acknowledged) < enough and not any(job.done() for job in jobs):
                time.sleep(0.003)
            is_up.clear()
            server.kill()
            server.start()
        is_over.set()
        is_up.set()
        for job in jobs:
            job.result()

    stored = rows(home_database, "crashes")
    assert {(row["rater"], row["shown_caption"]): row["score"] for row in stored} == acknowledged
    assert len(stored) == len(acknowledged)
    assert sum(path.startswith("answers") for path in cut_off) > KILLS
