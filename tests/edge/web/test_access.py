import os
import socket
import stat

import pytest

from edge.web.access import Access, kept_token
from edge.web.parsing import MOST_UPLOAD
from edge.web.server import MOST_CONNECTIONS
from tests.edge.web.served import Served, shot
from tests.support import assert_refused, run


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("access") / "new.msgpack") as served:
        yield served


@pytest.fixture
def token_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "edge-vq" / "token"


def test_by_default_it_listens_on_loopback_and_asks_for_the_token_there_too(served):
    assert served.link == f"http://127.0.0.1:{served.port}/?token={kept_token()}"
    assert served.ask("GET", "/api/download", headers={"Authorization": ""}).status == 401
    assert served.get("state") == {"camera": "none"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "[::1"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://127.0.0.1:1", "Content-Type": "text/plain"},
        {"Origin": "http://other.example", "Content-Type": "application/json"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_site_can_neither_look_nor_change(served, headers):
    assert served.ask("GET", "/api/download", headers=headers).status == 403
    assert served.ask("POST", "/api/teach", shot(1), headers, label="nut").status == 403
    assert served.labels() == {}


def test_the_page_may_be_linked_to_but_runs_only_its_own_files(served):
    page = served.ask("GET", "/", headers={"Sec-Fetch-Site": "cross-site", "Host": "localhost:9000"})
    assert page.status == 200
    assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(page.headers["Content-Security-Policy"].split("; "))
    for path in "/../api.py", "/..%2Fapi.py", "/nothing.js":
        assert served.ask("GET", path).status == 404


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(served):
    reply = served.ask("POST", "/api/search", headers={"Content-Length": str(MOST_UPLOAD + 1)})
    assert reply.status == 413 and "20 MB" in reply.json["error"]
    assert served.ask("POST", "/api/remove", iter([b" " * 600_000] * 2)).status == 413  # in chunks, with no length


def test_silent_and_garbled_clients_lock_nobody_out(served):
    clients = [socket.create_connection(("127.0.0.1", served.port), 30) for _ in range(MOST_CONNECTIONS + 10)]
    clients[-1].sendall(b"\xff\xd8 not HTTP\r\n\r\n")
    assert served.labels() == {}
    assert clients[0].recv(1) == b""
    for client in clients:
        client.close()


def test_the_token_is_private_and_kept(token_file):
    access = Access("0.0.0.0")
    assert access.link(8080).endswith(f".local:8080/?token={token_file.read_text()}")
    assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
    assert Access("::").token == Access("::1").token == access.token
    token_file.chmod(0o644)
    assert kept_token() != access.token and stat.S_IMODE(token_file.stat().st_mode) == 0o600


def test_with_a_token_nothing_is_answered_without_it(token_file, tmp_path):
    with Served(tmp_path / "new.msgpack", "--allow-host", "Belt.example") as served:
        token, served.headers = token_file.read_text(), {}
        assert served.link.endswith(f"/?token={token}")
        for path in "/", "/app.js", "/api/state", "/api/download":
            assert [served.ask("GET", path, **query).status for query in ({}, {"token": ""}, {"token": "é"})] == [
                401
            ] * 3
        cookie = served.ask("GET", "/", token=token).headers["Set-Cookie"]
        assert "HttpOnly" in cookie
        for headers in {"Cookie": cookie.split(";")[0]}, {"Authorization": f"Bearer {token}", "Host": "belt.example"}:
            assert served.ask("GET", "/api/state", headers=headers).status == 200
        assert served.ask("GET", "/api/state", headers={"Host": "other.example"}, token=token).status == 403


def test_a_proxy_may_send_any_host_but_another_origin_gets_no_leave_to_send(tmp_path):
    with Served(tmp_path / "new.msgpack", "--allow-host", "cams.lan:8123") as served:
        page = {"Origin": "http://cams.lan:8123", "Content-Type": "application/json"}
        for host in "cams.lan:8123", "cams.lan", f"127.0.0.1:{served.port}":
            assert served.ask("POST", "/api/settings", {"min_confidence": 0.6}, page | {"Host": host}).status == 200
        preflight = served.ask("OPTIONS", "/api/settings", headers={"Origin": "http://cams.lan:9000"})
        assert preflight.status == 403 and "Access-Control-Allow-Origin" not in preflight.headers


def test_a_port_in_use_or_a_missing_camera_is_one_line_and_starts_no_gallery(served, tmp_path):
    path = tmp_path / "new.msgpack"
    assert_refused(run("edge-query", "serve", path, "--port", served.port), "in use", "--port")
    assert_refused(run("edge-query", "serve", path, "--port", 0, "--source", tmp_path / "no.mp4"), "no.mp4")
    assert_refused(run("edge-query", "serve", path, "--hook", "true"), "--hook needs a --source", status=2)
    assert os.listdir(tmp_path) == []
