import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from flask import Flask

import wobrec
from storage.delivery import delivered
from storage.s3 import S3Store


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
