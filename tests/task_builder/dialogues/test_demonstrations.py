import json
from dataclasses import replace

from storage.records.demonstration import Step, Utterance
from storage.records.tasks import Task
from task_builder.checks.stated import stated_check
from task_builder.dialogues.demonstrations import as_dialogues
from task_builder.dialogues.weblinx_writing import write_weblinx
from tests.support.recordings import START, got, recording

SITE = recording([got("GET /")], [got("GET /")], steps=[Step("load", value="http://site.test/"), Step("scroll", dy=90)])


def question(name, query, answer):
    return Task(name, "site", "v0", query, query, {}, stated_check(answer, None))


def exported(site, tasks, folder):
    write_weblinx([as_dialogues(site, tasks)], folder)
    return {
        path.parent.name: [
            (turn["speaker"], turn["utterance"]) if turn["type"] == "chat" else turn["action"]["intent"]
            for turn in json.loads(path.read_text())["data"]
        ]
        for path in folder.glob("demonstrations/*/replay.json")
    }


def test_a_demonstration_is_exported_as_a_dialogue_of_its_query_and_its_answer(tmp_path):
    tasks = [question("t1", "When did Emma come out?", "1815"), question("t2", "How long is Emma?", "474 pages")]
    assert exported(SITE, tasks, tmp_path) == {
        "v0": ["load", ("instructor", "When did Emma come out?"), "scroll", ("navigator", "Answer: 1815")],
        "v0-t2": ["load", ("instructor", "How long is Emma?"), "scroll", ("navigator", "Answer: 474 pages")],
    }


def test_a_dialogue_ends_with_its_answer_once(tmp_path):
    asked, answered = (
        Utterance(START - 1, "instructor", "Which year?"),
        Utterance(START + 1, "navigator", "Answer: 1815"),
    )
    for name, lines in {"without": (asked,), "with": (asked, answered)}.items():
        site = replace(SITE, visits=[replace(SITE.visits[0], utterances=lines)])
        assert exported(site, [question("t1", "Which year?", "1815")], tmp_path / name) == {
            "v0": ["load", ("instructor", "Which year?"), "scroll", ("navigator", "Answer: 1815")]
        }
