"""WebLINX's demonstration folders, written and read."""

import io
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
from PIL import Image

from storage.errors import WobrecError, first_line
from storage.files.blobs import digest_of
from storage.files.local import write_whole
from storage.records.demonstration import Demonstration, Element, Step, StepKind, Utterance
from storage.records.recording import Conditions, Recording, Visit
from storage.workspace import Workspace, check_site_name
from task_builder.dialogues.markup import UID, attributes_of, from_html, to_html, xpaths
from task_builder.dialogues.turns import Turn, turns_of

INTENTS = {"text_input": "textInput", "new_tab": "tabcreate", "switch_tab": "tabswitch", "close_tab": "tabremove"}
KINDS: dict[str, StepKind] = {
    "click": "click", "hover": "hover", "textInput": "text_input", "change": "change", "submit": "submit",
    "scroll": "scroll", "load": "load", "tabcreate": "new_tab", "tabswitch": "switch_tab", "tabremove": "close_tab",
    "press": "press", "back": "back", "forward": "forward", "reload": "reload",
}  # fmt: skip


def write_weblinx(recordings: Iterable[Recording], folder: Path) -> int:
    """Every dialogue, also one that a partner left. Returns how many there were."""
    names = []
    for recording in recordings:
        for visit in (each for each in recording.visits if each.utterances):
            _write_dialogue(turns_of(recording, visit), folder / "demonstrations" / visit.id)
            names.append(visit.id)
    if not names:
        raise WobrecError("There are no dialogues to export. Collect some with: wobrec crowd create --kind dialogue")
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
        write_whole(folder / "screenshots" / f"screenshot-{number}-0.png", _converted(picture, "PNG"))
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


def _converted(picture: bytes, form: str) -> bytes:
    with Image.open(io.BytesIO(picture)) as image:
        image.convert("RGB").save(saved := io.BytesIO(), form, quality=90)
    return saved.getvalue()


def demonstration_folders(path: Path) -> list[Path]:
    """One demonstration, a folder of them, or the folder around that. Empty for anything else."""
    patterns = ("replay.json", "*/replay.json", "demonstrations/*/replay.json")
    return sorted(each.parent for pattern in patterns for each in path.glob(pattern)) if path.is_dir() else []


def read_weblinx(folder: Path, put: Callable[[bytes], str]) -> tuple[Visit, list[Step]]:
    """A turn that we have no step for, such as a copy, becomes a `noop`, so that turns keep their numbers."""
    try:
        turns = json.loads((folder / "replay.json").read_bytes())["data"]
        facts = [turn["action"]["arguments"].get("metadata") or {} for turn in turns if turn["type"] == "browser"]
        width, height = next(
            ((f["viewportWidth"], f["viewportHeight"]) for f in facts if f.get("viewportWidth")), (1280, 720)
        )
        start = (
            json.loads((folder / "metadata.json").read_bytes()).get("recordingStart")
            if (folder / "metadata.json").exists()
            else 0
        )
        conditions = Conditions(
            start / 1000 if isinstance(start, int | float) else 0, width=int(width), height=int(height)
        )
        steps, utterances, at = [], [], 0.0
        for turn in turns:
            at = max(at + 0.001, conditions.clock + float(turn.get("timestamp") or 0))
            if turn["type"] == "chat":
                utterances.append(
                    Utterance(
                        at, "instructor" if turn["speaker"] == "instructor" else "navigator", str(turn["utterance"])
                    )
                )
            else:
                steps.append(_read_step(turn, at, folder, conditions, put))
    except (ValueError, KeyError, TypeError, AttributeError, OSError, RecursionError) as error:
        raise WobrecError(
            f"{folder} is not a whole WebLINX demonstration: {first_line(error)}. Download it again."
        ) from None
    url = next((each["url"] for each in facts if each.get("url")), "about:blank")
    return Visit(folder.name, "import", url, conditions, True, utterances=tuple(utterances)), steps


def _read_step(
    turn: dict[str, Any], at: float, folder: Path, conditions: Conditions, put: Callable[[bytes], str]
) -> Step:
    def saved(kind: str, name: str | None) -> bytes:
        path = (folder / kind / str(name)).resolve()
        return path.read_bytes() if path.is_file() and path.is_relative_to(folder.resolve()) else b""

    arguments, state, kind = (
        turn["action"]["arguments"],
        turn.get("state") or {},
        KINDS.get(turn["action"]["intent"], "noop"),
    )
    url, described = (arguments.get("metadata") or {}).get("url") or "", arguments.get("element") or {}
    address = (arguments.get("properties") or {}).get("url") or arguments.get("url") or url
    value = {"text_input": arguments.get("text"), "load": address}.get(kind, arguments.get("value"))
    page, picture = saved("pages", state.get("page")), saved("screenshots", state.get("screenshot"))
    boxes = json.loads(saved("bboxes", f"bboxes-{state['page'].split('-')[1]}.json") or "{}") if page else {}
    dom = put(orjson.dumps(from_html(page, boxes, (conditions.width, conditions.height)))) if page else None
    uid = described.get("attributes", {}).get(UID)
    element = Element(described["tagName"].lower(), text=described.get("textContent", "")[:300]) if described else None
    return Step(
        kind, uid, element, str(value or ""), dx=float(arguments.get("scrollX") or 0),
        dy=float(arguments.get("scrollY") or 0), at=at, url=url,
        screenshot=put(_converted(picture, "JPEG")) if picture else None, dom=dom,
        label=str(turn["action"]["intent"]) if kind == "noop" else "",
    )  # fmt: skip


def dialogue_in(folder: Path) -> list[Turn]:
    """Without storing it anywhere."""
    blobs: dict[str, bytes] = {}

    def put(data: bytes) -> str:
        blobs[digest := digest_of(data)] = data
        return digest

    visit, steps = read_weblinx(folder, put)
    return turns_of(Recording("", visit.url, [visit], [], blobs.__getitem__, {visit.id: steps}), visit)


def import_weblinx(workspace: Workspace, folders: Sequence[Path], site: str) -> list[Visit]:
    """All are read before any is stored."""
    check_site_name(site)
    visits = []
    for read, steps in [read_weblinx(folder, workspace.blobs.put) for folder in folders]:
        visit = workspace.add_visit(site, "import", read.url, read.conditions, f"weblinx:{read.id}")
        workspace.add_demonstration(visit, Demonstration(tuple(steps)))
        visits.append(workspace.finish_visit(replace(visit, utterances=read.utterances)))
    return visits
