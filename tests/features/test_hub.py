"""Finding and loading models against a stand-in for the Hugging Face Hub, on this machine."""

import hashlib
import json
import threading
import time
from collections import Counter
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file

from cortiflow.errors import InputError
from cortiflow.features.loading import Checkpoint
from cortiflow.features.pretrained import find_model

MAIN, CONVERTED, OTHER = "a" * 40, "b" * 40, "c" * 40
ALWAYS = 10**6


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        *_, revision, name = self.path.split("?")[0].split("/")
        commit = MAIN if revision == "main" else revision
        content = self.server.commits.get(commit, {}).get(name)
        headers = {"X-Repo-Commit": commit, "X-Error-Code": "EntryNotFound"}
        status = 404
        if self.server.faults[name] > 0:
            self.server.faults[name] -= 1
            if self.server.hangs_up:
                return
            status, headers, content = 503, {}, None
        elif "/lab/model/" not in self.path:
            status, headers, content = 404, {"X-Error-Code": "RepoNotFound"}, None
        elif content is not None:
            status, headers = 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(content).hexdigest()}
        elif "/api/" in self.path and name == "discussions":
            status, headers, content = 200, {}, json.dumps({"discussions": [], "count": 0, "start": 0}).encode()
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(content or b"")}).items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content or b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(networks, tmp_path, monkeypatch):
    """It serves `commits`, and fails as many requests for a file as `faults` says."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.commits = {MAIN: {path.name: path.read_bytes() for path in networks["bert"].iterdir()}}
    server.faults, server.hangs_up = Counter(), False
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", endpoint)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    yield server
    server.shutdown()
    server.server_close()


def loaded():
    checkpoint = Checkpoint.of(find_model("lab/model").pinned, {}, ExitStack())
    return checkpoint.model(torch.float32), checkpoint.tokenizer()


def pickled(hub):
    """Returns the files with safetensors."""
    files = dict(hub.commits[MAIN])
    hub.commits[MAIN]["pytorch_model.bin"] = hub.commits[MAIN].pop("model.safetensors")
    return files


@pytest.mark.parametrize("hangs_up", [False, True])
def test_passing_faults_are_retried(hub, networks, hangs_up):
    hub.faults.update(dict.fromkeys(hub.commits[MAIN], 3))
    hub.hangs_up = hangs_up
    weights = load_file(networks["bert"] / "model.safetensors")["embeddings.word_embeddings.weight"]
    assert torch.equal(loaded()[0].get_input_embeddings().weight, weights)
    assert hub.faults.total() == 0


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer_config.json"])
@pytest.mark.parametrize(("hangs_up", "message"), [(False, "answered 503"), (True, "gave no answer")])
def test_a_lasting_fault_is_no_input_error(hub, name, hangs_up, message):
    hub.faults[name], hub.hangs_up = ALWAYS, hangs_up
    with pytest.raises(ConnectionError, match=f"Hub {message}.*'lab/model'"):
        loaded()


def test_a_fault_that_begins_after_planning(hub):
    checkpoint = Checkpoint.of(find_model("lab/model").pinned, {}, ExitStack())
    hub.faults["model.safetensors"] = ALWAYS
    with pytest.raises(ConnectionError, match="answered 503"):
        checkpoint.model(torch.float32)


def test_a_misspelt_model_is_an_input_error(hub):
    with pytest.raises(InputError, match="'lab/modle' cannot be found"):
        find_model("lab/modle")


def test_a_cached_model_needs_no_hub(hub, monkeypatch):
    loaded()
    hub.faults.update(dict.fromkeys(hub.commits[MAIN], ALWAYS))
    assert len(loaded()[1]) > 100
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert len(loaded()[1]) > 100
    with pytest.raises(InputError, match="HF_HUB_OFFLINE is set, and the cache lacks files of 'lab/other'"):
        find_model("lab/other")


def test_a_cached_model_without_safetensors_says_so_offline(hub, monkeypatch):
    pickled(hub)
    huggingface_hub.hf_hub_download("lab/model", "pytorch_model.bin")
    with pytest.raises(InputError, match="'lab/model' has no safetensors weights"):
        find_model("lab/model")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"HF_HUB_OFFLINE is set.* cached copy has no safetensors weights"):
        find_model("lab/model")


def test_a_pickled_checkpoint_is_pinned_to_its_conversion(hub, monkeypatch):
    hub.commits[CONVERTED] = pickled(hub)
    hub.commits[OTHER] = hub.commits[MAIN]
    history = {"refs/pr/1": ["stale", "older"], "refs/pr/2": [CONVERTED, MAIN]}
    requests = [SimpleNamespace(git_reference=reference) for reference in history]
    commits = {reference: [SimpleNamespace(commit_id=own) for own in ids] for reference, ids in history.items()}
    monkeypatch.setattr("huggingface_hub.get_repo_discussions", lambda *_, **__: requests)
    monkeypatch.setattr("huggingface_hub.list_repo_commits", lambda _, revision: commits[revision])
    assert find_model("lab/model").pinned == f"lab/model@{CONVERTED}"
    with pytest.raises(InputError, match="has no safetensors weights"):
        find_model(f"lab/model@{OTHER}")
    loaded()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=f"name it: lab/model@{CONVERTED}"):
        find_model("lab/model")
    assert find_model(f"lab/model@{CONVERTED}").pinned == f"lab/model@{CONVERTED}"
