"""How many of WebArena-Verified's checks our conditions can express.

pip download --no-deps webarena-verified==1.2.3
python benchmarks/webarena_checks.py webarena_verified-1.2.3-py3-none-any.whl

A check is expressed if its translation is valid, comes back from its stored form unchanged, accepts every right
episode that `webarena_episodes.py` makes from the task's expected answer and requests, and rejects every wrong one.
The episodes are scripted, and no browser or site is run.
"""

import sys
from collections import Counter, defaultdict

from webarena_episodes import right_episodes, wrong_episodes
from webarena_tasks import read_cases
from webarena_translation import Inexpressible, translate

from replay_server.requests.fields import parse
from storage.records import codec
from storage.records.http import Request
from storage.records.tasks import Task
from task_builder.checks.base import check_of
from task_builder.checks.view import Answer, EpisodeView, Submission


def submission_of(traffic, place):
    content_type, body = traffic.body
    headers = (("content-type", content_type), *traffic.part("header").items())
    request = Request(traffic.method, traffic.url, headers, body.encode())
    return Submission(
        parse(request),
        trigger="link" if traffic.method == "GET" else "submit",
        step=place,
        change="none" if traffic.method == "GET" else "write",
        status=traffic.status if traffic.status > 0 else None,
        place=place,
        request=request,
    )


def succeeds(task, episode):
    check = check_of(task)
    sent = [submission_of(traffic, place) for place, traffic in enumerate(episode.traffic)]
    answer = "N/A" if episode.gives_up else episode.answer
    view = EpisodeView(
        query=task.query,
        url=next((each.url for each in reversed(episode.traffic) if each.is_page), "http://start.test/"),
        sent=[each for each in sent if check.cares_about(each)],
        left_recording=False,
        fields_of=lambda url: parse(Request("GET", url)).fields,
        answers=[] if answer is None else [Answer(answer)],
    )
    return check.judge(view).success


def obstacle(case, played):
    """Why the case is not expressed, or "". The episodes of one that is are counted in `played`."""
    try:
        check = translate(case)
    except Inexpressible as lacking:
        return str(lacking)
    for condition in check.conditions():
        condition.validate()
    made = Task(f"t{case.number}", "site", "visit", case.query, case.query, {}, check)
    task = codec.parse(Task, codec.dump(made))
    if task != made:
        return "it changes when it is stored"
    right, wrong = list(right_episodes(case)), list(wrong_episodes(case))
    for what, episode in right:
        if not succeeds(task, episode):
            return f"the translation rejects {what}"
    for what, episode in wrong:
        if succeeds(task, episode):
            return f"the translation accepts {what}"
    played.update(right=len(right), wrong=len(wrong))
    return ""


def main(source):
    cases, played = read_cases(source), Counter()
    by_obstacle = defaultdict(list)
    for case in cases:
        by_obstacle[obstacle(case, played)].append(case)
    expressed = by_obstacle.pop("", [])
    print(f"Expressed: {len(expressed)} of {len(cases)} ({len(expressed) / len(cases):.1%})")
    for kind, total in Counter(case.kind for case in cases).most_common():
        print(f"  {kind}: {sum(case.kind == kind for case in expressed)} of {total}")
    print(f"They accept {played['right']} right episodes, and reject {played['wrong']} wrong ones.")
    tolerant = sum(case.has_tolerance for case in expressed)
    print(
        f"In {tolerant} of them the benchmark also accepts a nearby distance, time, place or name, and ours does not."
    )
    print("Not expressed:")
    for reason, left_out in sorted(by_obstacle.items(), key=lambda pair: -len(pair[1])):
        print(f"{len(left_out):4}  {reason} (tasks {', '.join(str(case.number) for case in left_out)})")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
