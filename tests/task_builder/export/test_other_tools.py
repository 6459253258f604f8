"""Exports, read by the tools that they are for."""

import json
import subprocess
import urllib.request
from contextlib import suppress

import pytest
from playwright.sync_api import sync_playwright

import wobrec
from recorder.browser.action_text import parse_steps
from recorder.browser.chromium import find_chromium
from recorder.browser.launch import OFFLINE_FLAGS
from tests.support.origins import eventually
from tests.support.readers import BIN, needs_readers, read_with
from tests.support.servers import free_ports


@pytest.fixture
def export(demo, cli, tmp_path):
    def run(name):
        for each in (name, f"again-{name}"):
            cli("export", each, "--workspace", demo["workspace"])
        assert (tmp_path / name).read_bytes() == (tmp_path / f"again-{name}").read_bytes()
        return tmp_path / name

    return run


def start_url(demo):
    return wobrec.load(demo["bundle"]).index("flights").recording.url


@needs_readers
def test_datasets_and_mlcroissant_read_tasks_and_steps(demo, export, tmp_path):
    code = """
import datasets, mlcroissant
tasks = datasets.load_dataset(sys.argv[1], split="all")
steps = datasets.load_dataset("parquet", data_files=sys.argv[2], split="train")
records = list(mlcroissant.Dataset(sys.argv[1] + "/croissant.json").records("tasks"))
print(json.dumps([list(tasks["query"]), [each["tasks/query"].decode() for each in records], steps[0]["screenshot"].size, list(steps["action"])]))
"""
    queries, described, size, actions = read_with(code, demo["bundle"], export("steps.parquet"), cwd=tmp_path)
    assert described == [task.query for task in wobrec.load(demo["bundle"]).tasks]
    assert sorted(queries) == sorted(described)
    assert (size, actions[0][:22], actions[-1][:11]) == ([1280, 720], "text_input(text='Bos',", "answer(uid=")


@needs_readers
@pytest.mark.parametrize("form", ["warc", "wacz"])
def test_wacz_validates_and_pywb_plays_the_traffic(demo, export, tmp_path, form):
    added = [f"{demo['bundle']}/sites/flights/traffic.warc.gz"]
    if form == "wacz":
        added = ["--unpack-wacz", export("a.wacz")]
        assert (
            "succeeded"
            in subprocess.run([BIN / "wacz", "validate", "-f", added[1]], capture_output=True, text=True).stdout
        )
    for words in (["init", "c"], ["add", "c", *added]):
        subprocess.run([BIN / "wb-manager", *words], cwd=tmp_path, check=True, capture_output=True)
    (port,) = free_ports(1)

    def fetched(path):
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/c/2999id_/{start_url(demo)}{path}").read()

    with subprocess.Popen(
        [BIN / "wayback", "-b", "127.0.0.1", "-p", str(port)], cwd=tmp_path, stderr=subprocess.DEVNULL
    ) as pywb:
        try:
            assert b"Where to next?" in eventually(lambda: fetched(""), 30)
            assert b".calendar" in fetched("static/site.css")
        finally:
            pywb.kill()


def test_playwright_plays_the_har_and_we_read_it_back(demo, export, cli):
    har = export("a.har")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE_FLAGS).new_page()
        page.route_from_har(har)
        page.goto(start_url(demo))
        assert page.inner_text("h1") == "Where to next?"
    imported = cli("import", har)
    assert (imported["exchanges"], imported["unusable"]) == (cli("bundle", "info", demo["bundle"])["exchanges"], {})


def test_each_chat_ends_in_an_action_on_an_element_of_its_page(export):
    chats = [json.loads(line)["messages"] for line in export("a.jsonl").read_text().splitlines()]
    assert len(chats) >= 4 * 8
    for system, user, assistant in chats:
        (step,) = parse_steps(json.loads(assistant["content"])["action"])
        assert [system["role"], user["role"], assistant["role"]] == ["system", "user", "assistant"]
        assert f"[{step.uid}]" in user["content"]
