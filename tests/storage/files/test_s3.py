import itertools
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from botocore.client import BaseClient
from botocore.exceptions import EndpointConnectionError
from flask import Flask, Response, request, send_file

import wobrec
from storage.bundle.handling import faults_of
from storage.bundle.reading import BundleFiles
from storage.files.atomic_export import delivered
from storage.files.s3 import S3Store
from tests.storage.bundle.test_bundles import FORMAT_1, rewrite

BUNDLE = FORMAT_1 / "bundle.zip"


def test_listings_page_and_large_files_go_in_parts(s3):
    store, large = S3Store(s3), random.Random(0).randbytes(17 * 2**20)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: store.put(f"many/{number}", b"."), range(1010)))
    store.put("many-more", large)
    assert len(list(store.listing("many"))) == 1010
    assert store.get("many-more") == large


def test_a_passing_fault_is_retried(s3, serve, monkeypatch):
    app, answers = Flask(__name__), [("<Error><Code>SlowDown</Code></Error>", 503), ("tea", 200)]
    app.get("/<path:key>")(lambda key: answers.pop(0))
    monkeypatch.setenv("AWS_ENDPOINT_URL", serve(app).url)
    assert S3Store(s3).get("key") == b"tea"


@pytest.mark.parametrize("name", ["flights.wob", "flights.zip"])
def test_a_bundle_on_s3_is_fetched_as_it_is_used_into_a_shared_cache(s3, demo, cli, name):
    export = ("export", f"{s3}/{name}", "--workspace", demo["workspace"])
    cli(*export)
    assert "--overwrite" in cli(*export, status=1)["error"]
    cli(*export, "--overwrite")
    bundle, cache = wobrec.load(f"{s3}/{name}"), Path(os.environ["WOBREC_CACHE"], "files")
    assert [path.name for path in cache.iterdir()] == [bundle.files.manifest.files["tasks.jsonl"]]
    with ThreadPoolExecutor(2) as threads:
        runs = threads.map(lambda _: cli("eval", f"{s3}/{name}", "--agent", "oracle", "--jobs", 1), range(2))
        assert [each["success_rate"] for each in runs] == [1, 1]
    assert not (cache / bundle.files.manifest.files["demonstrations/flights/observations.gz"]).exists()


def test_an_upload_that_fails_leaves_nothing(s3, monkeypatch):
    upload = S3Store.upload
    monkeypatch.setattr(
        S3Store, "upload", lambda store, key, path: upload(store, key, path.with_name("a" if key == "a" else "absent"))
    )
    with pytest.raises(FileNotFoundError), delivered(s3) as made:
        made.mkdir()
        for name in ("a", "b", "manifest.json"):
            (made / name).write_text(name)
    assert not list(S3Store(s3).listing(""))


def export(url, changed=False):
    """The bundle of format 1 or, `changed`, one with other rules and tasks and a file more."""
    with delivered(url, overwrite=True) as made:
        shutil.unpack_archive(BUNDLE, made)
        if changed:
            rewrite(made, "sites/library/rules.txt", b"static GET /x\n")
            rewrite(made, "tasks.jsonl", (made / "tasks.jsonl").read_bytes().splitlines()[0])
            rewrite(made, "sites/library/more.txt", b"more")


@pytest.mark.parametrize("for_good", [False, True])
@pytest.mark.parametrize("writes", [0, 5, 20, 35, 41, 45])
def test_an_overwrite_that_fails_at_any_point_leaves_one_whole_bundle(s3, monkeypatch, writes, for_good):
    export(s3)
    store, counter, call = S3Store(s3), itertools.count(), BaseClient._make_api_call
    before = {key: store.get(key) for key, _ in store.listing("")}

    def failing(client, operation, arguments):
        if operation in ("PutObject", "CopyObject", "DeleteObject"):
            number = next(counter)
            if number == writes or (for_good and number > writes):
                raise EndpointConnectionError(endpoint_url="the server")
        return call(client, operation, arguments)

    with monkeypatch.context() as patch:
        patch.setattr(BaseClient, "_make_api_call", failing)
        try:
            export(s3, changed=True)
            failed = False
        except wobrec.WobrecError:
            failed = True
    left = BundleFiles(s3)
    assert (faults_of(left), len(left.tasks())) == ([], 2 if failed else 1)
    if failed and not for_good:
        assert {key: store.get(key) for key, _ in store.listing("")} == before
    export(s3)
    assert {key: store.get(key) for key, _ in store.listing("")} == before


def test_a_damaged_copy_in_the_cache_is_fetched_again(s3):
    export(s3)
    checksum = wobrec.load(s3).files.manifest.files["tasks.jsonl"]
    Path(os.environ["WOBREC_CACHE"], "files", checksum).write_bytes(b"damaged")
    with pytest.raises(wobrec.WobrecError, match="damaged"):
        wobrec.load(s3)
    assert len(wobrec.load(s3).tasks) == 2


@pytest.fixture
def point_at(serve, monkeypatch, tmp_path):
    """Makes an app the S3 server of a user with no credentials."""

    def start(app):
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_ENDPOINT_URL", serve(app).url)
        for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"):
            monkeypatch.setenv(name, str(tmp_path / "absent"))

    return start


def sign_in(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")


@pytest.mark.parametrize("signed", [False, True])
def test_a_bundle_loads_with_only_the_right_to_get_objects(point_at, tmp_path, monkeypatch, signed):
    shutil.unpack_archive(BUNDLE, tmp_path / "a.wob")
    shutil.copy(BUNDLE, tmp_path / "a.zip")
    app = Flask(__name__)

    @app.get("/bucket/<path:key>")
    def get(key):
        if (tmp_path / key).is_file() and ("Authorization" in request.headers) == signed:
            return send_file(tmp_path / key)
        return "<Error><Code>AccessDenied</Code></Error>", 403

    point_at(app)
    if signed:
        sign_in(monkeypatch)
    assert [faults_of(BundleFiles(f"s3://bucket/{name}")) for name in ("a.wob", "a.zip")] == [[], []]
    with pytest.raises(wobrec.WobrecError, match=r"403.*credentials"):
        wobrec.load("s3://bucket/private.wob")


def test_nothing_is_uploaded_without_credentials(point_at):
    point_at(Flask(__name__))
    with pytest.raises(wobrec.WobrecError, match="Unable to locate credentials"):
        export("s3://bucket/a.wob")


def test_a_download_that_is_cut_is_tried_again(point_at, monkeypatch):
    app, bodies = Flask(__name__), [b"t", b"tea", b"t", b"te", b"tea"]
    app.get("/<path:key>")(lambda key: Response(iter([bodies.pop(0)]), headers={"Content-Length": "3"}))
    point_at(app)
    sign_in(monkeypatch)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    assert S3Store("s3://bucket").get("key") == b"tea"
    with pytest.raises(wobrec.WobrecError, match="Cannot use s3://bucket/key"):
        S3Store("s3://bucket").get("key")


def test_the_setting_counts_tries_and_not_retries(point_at, monkeypatch):
    app, asked = Flask(__name__), []
    app.get("/<path:key>")(lambda key: asked.append(key) or ("<Error><Code>SlowDown</Code></Error>", 503))
    point_at(app)
    sign_in(monkeypatch)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with pytest.raises(wobrec.WobrecError):
        S3Store("s3://bucket").get("key")
    assert len(asked) == 1
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "many")
    with pytest.raises(wobrec.WobrecError, match="whole number"):
        S3Store("s3://bucket").get("key")
