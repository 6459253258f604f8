"""The index that a bundle stores: it decides as a built one does, is read lazily, and is dropped when stale."""

import asyncio
import dataclasses
import random
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wobrec
from recorder.loop import run
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.stored import labels, records, writing
from replay_server.stored.reading import PackedSite
from replay_server.stored.writing import index_for_bundle, packed_index
from storage.bundle.card import Credit
from storage.bundle.handling import faults_of
from storage.bundle.sections import file_of, list_section
from storage.records.demonstration import Step
from storage.records.http import Miss
from task_builder.export.bundles import merge_bundles
from tests.support.bundles import bundle_with, rewrite
from tests.support.random_sites import played, random_requests, random_site
from tests.support.recordings import Client, got, recording, request
from wobrec import indexing

SEEDS = st.integers(0, 10**6)
STORED = "indexes/site.idx"


def pages(count):
    return [got(f"GET /pages/{number}?view=full", f"page {number}") for number in range(count)]


def is_stored(index):
    return index.findings.stored is not None


@settings(max_examples=15)
@given(SEEDS)
def test_a_stored_index_and_a_built_one_decide_alike(tmp_path_factory, seed):
    draw = random.Random(seed)
    site = random_site(seed, visits=draw.choice([None, None, None, 20]))
    stored = wobrec.load(bundle_with(site, tmp_path_factory.mktemp("site") / "b", packed_index)).index("site")
    built = Index(site)
    assert is_stored(stored)
    for _ in range(6):
        home, requests = draw.choice(site.visits).id, random_requests(site, draw, 30)
        assert played(stored, home, requests) == played(built, home, requests)

    for ours, theirs in zip(stored.entries(), built.entries(), strict=True):
        for field in dataclasses.fields(Entry):
            assert getattr(ours, field.name) == getattr(theirs, field.name), field.name
        for message in built.messages[ours.number]:
            assert stored.findings.numbering.entry(message.number).exchange is ours.exchange
    for ours, theirs in zip(stored.timelines.values(), built.timelines.values(), strict=True):
        assert (ours.visit, list(ours.made), list(ours.states)) == (theirs.visit, theirs.made, theirs.states)
        assert [each.number for each in ours.leads] == [each.number for each in theirs.leads]
    assert (list(stored.recording.exchanges), dict(stored.recording.steps)) == (site.exchanges, site.steps)
    assert tuple(stored.recording.learned.effects) == site.learned.effects
    findings = stored.findings
    assert all(map(findings.stored.has, [*findings.values, *findings.tables, *findings.catalogues]))


@pytest.mark.parametrize("shape", ["one visit", "many visits"])
def test_an_episode_unpacks_only_the_entries_that_it_needs(tmp_path, monkeypatch, shape):
    rows = [[got("GET /", "home"), got(request("POST /add", f"n={n}")), got("GET /cart", str(n))] for n in range(300)]
    site = recording(*(rows if shape == "many visits" else [[*rows[0], *pages(900)]]), steps=[Step("load")])
    bundle = wobrec.load(bundle_with(site, tmp_path / "b", packed_index))
    unpacked, unpack = [], PackedSite._unpacked_entry
    monkeypatch.setattr(PackedSite, "_unpacked_entry", lambda *given: unpacked.append(1) or unpack(*given))
    ask = Client(bundle.index("site"))
    assert ask("GET /") == "home"
    assert all(isinstance(ask(line), Miss) for line in ("GET /cart", "GET /favicon.ico", "GET /pages/x?view=full"))
    assert (ask("POST /add", "n=0"), ask("GET /cart")) == ("", "0")
    assert isinstance(ask("POST /add", "n=unknown"), Miss)
    assert len(unpacked) < 100


def test_an_index_is_dropped_when_the_rules_are_revised(tmp_path):
    path = bundle_with(recording(pages(3)), tmp_path / "b", packed_index)
    assert isinstance(Client(wobrec.load(path).index("site"))("GET /pages/1?view=brief"), Miss)
    rewrite(path, "sites/site/rules.txt", b"ignore GET /pages/* query.view")
    assert Client(wobrec.load(path).index("site"))("GET /pages/1?view=brief") == "page 1"


@pytest.mark.parametrize("name", ["learned.json", "visits.jsonl", "offsets.json"])
def test_an_index_is_dropped_when_any_file_that_it_rests_on_changes(tmp_path, name):
    path = bundle_with(recording(pages(3)), tmp_path / "b", packed_index)
    assert is_stored(wobrec.load(path).index("site"))
    rewrite(path, f"sites/site/{name}", b" " + (path / "sites/site" / name).read_bytes())
    assert not is_stored(wobrec.load(path).index("site"))


def test_an_index_by_other_code_is_not_used_and_merging_makes_a_new_one(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "FEWEST_EXCHANGES", 10)
    with monkeypatch.context() as other_code:
        other_code.setattr(labels, "code_label", lambda: "another release")
        path = bundle_with(recording(pages(10)), tmp_path / "b", index_for_bundle)
    index = wobrec.load(path).index("site")
    assert (path / STORED).exists()
    assert not is_stored(index)
    assert Client(index)("GET /pages/7?view=full") == "page 7"
    merge_bundles([str(path)], str(tmp_path / "new.zip"), Credit(), overwrite=False)
    assert is_stored(wobrec.load(tmp_path / "new.zip").index("site"))


def test_a_small_site_gets_no_stored_index(tmp_path):
    assert not (bundle_with(recording(pages(3)), tmp_path / "b", index_for_bundle) / STORED).exists()


def test_a_large_site_without_one_is_indexed_by_another_process_once(tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "FEWEST_EXCHANGES", 0)
    monkeypatch.setenv("WOBREC_CACHE", str(tmp_path / "cache"))
    path = bundle_with(recording(pages(3)), tmp_path / "b")
    assert is_stored(wobrec.load(path).index("site"))
    monkeypatch.setattr(indexing.sys, "executable", str(tmp_path / "no-python"))
    assert is_stored(wobrec.load(path).index("site"))
    (cached,) = (tmp_path / "cache/indexes").iterdir()
    cached.write_bytes(cached.read_bytes()[:-1])
    index = wobrec.load(path).index("site")
    assert not is_stored(index)
    assert Client(index)("GET /pages/1?view=full") == "page 1"


def test_the_loop_and_other_sites_go_on_while_a_site_is_indexed(tmp_path, monkeypatch):
    bundle = wobrec.load(bundle_with(recording(pages(3)), tmp_path / "b"))
    released, index_of = threading.Event(), indexing.index_of

    def held_if_large(files, site, _packed):
        assert site != "large" or released.wait(30)
        return index_of(files, "site")

    async def open_both():
        waiting = [asyncio.ensure_future(bundle.index_when_ready("large")) for _ in range(50)]
        small = await bundle.index_when_ready("site")
        assert not any(each.done() for each in waiting)
        waiting.pop().cancel()
        released.set()
        return small, set(await asyncio.gather(*waiting))

    monkeypatch.setattr(indexing, "index_of", held_if_large)
    small, large = run(open_both())
    assert small.timelines
    assert len(large) == 1


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.99])
def test_a_stored_index_that_was_edited_is_not_used(tmp_path, share):
    path = bundle_with(recording(pages(3)), tmp_path / "b", packed_index)
    data = bytearray((path / STORED).read_bytes())
    data[int(share * len(data))] ^= 1
    rewrite(path, STORED, data)
    assert not is_stored(wobrec.load(path).index("site"))


@pytest.mark.parametrize("section", [records.OUTLINE, records.VISITS, records.ENTRIES, "keys"])
@pytest.mark.parametrize(
    "content", [b"", b"\xff" * 43, list_section([b"[1]"] * 99)], ids=["empty", "noise", "other JSON"]
)
def test_a_forged_index_is_refused_clearly(tmp_path, monkeypatch, section, content):
    monkeypatch.setattr(writing, "file_of", lambda label, sections: file_of(label, sections | {section: content}))
    path = bundle_with(recording(pages(3)), tmp_path / "b", packed_index)
    with pytest.raises(wobrec.WobrecError, match=f"{STORED} is damaged"):
        Client(wobrec.load(path).index("site"))("GET /pages/1?view=full")


@pytest.mark.parametrize("name", [STORED, "sites/site/learned.json", "sites/site/index.jsonl.gz"])
def test_a_file_that_does_not_match_the_manifest_is_named(tmp_path, name):
    path = bundle_with(recording(pages(3)), tmp_path / "b", packed_index)
    (path / name).write_bytes(b"other")
    assert name in faults_of(wobrec.load(path).files)[0]
    with pytest.raises(wobrec.WobrecError, match=f"{name} is damaged"):
        wobrec.load(path).index("site")
