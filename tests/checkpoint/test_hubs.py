"""Models by name, through the real clients of Hugging Face and ModelScope, from a loopback hub."""

import hashlib
import http.server
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from ms_cast_v3.checkpoint import CheckpointError, convert, inspect
from tests.checkpoint.files import SHARDS, floats, save, save_json, snapshot

COMMIT = "a" * 40
#: The prefix of a name, the client's package, and the variable that names a mirror.
HUBS = {
    "Hugging Face": ("", "huggingface_hub", "HF_ENDPOINT"),
    "ModelScope": ("modelscope:", "modelscope_hub", "MODELSCOPE_ENDPOINT"),
}
SETTINGS = {
    **dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_XET", "HF_HUB_ETAG_TIMEOUT"), "1"),
    "MODELSCOPE_REPO_TREE_PAGE_TIMEOUT_SECONDS": "2",
    "MODELSCOPE_DOWNLOAD_INTRA_CLOUD": "false",
}
#: The command, with no way to another host, and with no pause between a client's retries.
COMMAND = """
import sys, time
def refuse_other_hosts(event, details):
    if event == "socket.getaddrinfo" and details[0] != "127.0.0.1":
        raise SystemExit(f"the client asked for {details[0]}")
sys.addaudithook(refuse_other_hosts)
time.sleep = lambda seconds, sleep=time.sleep: sleep(min(seconds, 0.01))
from ms_cast_v3.cli import main
sys.exit(main())
"""


class Handler(http.server.BaseHTTPRequestHandler):
    """Speaks both hubs' protocols, for the model someone/model."""

    def do_GET(self):
        hub, address = self.server, urlsplit(self.path)
        path, query = unquote(address.path), parse_qs(address.query)
        file = query.get("FilePath", [path.partition(f"/resolve/{COMMIT}/")[2]])[0]
        status, body = 200, hub.files.get(file) or json.dumps(self.catalogue(path)).encode()
        if hub.failures or file in hub.withheld or "someone/model" not in path:
            status = hub.failures.pop() if hub.failures else 403 if file in hub.withheld else 404
            body = b"{}"
        elif file and self.command == "GET":
            hub.fetched.add(file)
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def catalogue(self, path):
        if not path.endswith("/repo/files"):
            return {"sha": COMMIT, "siblings": [{"rfilename": name} for name in self.server.files]}
        files = [
            {"Path": name, "Size": len(content), "Sha256": hashlib.sha256(content).hexdigest()}
            for name, content in self.server.files.items()
        ]
        return {"Code": 200, "Success": True, "Data": {"Files": files}}

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Hub(http.server.ThreadingHTTPServer):
    def __init__(self, kind, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.prefix, _, self.variable = HUBS[kind]
        self.home, self.port = home, self.server_port
        self.files, self.fetched, self.withheld, self.failures = {}, set(), set(), []

    def publish(self, folder):
        self.files = {name: each for name, each in snapshot(folder).items() if each is not True}

    def run(self, command, name="someone/model", *words):
        variables = {"PATH": os.defpath, "HOME": str(self.home), **SETTINGS}
        variables[self.variable] = f"http://127.0.0.1:{self.port}"
        arguments = [sys.executable, "-c", COMMAND, command, self.prefix + name, *words]
        done = subprocess.run(arguments, env=variables, cwd=self.home, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()


@pytest.fixture(params=HUBS)
def hub(request, model, tmp_path):
    if sys.version_info < (3, 10) and request.param == "ModelScope":
        pytest.skip("ModelScope's client needs Python 3.10")
    with Hub(request.param, tmp_path) as server:
        server.publish(model)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_name_fetches_what_is_needed_though_the_hub_is_busy(model, hub, out, tmp_path):
    save(model / "2_Dense" / "model.safetensors", {"w": floats([1])})
    save_json(model / "2_Dense" / "config.json", {})
    convert(model, tmp_path / "expected")
    for name in ("pytorch_model.bin", "consolidated.safetensors", "onnx/config.json", "a.png"):
        save(model / name, {})
    hub.publish(model)

    assert hub.run("inspect")[0] == 0
    assert "tokenizer.json" not in hub.fetched
    hub.failures.append(429)
    status, said = hub.run("convert", "someone/model", out)

    assert status == 0, said
    assert snapshot(out) == snapshot(tmp_path / "expected")
    assert hub.fetched == {name for name, each in snapshot(out).items() if each is not True}


def test_without_the_hub_only_a_complete_cache_serves(hub, out):
    assert hub.run("inspect")[0] == 0
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub.port = closed.getsockname()[1]
        status, said = hub.run("inspect")
        assert (status, "the copy in its cache was used" in said) == (0, True), said
        status, said = hub.run("convert", "someone/model", out)
    assert (status, out.exists()) == (1, False)
    assert f"set {hub.variable} to a mirror. The cache lacks tokenizer.json" in said


def test_a_silent_hub_is_a_fault_of_the_network(hub):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub.port = silent.getsockname()[1]
        status, said = hub.run("inspect")
    assert (status, hub.variable in said, "no such model" in said) == (1, True, False), said


def test_a_wrong_name_or_a_file_that_is_withheld_gives_no_result(hub, out):
    status, said = hub.run("inspect", "someone/else")
    assert (status, "gave no such model" in said) == (1, True), said
    hub.withheld.add(SHARDS[1])
    assert (hub.run("convert", "someone/model", out)[0], out.exists()) == (1, False)


@pytest.mark.usefixtures("model")
def test_a_mistyped_path_or_a_missing_client_is_explained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for prefix, package, _ in HUBS.values():
        monkeypatch.setitem(sys.modules, package, None)
        with pytest.raises(CheckpointError, match=f"pip install {package}"):
            inspect(f"{prefix}someone/model")
    for mistyped in ("model/sub", "someone/w.safetensors", Path("someone/model")):
        with pytest.raises(CheckpointError, match="Check the path"):
            inspect(mistyped)


def test_modelscope_s_partial_downloads_are_left_out(model, out, tmp_path):
    convert(model, tmp_path / "expected")
    for name in (f"._____temp/{SHARDS[0]}", f"{SHARDS[1]}.incomplete", ".msc", ".mv"):
        save(model / name, {})
    convert(model, out)
    assert snapshot(out) == snapshot(tmp_path / "expected")
