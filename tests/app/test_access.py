import re
import subprocess
import time
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from core.paths import data_folder
from tests.app.raters import join, press
from tests.app.servers import free_port
from tests.studies import rows

OWNERS = ("owner/", "owner/config", "owner/gradio_api/info", "owner/export?study=x&form=csv", "owner/theme.css")


def status(server, path, method="GET", **options):
    return httpx.request(
        method, server.url + path, follow_redirects=True, trust_env=False, timeout=60, **options
    ).status_code


@pytest.mark.parametrize("path", [*OWNERS, "?key=wrong", "rate/%2e%2e/owner/config", "rate//owner/config"])
def test_the_owners_pages_need_the_key_even_from_this_computer(study_server, path):
    assert status(study_server, path) in (403, 404)
    assert status(study_server, "owner/gradio_api/queue/join", "POST", json={"data": [], "fn_index": 0}) == 403


def test_the_printed_link_opens_them_but_not_to_another_site(study_server):
    with httpx.Client(base_url=study_server.url, follow_redirects=True, trust_env=False) as owner:
        assert str(owner.get(study_server.owner_url).url) == f"{study_server.url}owner/"
        assert owner.get("owner/config").status_code == 200
        assert owner.get("owner/config", headers={"Origin": "http://127.0.0.1:3000"}).status_code == 403
        for name in ("studies.db", "owner.key"):
            assert owner.get(f"owner/gradio_api/file={data_folder() / name}").status_code == 403
    assert (data_folder() / "owner.key").stat().st_mode & 0o077 == 0


def test_a_study_is_served_without_any_model(study_server):
    libraries = " ".join(region.path for region in psutil.Process(study_server.process.pid).memory_maps())
    assert "sqlite" in libraries
    assert not re.search("torch|onnxruntime", libraries)


def test_captioning_needs_no_key_here_but_does_through_a_tunnel(server):
    assert status(server, "config") == 200
    for headers in ({"Host": "studio.example.org"}, {"X-Forwarded-For": "203.0.113.9"}):
        assert {status(server, path, headers=headers) for path in ("", "config", "gradio_api/info")} == {403}


def test_a_guests_page_has_no_handler_for_ratings(server):
    def handlers(client, path):
        return {handler["api_name"] for handler in client.get(server.url + path).json()["dependencies"]}

    with httpx.Client(trust_env=False) as client:
        guests = handlers(client, "config")
        client.get(server.owner_url)
        assert {"rate", "show", "change", "run", "doors"} <= handlers(client, "owner/config") - guests


def test_a_raters_request_has_a_size_limit(study_server, new_study):
    assert status(study_server, f"{new_study()[1]}join", "POST", json={"name": "x" * 100_000}) == 413


def test_the_documented_proxy_serves_raters_and_the_owner_over_https(
    study_server, new_study, browse, program, tmp_path, home_database
):
    port = free_port()
    recipe = re.search(
        r"```nginx\n(.*?)```", (Path(__file__).parents[2] / "docs" / "hosting.md").read_text("utf-8"), re.S
    )[1]
    recipe = (
        recipe.replace("443", f"127.0.0.1:{port}")
        .replace("7860", str(study_server.port))
        .replace("/etc/ssl/studio", str(tmp_path))
    )
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {folders} {recipe} }}"
    )
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout privkey.pem -out fullchain.pem"
    subprocess.run([program("openssl"), *certify.split()], cwd=tmp_path, check=True, capture_output=True)
    site, (name, path) = f"https://127.0.0.1:{port}/", new_study()
    with subprocess.Popen(
        [program("nginx", "/usr/sbin/nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    ) as proxy:
        try:
            while proxy.poll() is None and not (tmp_path / "nginx.pid").exists():
                time.sleep(0.05)
            page = join(browse(site + path, ignore_https_errors=True), "ann")
            press(page, "4")
            assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
            assert {page.request.get(site + own).status for own in ("", "config", *OWNERS)} == {403}
            owner = browse(study_server.owner_url.replace(study_server.url, site), ignore_https_errors=True)
            expect(owner.locator(".link a")).to_have_text(site + path)
        finally:
            proxy.kill()
    assert [row["score"] for row in rows(home_database, name)] == [4]
