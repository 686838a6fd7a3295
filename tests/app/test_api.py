import re
import shutil
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from app.web.access import owner_key
from core import Steering, ground


@pytest.fixture(scope="module")
def client(server):
    return Client(server.url, verbose=False, analytics_enabled=False)


def test_the_api_has_three_calls_and_they_agree_with_python(client, studio, examples):
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {"/caption", "/ground", "/score"}
    (caption,) = client.predict(handle_file(examples["cat"]), objects=["sofa"], api_name="/caption")
    assert caption["caption"] == studio.caption(examples["cat"], Steering(["sofa"])).text
    assert np.shape(caption["words"][1]["attention"]) == (8, 8)
    (word,) = client.predict(handle_file(examples["cat"]), "eye", api_name="/ground")["words"]
    assert np.allclose(word["grounding"], ground(examples["cat"], "eye").words[0].grounding, atol=1e-4)
    photos = [handle_file(examples["cat"])] * 2
    scored = client.predict(["a cat", "a bus"], [["a cat"]] * 2, photos, ["bleu-1", "judge"], api_name="/score")
    right, wrong = scored["captions"]
    assert (right["bleu-1"], wrong["bleu-1"]) == pytest.approx((1, 0.5))
    assert right["judge"] > wrong["judge"]


@pytest.mark.parametrize(
    ("call", "arguments", "cause"),
    [
        ("/caption", {"model": "hf:some/model"}, "Unknown model"),
        ("/caption", {"objects": 7}, "objects: Input should be a valid list"),
        ("/caption", {"beams": 1000}, "beams must be from 1 to 32"),
        ("/caption", {"image": {"path": "/etc/hostname"}}, "not uploaded"),
        ("/caption", {"image": "cat.jpg"}, "image: "),
        ("/ground", {"sentence": "word " * 300}, "limit is 256 words"),
        ("/score", {"captions": ["a", "b"], "references": [["a"]]}, "2 captions but 1 lists"),
        ("/score", {"captions": ["a"]}, "without references"),
    ],
)
def test_a_mistake_is_answered_with_its_cause(client, examples, call, arguments, cause):
    image = {} if call == "/score" else {"image": handle_file(examples["cat"])}
    with pytest.raises(AppError, match=cause):
        client.predict(**image | arguments, api_name=call)


def test_from_elsewhere_it_takes_the_key(server):
    remote = {"X-Forwarded-For": "203.0.113.9"}
    assert httpx.get(f"{server.url}config", headers=remote | {"Authorization": "Bearer wrong"}).status_code == 403
    for path in ("", "owner/"):
        headers = remote | {"Authorization": f"Bearer {owner_key()}"}
        client = Client(server.url + path, verbose=False, analytics_enabled=False, headers=headers)
        assert client.predict(["a dog"], [["a dog"]], api_name="/score")["scores"]["rouge-l"] == 1


def test_a_url_or_an_oversized_request_is_refused(server):
    file = {"path": f"{server.url}favicon.ico", "meta": {"_type": "gradio.FileData"}}
    reply = httpx.post(f"{server.url}gradio_api/call/ground", json={"data": [file, "a"]})
    assert (reply.status_code, "fetches no URL" in reply.text) == (400, True)
    assert httpx.post(f"{server.url}gradio_api/call/score", content=bytes(17 * 1024**2)).status_code == 413


def test_a_guests_upload_is_refused_by_its_stated_length(server):
    address = httpx.URL(server.url)
    with closing(HTTPConnection(address.host, address.port, timeout=10)) as connection:
        connection.request("POST", "/gradio_api/upload", headers={"Content-Length": str(1024**3)})
        reply = connection.getresponse()
        assert (reply.status, b"200 MB" in reply.read()) == (413, True)


def test_the_documented_example_runs(server, examples, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(examples["cat"], "photo.jpg")
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1].replace("7860", str(server.port)))
    assert "cat" in capsys.readouterr().out
