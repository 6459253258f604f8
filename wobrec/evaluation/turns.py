"""Scoring an agent's prediction of each turn of the navigator."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from storage.bundle.reading import BundleFiles
from storage.errors import WobrecError
from storage.files.text import decode
from task_builder.dialogues.metrics import mean_scores, score_turn
from task_builder.dialogues.ranking import Ranker
from task_builder.dialogues.turns import Turn, model_input, navigator_turns, turns_of
from task_builder.dialogues.weblinx import demonstration_folders, dialogue_in
from task_builder.models.client import Model, Unreadable
from wobrec.agents import own_class

Predictor = Callable[[Turn, dict[str, Any]], str]  # from a turn and its model input to an action as text
PREDICTION_TOKENS = 200


def dialogues_at(location: str, split: str | None) -> Iterator[list[Turn]]:
    """Each dialogue's turns, from a bundle or from WebLINX's folders."""
    if folders := demonstration_folders(Path(location)):
        yield from map(dialogue_in, folders)
        return
    files = BundleFiles(location)
    for name, verified in files.verified().items():
        homes = {task.visit: files.home(task) for task, _ in verified if split in (None, task.split)}
        if spoken := [visit for visit in homes.values() if visit.utterances]:
            recording = files.site(name).recording
            yield from (turns_of(recording, visit) for visit in spoken)


def predictor(agent: str, model_name: str | None) -> Predictor:
    """`agent` is oracle, noop, llm, a file of predictions, or a user's own class."""
    if agent == "oracle":
        return lambda turn, _: turn.action
    if agent == "noop":
        return lambda *_: ""
    if agent == "llm":
        model = Model(model_name)
        return lambda _, given: model.write([{"role": "user", "content": given["prompt"]}], PREDICTION_TOKENS)
    if Path(agent).is_file():
        made = _predictions(Path(agent))
        return lambda turn, _: made.get((turn.visit.id, turn.number), "")
    own = own_class(agent)()
    return lambda _, given: str(own.act(given))


def _predictions(path: Path) -> dict[tuple[str, int], str]:
    """Each predicted action by its dialogue and turn, from a JSON array or JSON Lines."""
    text = decode(path.read_bytes(), path).text.strip()
    try:
        if text.startswith("["):
            rows = json.loads(text)
        else:
            rows = [json.loads(line) for line in text.split("\n") if line.strip()]
        return {(row["demo_name"], int(row["turn_index"])): str(row["output_predicted"]) for row in rows}
    except (ValueError, KeyError, TypeError):
        raise WobrecError(
            f"Cannot read {path}. Give JSON with demo_name, turn_index and output_predicted in each row."
        ) from None


def evaluate_turns(dialogues: Iterator[list[Turn]], predict: Predictor, ranker: Ranker, budget: int) -> dict[str, Any]:
    """Scores a prediction of each turn. Recall is how often the ranker's candidates held the right element.

    A turn for which a model gave no usable reply scores nothing, and its result has the reason as `agent_error`.
    """
    scores = []
    results = []
    recalled = []
    for turns in dialogues:
        for turn in navigator_turns(turns):
            given = model_input(turns, turn.number, ranker, budget)
            agent_error = None
            try:
                prediction = predict(turn, given)
            except Unreadable as error:
                prediction = ""
                agent_error = str(error)
            score = score_turn(turn, prediction)
            scores.append(score)
            named = {"demo_name": turn.visit.id, "turn_index": turn.number, "output_predicted": prediction}
            results.append(named | {"output_target": turn.action, "agent_error": agent_error, **asdict(score)})
            if turn.target:
                recalled.append(any(each["uid"] == turn.target["uid"] for each in given["candidates"]))
    if not scores:
        raise WobrecError("There are no dialogues there. Give a bundle that has some, or a WebLINX folder.")
    recall = fmean(recalled) if recalled else None
    figures = {"turns": len(scores), **mean_scores(scores), "recall_at_10": recall}
    return figures | {"agent_errors": sum(1 for each in results if each["agent_error"]), "results": results}
