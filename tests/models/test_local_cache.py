"""How the embedded model is fetched, converted and kept."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytest.importorskip("ctranslate2", reason="needs the `local` extra")

from harness.errors import UserError
from harness.models.local.engine import LocalModel
from tests.support.tiny_llama import TinyLlama

LOAD = "import sys; from harness.models.local.engine import LocalModel; LocalModel(sys.argv[1])"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "harness" / "models"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A loopback hub that holds the folder `hub.folder` as the model tiny/llama."""
    folder, requests, commit = tmp_path / "hosted", [], "a" * 40

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            files = sorted(folder.iterdir())
            if "/tree/" in self.path:
                listing = [
                    {"type": "file", "path": x.name, "size": x.stat().st_size, "oid": commit}
                    for x in files
                ]
                data = json.dumps(listing).encode()
            elif self.path.startswith("/api/"):
                siblings = [{"rfilename": file.name} for file in files]
                data = json.dumps(
                    {"id": "tiny/llama", "sha": commit, "siblings": siblings}
                ).encode()
            else:
                data = (folder / self.path.rpartition("/")[2]).read_bytes()
            self.send_response(200 if "tiny/llama" in self.path else 404)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha1(data).hexdigest())
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")  # as it is behind some mirrors
        server.folder, server.requests = folder, requests
        yield server
        server.shutdown()


def start(name, script=LOAD):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", script, str(name)], text=True, **pipes)


def test_two_processes_download_and_convert_once_and_a_third_needs_no_network(hub):
    TinyLlama(hub.folder)
    processes = [start("tiny/llama"), start("tiny/llama")]
    outputs, errors = zip(*(process.communicate() for process in processes), strict=True)
    assert [process.returncode for process in processes] == [0, 0], errors
    assert outputs == ("", "")
    assert "".join(errors).count("Converting") == 1
    assert "100%" in "".join(errors)
    hub.requests.clear()
    assert start("tiny/llama").communicate() == ("", "")
    assert hub.requests == []


def test_another_family_is_refused_before_its_weights_are_fetched(hub):
    TinyLlama(hub.folder, model_type="gpt2")
    assert "only Llama-family" in start("tiny/llama").communicate()[1]
    assert not any("safetensors" in path for path in hub.requests)


def test_an_unknown_name_says_what_to_check(hub):
    TinyLlama(hub.folder)
    assert "UserError: local/tiny/typo is not a folder" in start("tiny/typo").communicate()[1]


def test_a_killed_conversion_is_done_again(tmp_path, cache):
    folder = TinyLlama(tmp_path / "llama").folder
    killed = start(
        folder, f"import os, shutil; shutil.copyfile = lambda *_: os.kill(os.getpid(), 9); {LOAD}"
    )
    killed.communicate()
    assert killed.returncode == -9 and list(cache.glob("*.partial"))
    LocalModel(str(folder)).close()
    assert not list(cache.glob("*.partial"))


def test_a_folder_whose_weights_changed_is_converted_again(tmp_path, capsys):
    for seed in (1, 2):
        folder = TinyLlama(tmp_path / "llama", seed).folder
        os.utime(folder / "model-0.safetensors", (seed, seed))
        LocalModel(str(folder)).close()
        LocalModel(str(folder)).close()
    assert capsys.readouterr().err.count("Converting") == 2


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "qwen2"}, "is a `qwen2` model"),
        ({"quantization_config": {"bits": 4}}, "quantized weights"),
        ({"attention_bias": True}, "bias terms"),
        ({"rope_scaling": {"type": "yarn"}}, "RoPE scaling"),
        ({"num_hidden_layers": 3}, "lack 'model.layers.2"),
        ({"template": None}, "no chat template"),
        ({"template": "{% if %}"}, "template cannot be read"),
    ],
)
def test_a_model_that_would_run_wrongly_is_refused(tmp_path, config, cause):
    with pytest.raises(UserError, match=cause):
        LocalModel(str(TinyLlama(tmp_path / "llama", **config).folder))


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model-0.safetensors"])
@pytest.mark.parametrize("content", ["broken", "[1]", None])
def test_a_damaged_or_missing_file_is_the_users_to_mend(tmp_path, file, content):
    path = TinyLlama(tmp_path / "llama").folder / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(UserError, match="local/"):
        LocalModel(str(path.parent))


def test_a_damaged_copy_says_what_to_delete(tmp_path, cache):
    name = str(TinyLlama(tmp_path / "llama").folder)
    LocalModel(name).close()
    next(cache.rglob("model.bin")).write_bytes(b"")
    with pytest.raises(UserError, match=f"Delete {cache}"):
        LocalModel(name)


def test_a_missing_extra_prints_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(UserError, match=r"pip install .*\[local\]"):
        LocalModel("tiny/llama")
