"""`eval`: running an agent on a bundle's tasks, or on the turns of its dialogues."""

import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from storage.errors import WobrecError
from wobrec.cli import options
from wobrec.cli.terminal import Result, Terminal, command, count

if TYPE_CHECKING:
    from wobrec.evaluation.trajectories import Run, RunFolder

SHOWN_GROUPS = 20
NAME_BYTES = 240  # file systems allow 255


@click.command("eval")
@click.argument("bundle")
@click.option("--agent", required=True, help="oracle, noop, random, llm, llm-marks, a checkpoint, or module:Class.")
@options.model
@click.option("--split", help="Only this split's tasks.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="The first seed.")
@click.option("--repeats", type=click.IntRange(1), default=1, show_default=True, help="Episodes for each task.")
@click.option("--max-steps", type=click.IntRange(1), default=100, show_default=True)
@click.option("--out", type=options.PATH, help="For the trajectories and the report [default: under ./wobrec-runs].")
@click.option("--turns", is_flag=True, help="Score dialogues turn by turn. --agent may be a file of predictions.")
@click.option(
    "--ranker", type=click.Choice(["lexical", "encoder"]), default="lexical", show_default=True, help="For --turns."
)
@click.option("--budget", type=click.IntRange(300), default=2048, show_default=True, help="Tokens in a turn's prompt.")
@options.jobs
@options.ray
@command
def eval_(terminal: Terminal, bundle: str, agent: str, out: Path | None, turns: bool, **given: Any) -> Result:
    """Run an agent on a bundle's tasks, offline. Run it again to resume.

    Example: wobrec eval flights.wob --agent oracle
    """
    if turns:
        return _eval_turns(terminal, bundle, agent, given)
    from dataclasses import asdict

    from recorder.loop import run
    from storage.files.atomic_export import claimed
    from wobrec.agents import agent_kind
    from wobrec.bundle import load
    from wobrec.evaluation.report import write_report
    from wobrec.evaluation.running import EvaluationPlan, evaluate, run_of
    from wobrec.evaluation.summary import summarise
    from wobrec.evaluation.trajectories import RunFolder

    seeds = range(given["seed"], given["seed"] + given["repeats"])
    plan = EvaluationPlan(load(bundle), agent, given["model"], given["split"], seeds, given["max_steps"])
    kind = agent_kind(agent, given["model"])
    begun = run_of(plan, kind)
    if out:
        terminal.resources.enter_context(claimed(out))
        folder = RunFolder(out)
    else:
        model = Path(kind.model.name).name if kind.model else None
        folder = _default_folder(terminal, begun, [Path(bundle).stem, Path(agent).name, model, given["split"]])
    if earlier := folder.begin(begun):
        terminal.say(f"The run that was in {folder.path} is now in {earlier}.")
    with terminal.progress(agent) as progress:
        played = run(evaluate(plan, kind, folder, given["jobs"], given["ray"], progress))
    summary = summarise(played)
    report = write_report(folder, summary)
    terminal.say(f"{agent}: {_in_words(summary)}")
    if summary["with_misses"] or summary["lost"]:
        clean = summary["without_misses_or_crashes"]
        terminal.say(
            f"{summary['with_misses']} met a miss, and {summary['lost']} crashed or hung."
            + (f" The others: {_in_words(clean)}" if clean else "")
        )
    for groups in (summary["by_site"], summary["by_template"]):
        for group, scores in groups.items() if 1 < len(groups) <= SHOWN_GROUPS else ():
            terminal.say(f"  {group}: {_in_words(scores)}")
    if summary["model_judged"]:
        terminal.say(f"{count(summary['model_judged'], 'episode')} model-judged.")
    if first := next((each.agent_error for each in played if each.agent_error), None):
        terminal.say(f"The agent raised in {count(summary['agent_errors'], 'episode')}. The first: {first}")
    terminal.say(f"Report: {report}")
    places = {"run": str(folder.path), "report": str(report), "tokens": kind.model and kind.model.tokens}
    places["earlier_run"] = str(earlier) if earlier else None
    return {"agent": agent, **summary, **places, "results": [asdict(each) for each in played]}


def _default_folder(terminal: Terminal, run: "Run", name_parts: list[str | None]) -> "RunFolder":
    """Claims the first of NAME, NAME-2 and so on that no other command is using, and that holds no other run."""
    from storage.files.atomic_export import claimed
    from wobrec.evaluation.trajectories import RunFolder

    name = re.sub(r"[^\w.-]+", "-", "-".join(filter(None, name_parts)))
    name = name.encode()[:NAME_BYTES].decode(errors="ignore")
    number = 1
    while True:
        folder = RunFolder(Path("wobrec-runs", name if number == 1 else f"{name}-{number}"))
        with suppress(WobrecError), ExitStack() as claim:
            claim.enter_context(claimed(folder.path))
            if folder.is_free_for(run):
                terminal.resources.enter_context(claim.pop_all())
                return folder
        number += 1


def _in_words(scores: dict[str, Any]) -> str:
    success, reward = ("{:.2f} to {:.2f}".format(*scores[f"{name}_interval"]) for name in ("success", "reward"))
    return (
        f"success rate {scores['success_rate']:.2f} ({success}), mean reward {scores['mean_reward']:.2f} ({reward}), "
        f"over {count(scores['episodes'], 'episode')}."
    )


def _eval_turns(terminal: Terminal, bundle: str, agent: str, given: dict[str, Any]) -> Result:
    from task_builder.dialogues import ranking
    from wobrec.evaluation.turns import dialogues_at, evaluate_turns, predictor

    ranker = ranking.encoder() if given["ranker"] == "encoder" else ranking.lexical
    result = evaluate_turns(
        dialogues_at(bundle, given["split"]), predictor(agent, given["model"]), ranker, given["budget"]
    )
    terminal.table(
        [{name: "none" if value is None else round(value, 3) for name, value in result.items() if name != "results"}]
    )
    return {"agent": agent, **result}
