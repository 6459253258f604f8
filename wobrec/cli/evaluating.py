"""`eval` runs an agent on a bundle's tasks, or on the turns of its dialogues. `run` reads the runs that it stored."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wobrec.cli import options
from wobrec.cli.terminal import Result, Terminal, command, count

if TYPE_CHECKING:
    from wobrec.evaluation.trajectories import Played

SHOWN_GROUPS = 20


@click.command("eval")
@click.argument("bundle")
@click.option(
    "--agent",
    required=True,
    help="oracle, noop, random, llm, llm-marks, a checkpoint's folder, file.py:Class or module:Class.",
)
@options.model
@click.option("--split", help="Only this split's tasks.")
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="The seed of each task's first episode. Repeats count up from it.",
)
@click.option("--repeats", type=click.IntRange(1), default=1, show_default=True, help="Episodes for each task.")
@click.option(
    "--max-steps", type=click.IntRange(1), default=100, show_default=True, help="The most steps in an episode."
)
@options.until
@click.option("--hide-slots", is_flag=True, help="Keep the template and the slots out of observations.")
@options.live("fill", "only")
@options.exported_secrets
@click.option(
    "--out", type=options.PATH, help="The folder for the episodes and the report [default: under ./wobrec-runs]."
)
@click.option("--turns", is_flag=True, help="Score dialogues turn by turn. --agent may be a file of predictions.")
@click.option(
    "--ranker",
    type=click.Choice(["lexical", "encoder"]),
    default="lexical",
    show_default=True,
    help="With --turns: how to choose the elements that go into a prompt.",
)
@click.option(
    "--budget",
    type=click.IntRange(300),
    default=2048,
    show_default=True,
    help="With --turns: about how many tokens a prompt may have.",
)
@options.jobs
@options.ray
@command
def eval_(terminal: Terminal, bundle: str, agent: str, out: Path | None, turns: bool, **given: Any) -> Result:
    """Run an agent on a bundle's tasks, offline unless --live is given. Run it again to resume.

    Example: wobrec eval flights.wob --agent oracle --until done
    """
    if turns:
        return _eval_turns(terminal, bundle, agent, given)
    from recorder.loop import run
    from storage.files.atomic_export import claimed
    from wobrec.agents import agent_kind
    from wobrec.bundle import load
    from wobrec.envs.live import LiveOptions
    from wobrec.evaluation.default_folder import claim_default_folder
    from wobrec.evaluation.report import write_report
    from wobrec.evaluation.running import EvaluationPlan, evaluate, run_of
    from wobrec.evaluation.summary import summarise
    from wobrec.evaluation.trajectories import RunFolder

    seeds = range(given["seed"], given["seed"] + given["repeats"])
    workspace = terminal.workspace_at_hand() if given["live"] else None
    plan = EvaluationPlan(
        load(bundle),
        agent,
        model=given["model"],
        split=given["split"],
        seeds=seeds,
        max_steps=given["max_steps"],
        until=given["until"],
        hide_slots=given["hide_slots"],
        live=LiveOptions(given["live"], given["allow_writes"], given["reset"], workspace, given["secrets"]),
    )
    plan.check_cluster(given["ray"])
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
        terminal.say(f"The agent met an error in {count(summary['agent_errors'], 'episode')}. The first: {first}")
    terminal.say(f"Report: {report}")
    return {
        "agent": agent,
        **summary,
        "run": str(folder.path),
        "report": str(report),
        "tokens": kind.model.tokens if kind.model else None,
        "earlier_run": str(earlier) if earlier else None,
        "results": [_as_result(each) for each in played],
    }


def _as_result(played: "Played") -> Result:
    """An episode for `--json`. Its time is left out, so that the results of two equal runs are equal."""
    from dataclasses import asdict

    from wobrec.evaluation.causes import cause_of

    result = asdict(played) | {"cause": cause_of(played)}
    del result["seconds"]
    return result


def _show_summary(terminal: Terminal, agent: str, summary: dict[str, Any]) -> None:
    from wobrec.evaluation.causes import in_words

    terminal.say(f"{agent}: {_in_words(summary)}")
    failures = {cause: number for cause, number in summary["causes"].items() if number and cause != "undecided"}
    if failures:
        terminal.say(f"Failed: {', '.join(f'{number} {in_words(cause)}' for cause, number in failures.items())}.")
    if summary["undecided"]:
        line = f"{summary['undecided']} undecided: the recording cannot tell whether they were right."
        if decided := summary["without_undecided"]:
            line += f" The others: {_in_words(decided)}"
        terminal.say(line)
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
    if summary["not_repeatable"]:
        terminal.say(f"{count(summary['not_repeatable'], 'episode')} used the live site, and may not repeat.")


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

    if any(given[name] for name in ("until", "live", "reset", "allow_writes")):
        raise click.UsageError("--turns plays no episodes. Leave out --until, --live, --reset and --allow-writes.")
    ranker = ranking.encoder() if given["ranker"] == "encoder" else ranking.lexical
    dialogues = dialogues_at(bundle, given["split"])
    result = evaluate_turns(dialogues, predictor(agent, given["model"]), ranker, given["budget"])
    figures = {name: value for name, value in result.items() if name != "results"}
    terminal.table([{name: "none" if value is None else round(value, 3) for name, value in figures.items()}])
    if first := next((each["agent_error"] for each in result["results"] if each["agent_error"]), None):
        terminal.say(f"The model gave no usable reply in {count(result['agent_errors'], 'turn')}. The first: {first}")
    return {"agent": agent, **result}


@click.group("run")
def runs() -> None:
    """Read the runs that `wobrec eval` has stored."""


@runs.command("report")
@click.argument("run", type=options.PATH)
@command
def report_(terminal: Terminal, run: Path) -> Result:
    """Give a run's scores, and write its report again. The run may be unfinished.

    Example: wobrec run report wobrec-runs/flights-llm
    """
    from wobrec.evaluation.report import write_report
    from wobrec.evaluation.summary import summarise
    from wobrec.evaluation.trajectories import RunFolder

    folder = RunFolder(run)
    agent = folder.require_run().agent
    played = folder.results()
    summary = summarise(played)
    report = write_report(folder, summary)
    _show_summary(terminal, agent, summary)
    terminal.say(f"Report: {report}")
    results = [_as_result(each) for each in played]
    return {"agent": agent, **summary, "run": str(run), "report": str(report), "results": results}


@runs.command()
@click.argument("first", type=options.PATH)
@click.argument("second", type=options.PATH)
@command
def compare(terminal: Terminal, first: Path, second: Path) -> Result:
    """Compare two runs task by task.

    Example: wobrec run compare wobrec-runs/flights-llm-small wobrec-runs/flights-llm-large
    """
    from wobrec.evaluation import comparing
    from wobrec.evaluation.report import write_comparison
    from wobrec.evaluation.trajectories import RunFolder

    comparison = comparing.compare(RunFolder(first), RunFolder(second))
    figures = comparison.figures()
    report = write_comparison(comparison)
    for warning in figures["warnings"]:
        terminal.say(warning)
    terminal.say(f"{first}: {_in_words(figures['first'])}")
    terminal.say(f"{second}: {_in_words(figures['second'])}")
    difference = "{:+.2f} ({:+.2f} to {:+.2f})".format(figures["difference"], *figures["difference_interval"])
    changes = ", ".join(f"{number} {change}" for change, number in figures["changes"].items())
    terminal.say(f"The difference in success is {difference}, over {count(figures['tasks'], 'task')}: {changes}.")
    rows = [
        {"task": pair.first[0].task, "change": pair.change, "query": pair.first[0].query} for pair in comparison.pairs
    ]
    if changed := [row for row in rows if row["change"] != "same"]:
        terminal.table(changed[:SHOWN_GROUPS])
    terminal.say(f"Report: {report}")
    results = [
        row | {"first": list(map(_as_result, pair.first)), "second": list(map(_as_result, pair.second))}
        for row, pair in zip(rows, comparison.pairs, strict=True)
    ]
    return figures | {"report": str(report), "results": results}
