"""The download path, against a stand-in for the hub on the loopback interface."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hushgate.encode.face.download import SFACE, YUNET

# The stand-in has no SFace, so this pins the file that it serves in its place.
WITH_STAND_IN_PIN = """
import sys
from hushgate.cli import main
from hushgate.encode.face.download import SFACE
object.__setattr__(SFACE, "sha256", sys.argv.pop(1))
main()
"""


@pytest.fixture
def hub(face_models):
    files = {
        f"/{model.repository}/resolve/{model.revision}/{model.file}": (
            face_models / name
        ).read_bytes()
        for model, name in ((YUNET, YUNET.file), (SFACE, "mobilefacenet.onnx"))
    }

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append((self.command, self.path, self.headers["Authorization"]))
            content = files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("X-Repo-Commit", self.path.split("/")[-2])
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(self.path, b""))

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.files = [], files
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def init(hub, site, embedder_sha256=SFACE.sha256):
    environment = {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_TOKEN": "never-sent",
        "HOME": os.getcwd(),
        "XDG_DATA_HOME": os.environ["XDG_DATA_HOME"],
    }
    command = [sys.executable, "-c", WITH_STAND_IN_PIN, embedder_sha256, "--site", site]
    return subprocess.run(
        [*command, "init", "--modality", "face"], env=environment, capture_output=True, text=True
    )


def test_init_downloads_pinned_revisions_once_and_says_so(hub):
    pin = hashlib.sha256(list(hub.files.values())[1]).hexdigest()
    first = init(hub, "one", pin)
    assert first.returncode == 0, first.stderr
    assert f"from huggingface.co/{SFACE.repository}" in first.stderr
    fetched = [path for verb, path, _ in hub.requests if verb == "GET" and "/resolve/" in path]
    assert fetched == list(hub.files)
    assert not any(token for _, _, token in hub.requests)
    hub.requests.clear()
    assert init(hub, "two", pin).returncode == 0
    assert hub.requests == []


def test_a_wrong_checksum_is_refused_and_deleted(hub, tmp_path):
    result = init(hub, "site")
    assert (result.returncode, "pinned sha256" in result.stderr) == (4, True)
    assert not list(tmp_path.rglob(SFACE.file))
    assert not (tmp_path / "site").exists()


def test_a_failed_download_names_the_offline_way(hub):
    hub.files.clear()
    result = init(hub, "site")
    assert (result.returncode, "--models DIR" in result.stderr) == (4, True)
