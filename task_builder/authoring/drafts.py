"""Making a task from a visit, a template and its slots' values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from recorder.browser.devtools import BrowserLost
from recorder.browser.driver import OPTIONAL_STEPS
from replay_server.browser.session import clock_for, offline_browser, offline_session
from replay_server.episodes.episode import Episode
from replay_server.index.index import Index
from replay_server.requests.keys import digest
from replay_server.requests.typed_values import ENTERING
from storage.errors import WobrecError, unknown
from storage.records.demonstration import Step
from storage.records.tasks import SlotType, Task
from storage.workspace import Workspace
from task_builder.authoring import targets
from task_builder.authoring.answer_elements import Found, Picked, selected
from task_builder.authoring.binding import after_host, bind, infer_type, looks_like_date
from task_builder.authoring.candidates import Candidate
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.forms import drafted_form, named_form
from task_builder.authoring.page_language import language_of
from task_builder.authoring.slots import Language, Slot, Use
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.base import Check
from task_builder.checks.nothing_else import NothingElseCheck
from task_builder.checks.stated import stated_check
from task_builder.examples import dom_before
from task_builder.running.oracle import FINAL_WAITS
from task_builder.text.dates import DateOrder
from task_builder.text.templates import Template
from task_builder.text.words import shows
from task_builder.value_files.rows import typed_by_hand


@dataclass(frozen=True)
class Draft:
    """What the author asked for. `requests` and `fields` overrule the automatic choice of target.

    `answer` is a CSS selector. With a `picked` answer instead, a slot need not have been entered: a person can read it.
    `expect` is the answer itself, and `infeasible` says that there is none. Nor need their slots be entered.
    """

    template: str
    values: Mapping[str, str]
    answer: str | None = None
    every: bool = False
    paraphrases: Sequence[str] = ()
    visit: str | None = None
    requests: Sequence[int] = ()
    fields: Sequence[str] = ()
    allow_url: bool = False
    date_order: DateOrder | None = None
    picked: Picked | None = None
    expect: str | None = None
    infeasible: bool = False


@dataclass(frozen=True)
class Authored:
    """A new task, the requests that were `chosen` as its targets, and all that could have been.

    `doubts` says what the draft had to guess.
    """

    task: Task
    chosen: list[Candidate]
    candidates: list[Candidate]
    doubts: Sequence[str] = ()


def task_id(*parts: object) -> str:
    return f"t{digest(*parts)[:10]}"


def slots_of(task: Task, index: Index | None = None) -> list[Slot]:
    """With the `index` that has the task's visit, they know its language."""
    language = language_of(index, task.visit) if index else Language()
    return [Slot(name, value, task.types.get(name, "text"), language) for name, value in task.slots.items()]


def demonstrated_visit(index: Index, named: str | None) -> str:
    """The id of the visit that was named, or else of the latest demonstration. It must have steps."""
    recording = index.recording
    if named and named not in index.timelines:
        raise unknown("visit", named, index.timelines, f"wobrec site show {recording.name}")
    own = [each.id for each in recording.visits if each.kind in ("script", "window") and recording.steps.get(each.id)]
    if not (named or own) or not recording.steps.get(named or own[-1]):
        raise WobrecError(
            f'"{recording.name}" has no demonstration there. Record one with: '
            f"wobrec capture URL --name {recording.name}"
        )
    return named or own[-1]


async def add_task(workspace: Workspace, site: str, draft: Draft) -> Authored:
    """Makes the task, and stores it."""
    authored = await draft_task(workspace, site, draft)
    workspace.tasks.put(authored.task)
    return authored


async def draft_task(workspace: Workspace, site: str, draft: Draft) -> Authored:
    """Makes the task without storing it. It gets a form check unless an answer is named or stated."""
    expect = _stated_answer(draft)
    template = Template.parse(draft.template)
    template.check(draft.values)
    paraphrases = tuple(Template.parse(each) for each in draft.paraphrases)
    for paraphrase in paraphrases:
        paraphrase.check(draft.values)
    index = Index(workspace.recording(site))
    visit = demonstrated_visit(index, draft.visit)
    steps = index.recording.steps[visit]
    language = language_of(index, visit)
    slots = [_slot(name, template.types.get(name), steps, draft, language) for name in template.slots]
    values = {slot.name: slot.value for slot in slots}
    demonstrated = Demonstrated(index, visit, template.fill(values), slots)
    bound, found = demonstrated.bound, demonstrated.requests
    chosen = targets.pick(found, draft.requests, draft.fields, targets.choose(found, slots))
    check: Check
    # A question that takes a write to answer, such as a cart's total, can forbid none.
    also = () if demonstrated.may_have_written else (NothingElseCheck(),)
    selector = draft.picked.selector if draft.picked else draft.answer
    if selector is None and expect is not None:
        check = stated_check(expect, None, also)
        chosen = []
    elif selector is None:
        _require_bound(slots, bound, steps)
        if draft.requests or draft.fields:
            check = named_form(chosen, demonstrated, draft.allow_url)
        else:
            check, chosen = drafted_form(demonstrated, draft.allow_url)
    else:
        picked = draft.picked
        url, answers = (picked.url, [picked.found]) if picked else await _final_page(index, visit, selector)
        row = _slot_naming_row(slots, answers, bound)
        if not picked and expect is None:
            _require_bound([slot for slot in slots if slot.name != row], bound, steps)
        elif expect is None:
            _require_read([slot for slot in slots if slot.name != row], demonstrated)
        if not draft.requests:
            chosen = [each for each in chosen if each.slots or each.touched]
        base = AnswerCheck(selector, elements=(), texts=(), url="", every=draft.every, row=row, also=also)
        on_page = answer_check(base, url, answers, slots, chosen, found, steps)
        check = on_page if expect is None else stated_check(expect, on_page, also)
    # A task with no stated answer has the id that it always had.
    stated = () if expect is None else (expect,)
    task = Task(
        id=task_id(site, visit, template.text, values, selector, *stated),
        site=site,
        visit=visit,
        query=demonstrated.query,
        template=template.text,
        slots=values,
        check=check,
        types={slot.name: slot.type for slot in slots},
        paraphrases=tuple(each.text for each in paraphrases),
    )
    return Authored(task, chosen, found, demonstrated.doubts)


def _stated_answer(draft: Draft) -> str | None:
    if draft.infeasible and (draft.expect is not None or draft.answer is not None):
        raise WobrecError("An --infeasible task has no answer. Leave out --expect and --answer, or --infeasible.")
    expect = "N/A" if draft.infeasible else draft.expect
    if expect is not None and draft.answer is None and (draft.requests or draft.fields or draft.every):
        raise WobrecError(
            "With --expect or --infeasible alone, only the answer is checked. "
            "Leave out --request, --field and --all, or name an element with --answer."
        )
    return expect


def _slot(name: str, stated: SlotType | None, steps: Sequence[Step], draft: Draft, language: Language) -> Slot:
    """A slot of the stated type, or else of the type that its value and its use suggest."""
    value, locales = draft.values[name].strip(), language.locales
    as_text = Slot(name, value, "text", language)
    kind = stated or ("date" if looks_like_date(value, locales) else infer_type(value, bind([as_text], steps)[name]))
    try:
        stored = typed_by_hand(value, kind, draft.date_order, locales) if stated or kind == "date" else value
        return Slot(name, stored, kind, language)
    except WobrecError as error:
        if draft.picked:  # a worker cannot be asked what was meant
            return as_text
        raise WobrecError(f"--slot {name}: {error}") from None


def _slot_naming_row(slots: Sequence[Slot], answers: Sequence[Found], bound: Mapping[str, Sequence[Use]]) -> str:
    """The name of a slot that no step used, but that says which row of the last page is meant, or ""."""
    if len(answers) != 1:
        return ""
    around = f"{answers[0].element.context} {answers[0].label}"
    return next((slot.name for slot in slots if not bound[slot.name] and slot.shown_in(around)), "")


def _require_bound(slots: Sequence[Slot], bound: Mapping[str, Sequence[Use]], steps: Sequence[Step]) -> None:
    for slot in slots:
        if not bound[slot.name]:
            forms = " in any date format or calendar" if slot.type == "date" else ""
            inputs = "; ".join(str(step) for step in steps if step.kind in ("text_input", "type", "change", "click"))
            raise WobrecError(
                f'Cannot locate {slot.name}="{slot.value}"{forms}: it was not typed, chosen, clicked or in a URL. '
                f"Give the value that the demonstration used. Its input was: {inputs[:400] or 'none'}. "
                "In a question, a value that is only read must show in the answer's own row."
            )


def _require_read(slots: Sequence[Slot], demonstrated: Demonstrated) -> None:
    """A slot that no step used may have been read off the page. Not if the demonstration asked for something else."""
    steps = demonstrated.steps
    used = {use.step for uses in demonstrated.bound.values() for use in uses}
    entering = (
        step for place, step in enumerate(steps) if step.kind in ENTERING and step.element and place not in used
    )
    others = [step for step in entering if not shows(demonstrated.query, step.label or step.typed)]
    last_page = dom_before(demonstrated.last, demonstrated.index.blob) if demonstrated.last else []
    for slot in (each for each in slots if not demonstrated.bound[each.name]):
        is_shown = any(slot.shown_in(node["text"]) for node in last_page if node["tag"] != "option")
        fields = (f"{step.element.name} {step.element.attributes.get('name', '')}" for step in others if step.element)
        has_own_field = any(shows(field, slot.name) for field in fields)
        if others and (has_own_field or not is_shown):
            _require_bound([slot], demonstrated.bound, steps)


def answer_check(
    base: AnswerCheck,
    url: str,
    answers: Sequence[Found],
    slots: Sequence[Slot],
    chosen: list[Candidate],
    found: list[Candidate],
    steps: Sequence[Step],
) -> AnswerCheck:
    """Where the page's address says all that was asked, it is enough; otherwise the requests must have been sent."""
    carried = {name for each in chosen for name in each.slots}
    in_address = all(slot.shown_in(after_host(url, slot.language.codec)) for slot in slots if slot.name in carried)
    only_reads = all(each.entry.call.method == "GET" and each.entry.role == "read" for each in chosen)
    addressed = bool(carried) and in_address and only_reads
    needed = [each for each in chosen if each.trigger != "link"]
    return replace(
        base,
        elements=tuple(each.element for each in answers),
        texts=tuple(each.text for each in answers),
        url=url,
        targets=() if addressed else targets.as_targets(needed, found, steps),
        column=answers[0].column,
        label="" if base.row else answers[0].label,
    )


async def _final_page(index: Index, visit: str, selector: str) -> tuple[str, list[Found]]:
    """Replays the demonstration, and returns its last address and what the selector matches there."""
    episode = Episode(index, visit, stepped=True)
    async with (
        offline_browser() as browser,
        offline_session(browser, episode, clock_for(episode, 0, frozen=True)) as driver,
    ):
        for step in index.recording.steps[visit]:
            if (error := await driver.repeat(step)) and step.kind not in OPTIONAL_STEPS:
                raise BrowserLost(f'The demonstration does not replay: "{step}" failed: {error} Capture it again.')
        for _ in range(FINAL_WAITS):
            if answers := await selected(driver.window.tab, selector):
                return driver.window.tab.main.url, answers
            await driver.do([])
        raise WobrecError(
            f'"{selector}" matches nothing visible on the demonstration\'s last page, '
            f"{driver.window.tab.main.url}. Check the selector."
        )
