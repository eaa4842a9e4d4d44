"""Servers that tests start on loopback, as fixtures."""

import socket
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

import pytest

from cortiflow.store.locate import locate
from prerequisites import program

KEY, SECRET = "dummy-access-key", "dummy-secret-key"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


@contextmanager
def running(command, port, environment=None):
    """Yields the server's URL once it listens."""

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program(command[0]), *command[1:]], env=environment, **quiet) as process:
        try:
            wait_for(listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@contextmanager
def serving(handler):
    handler.log_message = lambda *_: None
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def minio_server(folder, key=KEY, secret=SECRET):
    port = free_port()
    command = ["minio", "server", folder / "data", "--address", f"127.0.0.1:{port}", "--certs-dir", folder / "certs"]
    settings = {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": secret, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    return running(command, port, {**settings, "HOME": str(folder), "PATH": "/usr/bin:/bin"})


def s3_client(endpoint, key=KEY, secret=SECRET):
    import boto3

    return boto3.client("s3", endpoint_url=endpoint, aws_access_key_id=key, aws_secret_access_key=secret)


def new_bucket(client):
    name = f"test-{uuid.uuid4().hex[:8]}"
    client.create_bucket(Bucket=name)
    return name


def upload(folder, target):
    for path in folder.rglob("*"):
        if path.is_file():
            (target / path.relative_to(folder).as_posix()).write(path.read_bytes())


def aws_environment(endpoint, folder):
    return {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_CONFIG_FILE": str(folder / "aws-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "aws-credentials"),
    }


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with minio_server(tmp_path_factory.mktemp("minio")) as endpoint:
        yield endpoint


@pytest.fixture
def bucket(minio, monkeypatch, tmp_path):
    """An empty bucket, with the environment set up to reach it."""
    from cortiflow.store import s3

    for name, value in aws_environment(minio, tmp_path).items():
        monkeypatch.setenv(name, value)
    s3._client.cache_clear()
    return locate(f"s3://{new_bucket(s3_client(minio))}")
