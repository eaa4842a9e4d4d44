import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import h5py
import numpy as np
import pytest
import zarr

import cortiflow
from cortiflow.data.arrays import open_array
from cortiflow.errors import InputError
from cortiflow.store import s3
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.engines.local import run_study
from services import KEY, SECRET, minio_server, new_bucket, s3_client, serving, upload
from studies import computed, invoke, run, save, scene_study, story_study
from studies import cortiflow as command


@pytest.fixture
def proxy(minio):
    """Passes requests on to S3, without the `dropped` headers, after any `faults`. `sent` has each answer's size."""

    class Proxy(BaseHTTPRequestHandler):
        faults, sent, dropped = [], [], []

        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault = self.faults.pop(0) if self.faults else None
            if isinstance(fault, tuple):
                return self.answer(fault[0], [("Content-Length", len(fault[1]))], fault[1])
            upstream = http.client.HTTPConnection(minio.removeprefix("http://"))
            kept = {name: value for name, value in self.headers.items() if name.lower() not in self.dropped}
            upstream.request(self.command, self.path, body, kept)
            answer = upstream.getresponse()
            content = answer.read()
            if fault == "lose the answer":
                return self.connection.shutdown(socket.SHUT_RDWR)
            self.sent.append(len(content))
            headers = [header for header in answer.getheaders() if header[0] != "Transfer-Encoding"]
            return self.answer(answer.status, headers, content[: len(content) // 2] if fault else content)

        def answer(self, status, headers, content):
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_PUT = do_HEAD = do_POST = forward

    with serving(Proxy) as Proxy.url:
        yield Proxy


def through(proxy, location):
    return locate(f"{location}?endpoint={proxy.url}")


def open_to_all(bucket, minio, actions):
    resources = [f"arn:aws:s3:::{bucket.bucket}{suffix}" for suffix in ("", "/*")]
    rule = {"Effect": "Allow", "Principal": "*", "Action": actions, "Resource": resources}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    s3_client(minio).put_bucket_policy(Bucket=bucket.bucket, Policy=policy)


def test_a_study_on_s3_gives_the_scores_of_one_on_disk(stories, bucket):
    local = run(stories, story_study())
    upload(stories / "data", bucket / "my data/é#1%20")
    (bucket / "studies/study.yaml").write(json.dumps(story_study(root="../my data/é#1%20")).encode())
    arguments = str(bucket / "studies/study.yaml"), str(bucket / "store"), str(bucket / "out")
    assert run_study(*arguments).scores == local.scores
    assert not computed(run_study(*arguments, workers=2))
    assert (bucket / "out").names() == sorted(path.name for path in (stories / "out").iterdir())
    opened = cortiflow.open_run(str(bucket / "store"), "stories")
    np.testing.assert_array_equal(*(r.weights("SIM01", "joint")["speech"] for r in (opened, local)))

    folder = bucket / "my data/é#1%20/derivatives/preprocessed_data"
    with h5py.File(stories / "data/derivatives/preprocessed_data/SIM01/harbour.hf5", "r+") as file:
        file["data"][0, 0] += 1
    upload(stories / "data/derivatives/preprocessed_data/SIM01", folder / "SIM01")
    assert computed(run_study(*arguments)) == {"responses": 1, "fit": 1, "stats": 1, "summarise": 1}


def test_dataset_and_store_on_different_endpoints_keep_their_secrets(scenes, bucket):
    keys = "other-access-key", "other-secret-key"
    with minio_server(scenes / "other", *keys) as endpoint:
        name = new_bucket(s3_client(endpoint, *keys))
        (scenes / "aws-config").write_text(
            f"[profile lab]\naws_access_key_id={keys[0]}\naws_secret_access_key={keys[1]}\n"
        )
        data = locate(f"s3://{name}?profile=lab&endpoint={endpoint}")
        upload(scenes / "data", data / "data")
        (data / "study.yaml").write(json.dumps(scene_study()).encode())
        done = command("run", data / "study.yaml", "--store", bucket, "--out", scenes / "out")
    assert done.returncode == 0, done.stderr
    stored = [
        (bucket / item["path"]).read() for item in s3.obstore.list(s3._client(bucket.bucket, bucket.access)).collect()
    ]
    written = [
        done.stdout.encode(),
        done.stderr.encode(),
        *stored,
        *(p.read_bytes() for p in (scenes / "out").rglob("*") if p.is_file()),
    ]
    assert any(b"profile=lab" in content for content in stored)
    assert not any(secret.encode() in content for content in written for secret in (KEY, SECRET, *keys))


def test_a_public_bucket_needs_no_credentials(bucket, minio, monkeypatch):
    (bucket / "a/file").write(b"open")
    anonymous = locate(f"{bucket}?anonymous=true")
    with pytest.raises(InputError, match="403"):
        anonymous.names()
    open_to_all(bucket, minio, ["s3:GetObject", "s3:ListBucket"])
    assert (anonymous.names(), (anonymous / "a/file").read()) == (["a"], b"open")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    s3._client.cache_clear()
    assert (bucket / "a/file").read() == b"open"


def test_listings_go_past_one_page(bucket):
    names = [f"{number:04}" for number in range(1010)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: (bucket / "many" / name).write(b""), names))
    (bucket / "many-more").write(b"")
    assert (bucket / "many").names() == names
    (bucket / "many").remove_folder()
    assert bucket.names() == ["many-more"]


@pytest.mark.parametrize("name", ["a.npy", "a.h5"])
def test_headers_and_rows_are_read_by_range(bucket, proxy, tmp_path, name):
    values = np.random.default_rng(0).normal(size=(1000, 2000))
    np.save(tmp_path / "a.npy", values)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["data"] = values
    (bucket / name).write((tmp_path / name).read_bytes())
    with open_array(through(proxy, bucket / name)) as file:
        np.testing.assert_array_equal(file.read(slice(500, 520)), values[500:520])
    assert sum(proxy.sent) < values.nbytes / 20


def test_throttling_and_dropped_connections_are_retried(bucket, proxy):
    content, slow_down = np.random.default_rng(0).bytes(1 << 20), (503, b"<Error><Code>SlowDown</Code></Error>")
    file = through(proxy, bucket / "file")
    for action in (
        lambda: file.write(content) or (bucket / "file").read(),
        file.read,
        lambda: bytes(file.read_range(0, len(content))),
    ):
        proxy.faults += [slow_down, "lose the answer", "cut the answer short"]
        assert action() == content
        assert not proxy.faults


def test_errors_never_repeat_what_s3_echoes(bucket, proxy):
    echo = f"<Error><Code>InvalidToken</Code><Token-0>{SECRET}</Token-0><AWSAccessKeyId>{KEY}</AWSAccessKeyId></Error>"
    proxy.faults += [(400, echo.encode())] * 10
    done = command("check", through(proxy, bucket / "data"), "--store", "nowhere")
    proxy.faults[:] = [(400, echo.encode())]
    with pytest.raises(InputError, match="400 InvalidToken") as error:
        through(proxy, bucket / "file").read()
    assert (done.returncode, "S3 refused" in done.stderr) == (2, True)
    assert not any(secret in done.stderr + str(error.value) for secret in (KEY, SECRET))


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        (f"s3://{KEY}:{SECRET}@bucket/a", "credential chain"),
        (f"s3://bucket/a?secret={SECRET}", "unknown option"),
        (f"s3://bucket/a?endpoint=http://{KEY}:{SECRET}@127.0.0.1", "without a user or password"),
        (f"https://{KEY}:{SECRET}@127.0.0.1/a", "not supported"),
    ],
)
def test_addresses_cannot_carry_secrets(uri, message):
    with pytest.raises(InputError, match=message) as error:
        locate(uri)
    assert SECRET not in str(error.value)


def test_a_missing_bucket_or_profile_is_named(bucket):
    with pytest.raises(InputError, match="s3://no-such-bucket"):
        locate("s3://no-such-bucket/a").names()
    with pytest.raises(InputError, match="nobody"):
        locate(f"{bucket}?profile=nobody").names()


def test_half_uploaded_subjects_wait_for_the_next_run(scenes, bucket):
    responses = scenes / "data/responses"
    zarr.create_array(responses / "sim02.zarr", data=np.load(responses / "sim02.npy"), chunks=(1200, 30))
    (responses / "sim02.npy").rename(responses / "sim03.npy")
    last_chunk = (responses / "sim02.zarr/c/0/2").read_bytes()
    (responses / "sim02.zarr/c/0/2").unlink()
    upload(scenes / "data", bucket / "data")
    study = save(scenes, scene_study(root=str(bucket / "data")))
    first = run_study(study, str(bucket / "store"), str(scenes / "out"))
    assert (first.subjects, len(first.record["notes"])) == (["sim01"], 2)
    (bucket / "data/responses/sim02.zarr/c/0/2").write(last_chunk)
    assert run_study(study, str(bucket / "store"), str(scenes / "out")).subjects == ["sim01", "sim02"]


def test_a_service_that_ignores_conditional_writes_can_be_read_but_not_run_on(scenes, bucket, minio, proxy):
    study = save(scenes, scene_study(subjects=["sim01"]))
    run(scenes, scene_study(subjects=["sim01"]))
    upload(scenes / "store", bucket / "old")
    open_to_all(bucket, minio, ["s3:*"])  # A signature would cover the header that the proxy drops.
    proxy.dropped.append("if-none-match")
    old, new = (f"{bucket / name}?anonymous=true&endpoint={proxy.url}" for name in ("old", "new"))
    before = (bucket / "old/artifacts").files_below()
    for store in (old, new):
        with pytest.raises(InputError, match="ignores conditional writes"):
            run_study(study, store, str(scenes / "out"))
    assert (bucket / "old/artifacts").files_below() == before
    assert not (bucket / "new/artifacts").names()
    assert "succeeded" in invoke("runs", "--store", old)[1]
    assert cortiflow.open_run(old, "scenes").subjects == ["sim01"]
    (bucket / "mine.yaml").write(b"mine")
    with pytest.raises(InputError, match="exists"):
        invoke("init", scenes / "data", "--out", f"{bucket / 'mine.yaml'}?anonymous=true&endpoint={proxy.url}")
    assert (bucket / "mine.yaml").read() == b"mine"


def test_a_service_that_rejects_conditional_writes_is_refused(bucket, proxy, monkeypatch):
    monkeypatch.setattr(s3, "_RETRIES", {"max_retries": 0})
    store = Store(through(proxy, bucket))
    proxy.faults.append((501, b"<Error><Code>NotImplemented</Code></Error>"))
    with pytest.raises(InputError, match="needs conditional writes"):
        store.initialise()
