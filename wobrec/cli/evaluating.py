"""`eval`: running an agent on a bundle's tasks, or on the turns of its dialogues."""

from pathlib import Path
from typing import Any

import click

from wobrec.cli import options
from wobrec.cli.terminal import Result, Terminal, command, count

SHOWN_GROUPS = 20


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
    from wobrec.evaluation.default_folder import claim_default_folder
    from wobrec.evaluation.report import write_report
    from wobrec.evaluation.running import EvaluationPlan, evaluate, run_of
    from wobrec.evaluation.summary import summarise
    from wobrec.evaluation.trajectories import RunFolder

    seeds = range(given["seed"], given["seed"] + given["repeats"])
    plan = EvaluationPlan(
        load(bundle), agent, model=given["model"], split=given["split"], seeds=seeds, max_steps=given["max_steps"]
    )
    kind = agent_kind(agent, given["model"])
    begun = run_of(plan, kind)
    if out:
        terminal.resources.enter_context(claimed(out))
        folder = RunFolder(out)
    else:
        model = Path(kind.model.name).name if kind.model else None
        name_parts = [Path(bundle).stem, Path(agent).name, model, given["split"]]
        folder = claim_default_folder(begun, name_parts, terminal.resources)
    if earlier := folder.begin(begun):
        terminal.say(f"The run that was in {folder.path} is now in {earlier}.")
    with terminal.progress(agent) as progress:
        played = run(evaluate(plan, kind, folder, given["jobs"], given["ray"], progress))
    summary = summarise(played)
    report = write_report(folder, summary)
    _show_summary(terminal, agent, summary)
    if first := next((each.agent_error for each in played if each.agent_error), None):
        terminal.say(f"The agent raised in {count(summary['agent_errors'], 'episode')}. The first: {first}")
    terminal.say(f"Report: {report}")
    return {
        "agent": agent,
        **summary,
        "run": str(folder.path),
        "report": str(report),
        "tokens": kind.model.tokens if kind.model else None,
        "earlier_run": str(earlier) if earlier else None,
        "results": [asdict(each) for each in played],
    }


def _show_summary(terminal: Terminal, agent: str, summary: dict[str, Any]) -> None:
    terminal.say(f"{agent}: {_in_words(summary)}")
    if summary["with_misses"] or summary["lost"]:
        line = f"{summary['with_misses']} met a miss, and {summary['lost']} crashed or hung."
        if clean := summary["without_misses_or_crashes"]:
            line += f" The others: {_in_words(clean)}"
        terminal.say(line)
    for groups in (summary["by_site"], summary["by_template"]):
        if 1 < len(groups) <= SHOWN_GROUPS:
            for group, scores in groups.items():
                terminal.say(f"  {group}: {_in_words(scores)}")
    if summary["model_judged"]:
        terminal.say(f"{count(summary['model_judged'], 'episode')} model-judged.")


def _in_words(scores: dict[str, Any]) -> str:
    success = "{:.2f} to {:.2f}".format(*scores["success_interval"])
    reward = "{:.2f} to {:.2f}".format(*scores["reward_interval"])
    return (
        f"success rate {scores['success_rate']:.2f} ({success}), mean reward {scores['mean_reward']:.2f} ({reward}), "
        f"over {count(scores['episodes'], 'episode')}."
    )


def _eval_turns(terminal: Terminal, bundle: str, agent: str, given: dict[str, Any]) -> Result:
    from task_builder.dialogues import ranking
    from wobrec.evaluation.turns import dialogues_at, evaluate_turns, predictor

    ranker = ranking.encoder() if given["ranker"] == "encoder" else ranking.lexical
    dialogues = dialogues_at(bundle, given["split"])
    result = evaluate_turns(dialogues, predictor(agent, given["model"]), ranker, given["budget"])
    figures = {name: value for name, value in result.items() if name != "results"}
    terminal.table([{name: "none" if value is None else round(value, 3) for name, value in figures.items()}])
    if first := next((each["agent_error"] for each in result["results"] if each["agent_error"]), None):
        terminal.say(f"The model gave no usable reply in {count(result['agent_errors'], 'turn')}. The first: {first}")
    return {"agent": agent, **result}
