"""Writing dialogues as WebLINX's demonstration folders."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from storage.errors import WobrecError
from storage.files.local import write_whole
from storage.records.recording import Recording
from task_builder.dialogues.markup import attributes_of, to_html, xpaths
from task_builder.dialogues.turns import Turn, turns_of
from task_builder.dialogues.weblinx import convert_picture

# WebLINX's names for the kinds of step that it calls something else.
INTENTS = {"text_input": "textInput", "new_tab": "tabcreate", "switch_tab": "tabswitch", "close_tab": "tabremove"}


def write_weblinx(recordings: Iterable[Recording], folder: Path) -> int:
    """Every dialogue, also one that a partner left. Returns how many there were."""
    names = []
    for recording in recordings:
        for visit in (each for each in recording.visits if each.utterances):
            _write_dialogue(turns_of(recording, visit), folder / "demonstrations" / visit.id)
            names.append(visit.id)
    if not names:
        raise WobrecError(
            "There are no dialogues or demonstrated tasks to export. "
            "Make some with: wobrec task add, or wobrec crowd create --kind dialogue"
        )
    _put(folder / "splits.json", {"train": names})
    _put(folder / "export.json", {"format": "weblinx", "dialogues": len(names)})
    return len(names)


def _put(path: Path, value: object) -> None:
    write_whole(path, json.dumps(value).encode())


def _write_dialogue(turns: Sequence[Turn], folder: Path) -> None:
    visit = turns[0].visit
    day = datetime.fromtimestamp(visit.conditions.clock, UTC).strftime("%Y-%m-%d %H:%M:%S")
    _put(folder / "replay.json", {"data": [_write_turn(turn, folder) for turn in turns]})
    _put(
        folder / "metadata.json", {"version": "1.0.0", "recordingStart": visit.conditions.clock * 1000, "by": visit.by}
    )
    _put(
        folder / "form.json",
        {"shortcode": visit.id, "upload_date": day, "annotator": visit.by, "instructor_sees_screen": True},
    )


def _sides(box: Sequence[float]) -> dict[str, float]:
    x, y, width, height = box
    return {
        "x": x,
        "y": y,
        "left": x,
        "top": y,
        "right": x + width,
        "bottom": y + height,
        "width": width,
        "height": height,
    }


def _write_turn(turn: Turn, folder: Path) -> dict[str, Any]:
    """Writes a turn's page, boxes and screenshot, and returns its entry for replay.json."""
    step, number, conditions = turn.step, turn.number, turn.visit.conditions
    when = {"timestamp": round(max(0, step.at - conditions.clock), 3)}
    if step.kind == "say":
        return when | {"type": "chat", "speaker": step.label, "utterance": step.value}
    state: dict[str, str | None] = {"page": None, "screenshot": None}
    if turn.dom:
        state["page"] = f"page-{number}-0.html"
        write_whole(folder / "pages" / f"page-{number}-0.html", to_html(turn.dom).encode())
        _put(folder / "bboxes" / f"bboxes-{number}.json", {node["uid"]: _sides(node["box"]) for node in turn.dom})
    if picture := step.screenshot and turn.blob(step.screenshot):
        state |= {"screenshot": f"screenshot-{number}-0.png", "screenshot_status": "good"}
        write_whole(folder / "screenshots" / f"screenshot-{number}-0.png", convert_picture(picture, "PNG"))
    url = step.value if step.kind == "load" else step.url
    x, y, width, height = turn.target["box"] if turn.target else (0, 0, 0, 0)
    facts = {"url": url, "tabId": step.tab, "viewportWidth": conditions.width, "viewportHeight": conditions.height}
    arguments: dict[str, Any] = {
        "metadata": facts | {"mouseX": x + width / 2, "mouseY": y + height / 2, "zoomLevel": 1}
    }
    arguments["properties"] = {"url": url, "tabId": step.tab, "tabIdOrigin": turn.steps[max(0, number - 1)].tab}
    arguments |= {"text": step.value, "value": step.value, "scrollX": step.dx, "scrollY": step.dy}
    if node := turn.target:
        named = {"tagName": node["tag"].upper(), "textContent": node["text"], "attributes": attributes_of(node)}
        arguments["element"] = named | {"bbox": _sides(node["box"]), "xpath": xpaths(turn.dom)[node["uid"]]}
    return when | {
        "type": "browser",
        "state": state,
        "action": {"intent": INTENTS.get(turn.intent, turn.intent), "arguments": arguments},
    }
