"""The download path, against a stand-in server on the loopback interface."""

import re
import shutil
import socket
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hushgate import Site, SiteError
from hushgate.encode.face import download
from hushgate.encode.face.download import (
    HUB,
    LIVENESS_MODELS,
    RECOGNITION_MODELS,
    SFACE,
    YUNET,
    download_face_models,
    download_folder,
)
from tests.support import shared

MODELS = (*RECOGNITION_MODELS, *LIVENESS_MODELS)
INIT = ("init", "--modality", "face")


def copy_of(model):
    return shared("models/minivision" if model in LIVENESS_MODELS else "models/sface") / model.file


@pytest.fixture
def server(monkeypatch):
    """Serves `files` by name. A function in place of a file writes the answer itself."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.headers["Authorization"]))
            content = server.files.get(self.path.rpartition("/")[2])
            if self.path.startswith("/moved/"):
                self.send_response(302)
                self.send_header("Location", self.path.removeprefix("/moved"))
                self.end_headers()
                return
            self.send_response(200 if content else 404)
            self.end_headers()
            try:
                content(self.wfile) if callable(content) else self.wfile.write(content or b"")
            except ConnectionError:
                server.hung_up.set()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.hung_up = [], threading.Event()
        server.files = {model.file: copy_of(model).read_bytes() for model in MODELS}
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HUSHGATE_MIRROR", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.outside
def test_init_downloads_four_files_once_and_says_so(server, run):
    first = run(*INIT)
    assert first.exit_code == 0, first.stderr
    assert all(f"Downloading {model.file}" in first.stderr for model in MODELS)
    assert "uncalibrated" not in first.stdout and "no liveness" not in first.stdout
    assert [path for path, _ in server.requests] == [f"/{model.file}" for model in MODELS]
    assert run(*INIT, site="two").exit_code == 0 and len(server.requests) == len(MODELS)
    with Site("two") as site:
        assert site.settings.liveness.sha256 == {one.file: one.sha256 for one in LIVENESS_MODELS}
        assert site.device.config.liveness() is not None


@pytest.mark.outside
def test_init_again_mends_damaged_downloads(server, run):
    run(*INIT)
    for model in (SFACE, LIVENESS_MODELS[0]):
        (download_folder() / model.file).write_bytes(b"damaged")
    assert run("models").exit_code == 4
    assert (run(*INIT).exit_code, run("models").exit_code) == (0, 0)


@pytest.mark.outside
def test_a_mirror_of_the_hub_is_used_and_gets_no_token(server, monkeypatch):
    monkeypatch.delenv("HUSHGATE_MIRROR")
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_TOKEN", "never-sent")
    download_face_models(print, [YUNET])
    assert server.requests == [(f"{YUNET.folder_urls[0].removeprefix(HUB)}/{YUNET.file}", None)]


@pytest.mark.outside
def test_a_failure_lists_every_missing_file_and_placing_them_is_enough(server, run, tmp_path):
    del server.files[SFACE.file]
    failed = run(*INIT)
    assert failed.exit_code == 4 and not (tmp_path / "site").exists()
    assert str(download_folder()) in failed.stderr and "--models DIR" in failed.stderr
    assert YUNET.sha256 not in failed.stderr and len(server.requests) == 2
    for model in MODELS[1:]:
        address = f"{model.folder_urls[0]}/{model.file}"
        assert f"  {address}\n    sha256 {model.sha256}\n" in failed.stderr
        shutil.copy(copy_of(model), download_folder())
    assert run(*INIT).exit_code == 0 and len(server.requests) == 2


@pytest.mark.outside
def test_a_wrong_checksum_is_refused_and_nothing_is_kept(server):
    server.files[YUNET.file] = bytes(YUNET.size)
    with pytest.raises(SiteError, match="pinned sha256"):
        download_face_models(print)
    assert not list(download_folder().iterdir())


@pytest.mark.outside
def test_an_endless_answer_is_cut_off(server):
    def endless(stream):
        while True:
            stream.write(bytes(2**16))

    server.files[YUNET.file] = endless
    with pytest.raises(SiteError, match="pinned sha256"):
        download_face_models(print)
    assert server.hung_up.wait(10)


@pytest.mark.outside
def test_a_trickle_is_given_up_without_a_retry(server, monkeypatch):
    def trickle(stream):
        for _ in range(20):
            stream.write(b"x")
            time.sleep(0.1)

    monkeypatch.setattr(download, "STALL_SECONDS", 0.5)
    server.files[YUNET.file] = trickle
    with pytest.raises(SiteError, match="did not answer in time"):
        download_face_models(print)
    assert len(server.requests) <= 1


@pytest.mark.outside
def test_a_silent_server_is_given_up(server, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 0.2)
    server.files[YUNET.file] = lambda stream: time.sleep(1)
    with pytest.raises(SiteError, match="did not answer in time"):
        download_face_models(print)


def test_every_model_comes_first_from_a_fixed_revision():
    assert all(re.search("/[0-9a-f]{40}(/|$)", model.folder_urls[0]) for model in MODELS)


@pytest.mark.outside
@pytest.mark.parametrize("first", [b"", b"another upload"])
def test_the_second_address_is_used_only_after_the_first_and_is_checked(server, monkeypatch, first):
    monkeypatch.delenv("HUSHGATE_MIRROR")
    model = replace(YUNET, folder_urls=(f"{server.url}/pinned", f"{server.url}/main"))
    right = server.files[YUNET.file]
    answers = iter([first, b"changed", first, right, right])
    server.files[YUNET.file] = lambda stream: stream.write(next(answers))
    with pytest.raises(SiteError, match="pinned sha256"):
        download_face_models(print, [model])
    for _ in range(2):
        file = download_face_models(print, [model]) / YUNET.file
        assert file.read_bytes() == right
        file.unlink()
    asked = [path.split("/")[1] for path, _ in server.requests]
    assert asked == ["pinned", "main", "pinned", "main", "pinned"]


@pytest.mark.outside
def test_a_slow_name_server_is_waited_for_and_asked_again(server, monkeypatch):
    look_up, failures = socket.getaddrinfo, [socket.EAI_AGAIN] * (download.LOOKUPS + 1)

    def slowly(*arguments):
        if failures:
            raise socket.gaierror(failures.pop(), "Temporary failure in name resolution")
        time.sleep(1.2)
        return look_up(*arguments)

    monkeypatch.setattr(download, "STALL_SECONDS", 1.0)
    monkeypatch.setattr(socket, "getaddrinfo", slowly)
    with pytest.raises(SiteError, match="name resolution"):
        download_face_models(print, [YUNET])
    assert (download_face_models(print, [YUNET]) / YUNET.file).stat().st_size == YUNET.size


@pytest.mark.outside
def test_a_redirect_is_followed(server, monkeypatch):
    monkeypatch.setenv("HUSHGATE_MIRROR", f"{server.url}/moved")
    download_face_models(print, [YUNET])
    assert [path for path, _ in server.requests] == [f"/moved/{YUNET.file}", f"/{YUNET.file}"]


@pytest.mark.outside
def test_a_proxy_is_obeyed(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", server.url)
    download_face_models(print, [YUNET])
    # Only a proxy is sent the whole address.
    assert server.requests == [(f"{server.url}/{YUNET.file}", None)]


@pytest.mark.outside
@pytest.mark.parametrize("port", ["", "not-a-port"])
def test_a_password_in_the_address_is_never_shown(server, run, monkeypatch, port):
    server.files = {}
    monkeypatch.setenv("HUSHGATE_MIRROR", server.url.replace("//", "//me:hunter2@") + port)
    failed = run(*INIT)
    assert "Could not download" in failed.stderr and "hunter2" not in failed.stderr


def test_named_folders_are_not_downloaded(server, run, face_models):
    result = run(*INIT, "--models", face_models)
    assert "no liveness models, so faces will open no door" in result.stdout
    assert server.requests == []
    assert run(*INIT, "--liveness", shared("models/liveness"), site="two").exit_code == 0
    assert [path for path, _ in server.requests] == [f"/{one.file}" for one in RECOGNITION_MODELS]


def test_a_site_without_liveness_gets_it_from_init_but_does_not_need_to(server, run, face_site):
    files, server.files = server.files, {}
    offline = run(*INIT)
    assert offline.exit_code == 0 and "no liveness models" in offline.stdout
    assert all(model.sha256 in offline.stderr for model in LIVENESS_MODELS)
    server.files, encoders = files, face_site.settings.encoders
    assert run(*INIT).exit_code == 0
    assert face_site.device.config.liveness() is not None
    assert face_site.settings.encoders == encoders
