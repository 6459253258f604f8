"""Reading and importing WebLINX's demonstration folders."""

import io
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
from PIL import Image

from storage.errors import WobrecError, first_line
from storage.files.blobs import digest_of
from storage.records.demonstration import Demonstration, Element, Step, StepKind, Utterance
from storage.records.recording import Conditions, Recording, Visit
from storage.workspace import Workspace, check_site_name
from task_builder.dialogues.markup import UID, from_html
from task_builder.dialogues.turns import Turn, turns_of

KINDS: dict[str, StepKind] = {
    "click": "click",
    "hover": "hover",
    "textInput": "text_input",
    "change": "change",
    "submit": "submit",
    "scroll": "scroll",
    "load": "load",
    "tabcreate": "new_tab",
    "tabswitch": "switch_tab",
    "tabremove": "close_tab",
    "press": "press",
    "back": "back",
    "forward": "forward",
    "reload": "reload",
}
USUAL_SCREEN = (1280, 720)  # for a demonstration that does not state its own
TURN_GAP = 0.001  # seconds, so that turns with equal timestamps keep their order


def convert_picture(picture: bytes, form: str) -> bytes:
    """WebLINX's screenshots are "PNG", and ours are "JPEG"."""
    saved = io.BytesIO()
    with Image.open(io.BytesIO(picture)) as image:
        image.convert("RGB").save(saved, form, quality=90)
    return saved.getvalue()


def demonstration_folders(path: Path) -> list[Path]:
    """One demonstration, a folder of them, or the folder around that. Empty for anything else."""
    patterns = ("replay.json", "*/replay.json", "demonstrations/*/replay.json")
    return sorted(each.parent for pattern in patterns for each in path.glob(pattern)) if path.is_dir() else []


def read_weblinx(folder: Path, put: Callable[[bytes], str]) -> tuple[Visit, list[Step]]:
    """One demonstration, whose pages and pictures go to `put`.

    A turn that we have no step for, such as a copy, becomes a `noop`, so that turns keep their numbers.
    """
    steps = []
    utterances = []
    try:
        turns = json.loads((folder / "replay.json").read_bytes())["data"]
        facts = [turn["action"]["arguments"].get("metadata") or {} for turn in turns if turn["type"] == "browser"]
        conditions = _read_conditions(folder, facts)
        at = 0.0
        for turn in turns:
            at = max(at + TURN_GAP, conditions.clock + float(turn.get("timestamp") or 0))
            if turn["type"] == "chat":
                utterances.append(_read_utterance(turn, at))
            else:
                steps.append(_read_step(turn, at, folder, conditions, put))
    except (ValueError, KeyError, TypeError, AttributeError, OSError, RecursionError) as error:
        raise WobrecError(
            f"{folder} is not a whole WebLINX demonstration: {first_line(error)}. Download it again."
        ) from None
    url = next((each["url"] for each in facts if each.get("url")), "about:blank")
    return Visit(folder.name, "import", url, conditions, True, utterances=tuple(utterances)), steps


def _read_conditions(folder: Path, facts: Sequence[dict[str, Any]]) -> Conditions:
    """The start from metadata.json, and the screen from the first turn that states it."""
    screens = ((each["viewportWidth"], each["viewportHeight"]) for each in facts if each.get("viewportWidth"))
    width, height = next(screens, USUAL_SCREEN)
    metadata = folder / "metadata.json"
    start_ms = json.loads(metadata.read_bytes()).get("recordingStart") if metadata.exists() else 0
    clock = start_ms / 1000 if isinstance(start_ms, int | float) else 0
    return Conditions(clock, width=int(width), height=int(height))


def _read_utterance(turn: dict[str, Any], at: float) -> Utterance:
    return Utterance(at, "instructor" if turn["speaker"] == "instructor" else "navigator", str(turn["utterance"]))


def _read_step(
    turn: dict[str, Any], at: float, folder: Path, conditions: Conditions, put: Callable[[bytes], str]
) -> Step:
    def saved(kind: str, name: str | None) -> bytes:
        path = (folder / kind / str(name)).resolve()
        return path.read_bytes() if path.is_file() and path.is_relative_to(folder.resolve()) else b""

    arguments = turn["action"]["arguments"]
    state = turn.get("state") or {}
    kind = KINDS.get(turn["action"]["intent"], "noop")
    url = (arguments.get("metadata") or {}).get("url") or ""
    described = arguments.get("element") or {}
    address = (arguments.get("properties") or {}).get("url") or arguments.get("url") or url
    value = {"text_input": arguments.get("text"), "load": address}.get(kind, arguments.get("value"))
    page = saved("pages", state.get("page"))
    picture = saved("screenshots", state.get("screenshot"))
    boxes = json.loads(saved("bboxes", f"bboxes-{state['page'].split('-')[1]}.json") or "{}") if page else {}
    dom = put(orjson.dumps(from_html(page, boxes, (conditions.width, conditions.height)))) if page else None
    uid = described.get("attributes", {}).get(UID)
    element = Element(described["tagName"].lower(), text=described.get("textContent", "")[:300]) if described else None
    return Step(
        kind,
        uid=uid,
        element=element,
        value=str(value or ""),
        dx=float(arguments.get("scrollX") or 0),
        dy=float(arguments.get("scrollY") or 0),
        at=at,
        url=url,
        screenshot=put(convert_picture(picture, "JPEG")) if picture else None,
        dom=dom,
        label=str(turn["action"]["intent"]) if kind == "noop" else "",
    )


def dialogue_in(folder: Path) -> list[Turn]:
    """The turns of a demonstration, read without storing it anywhere."""
    blobs: dict[str, bytes] = {}

    def put(data: bytes) -> str:
        digest = digest_of(data)
        blobs[digest] = data
        return digest

    visit, steps = read_weblinx(folder, put)
    return turns_of(Recording("", visit.url, [visit], [], blobs.__getitem__, {visit.id: steps}), visit)


def import_weblinx(workspace: Workspace, folders: Sequence[Path], site: str) -> list[Visit]:
    """Adds each demonstration to the site as a visit. All are read before any is stored."""
    check_site_name(site)
    visits = []
    for read, steps in [read_weblinx(folder, workspace.blobs.put) for folder in folders]:
        visit = workspace.add_visit(site, "import", read.url, read.conditions, f"weblinx:{read.id}")
        workspace.add_demonstration(visit, Demonstration(tuple(steps)))
        visits.append(workspace.finish_visit(replace(visit, utterances=read.utterances)))
    return visits
