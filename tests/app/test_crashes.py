import multiprocessing
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from app.web.server import run_server
from tests.app.servers import free_port
from tests.studies import make_study, rows

RATERS, KILLS = 50, 20


class ForkedServer:
    """Forked from a process that has done the imports, so that twenty starts take seconds."""

    def __init__(self):
        self.port = free_port()
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([run_server.__module__])

    def start(self):
        self._process = self._context.Process(target=run_server, args=("127.0.0.1", self.port, None, None, False))
        self._process.start()
        while self._process.is_alive():
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        pytest.fail("the server did not start")

    def kill(self):
        self._process.kill()
        self._process.join()


@pytest.fixture
def server():
    (running := ForkedServer()).start()
    yield running
    running.kill()


def test_no_acknowledged_rating_is_lost_or_doubled_when_the_server_is_killed(home_database, server):
    token = make_study(home_database, photos=500, name="crashes", raters_per_item=10)
    acknowledged, cut_off = {}, []
    is_up, is_over = threading.Event(), threading.Event()

    def rate(name):
        with httpx.Client(
            base_url=f"http://127.0.0.1:{server.port}/rate/{token}/", verify=False, trust_env=False, timeout=60
        ) as client:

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

    with ThreadPoolExecutor(RATERS) as threads:
        jobs = [threads.submit(rate, f"rater {number}") for number in range(RATERS)]
        for kill in range(KILLS):
            is_up.set()
            enough = len(acknowledged) + 10 + 2 * kill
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
