"""The slots that clicks in lists, tables and menus suggest, with the other entries as their values."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qs, urljoin, urlsplit

from recorder.browser.observe import Node
from storage.records.demonstration import Element, Step
from task_builder.authoring.outline import Outline, Row
from task_builder.authoring.suggested_fields import FIELD_ROLES, VALUE_LIMIT, Suggested, label_before
from task_builder.authoring.suggested_names import identifier, member_of
from task_builder.examples import target_of
from task_builder.text.words import fold, shows

CHOICE_ROLES = ("option", "menuitemradio", "menuitemcheckbox")
CONTROL_ROLES = ("link", "button", "checkbox", *FIELD_ROLES)
CODE_ATTRIBUTE = re.compile(r"data-(.*-)?(id|value|code|key)")


@dataclass(frozen=True)
class Seen:
    """A step, and the page just before it."""

    step: Step
    page: Outline

    @property
    def node(self) -> Node | None:
        return target_of(self.step, self.page.dom)


def menu_choice(opener: Seen, click: Seen) -> Suggested | None:
    """A value chosen in a menu that the step before opened, such as a label. A command in a menu is none."""
    node, element, page = click.node, click.step.element, click.page
    if node is None or element is None or opener.step.element is None or opener.step.url != click.step.url:
        return None
    was_shown = any(each["uid"] == node["uid"] for each in opener.page.dom)
    if was_shown or not page.title(node):
        return None
    row = page.row_of(node)
    entries = page.column(node, row) if row else [node]
    roles = {each["role"] for each in page.lineage(node)}
    has_code = any(CODE_ATTRIBUTE.fullmatch(name) for name in element.attributes) and element.role != "button"
    if not ("listbox" in roles or roles.intersection(CHOICE_ROLES) or has_code or _differ_in_query(entries)):
        return None
    values = _titles(page, entries)
    words = opener.step.element.name or opener.step.element.text
    if not words or words in values:  # a closed list shows its present value in place of a name
        words = label_before(opener.step, opener.page.dom) or "choice"
    return Suggested(identifier(member_of(words) or words), page.title(node), "choice", values)


def opened_record(click: Seen, after: Outline, kind: str) -> Suggested | None:
    """The record that a link in a list leads to. `kind` is what the way there called such records, or ""."""
    node, page = click.node, click.page
    row = page.row_of(node) if node and node["role"] == "link" and not page.is_site_menu(node) else None
    if node is None or row is None or _stays_with_record(node, click.step.url):
        return None
    row = _across_lists(page, row)
    title, listed = page.title(node), _kind_in_heading(page, row)
    entries = [each for each in page.column(node, row) if _address_shape(each) == _address_shape(node)]
    titles = _titles(page, entries)
    # "Books" in a list of sections leads to "Select a book", while a record's page is headed with its name.
    is_headed = any(shows(each["name"], title) for each in after.dom if each["role"] in ("heading", "main"))
    is_numbered = _has_number(node) and len({_without_numbers(each) for each in entries}) == 1
    if len(titles) > 1:
        is_record = is_headed or is_numbered
    else:
        # A link with no row around it only stands beside other links, and "New book" under "Books" is a command.
        is_entry = len(entries) == 1 and row.node is not node
        is_of_kind = bool(listed) and not fold(title).endswith(f" {listed}")
        is_record = is_entry and is_headed and (is_numbered or is_of_kind)
    if not title or not is_record:
        return None
    name = _field_holding(node, title) or kind or listed or page.column_heading(node) or "page"
    return Suggested(identifier(name), title, "choice", titles)


def record_of_control(click: Seen, kind: str) -> Suggested | None:
    """The record in whose row a control was used, where each row has such a control, as with "Delete"."""
    node, element, page = click.node, click.step.element, click.page
    if node is None or element is None or page.is_site_menu(node):
        return None
    row = page.row_of(node)
    if row is None:
        return None
    row = _across_lists(page, row)
    if not _is_in_each_row(page, node, row):
        return _named_in_button(page, node, row, kind)
    worded = [each for each in page.within(row.node) if each["text"] and each["tag"] not in ("option", "label")]
    for naming in sorted(worded, key=_unlikeliness_as_name):
        title, titles = page.title(naming), _titles(page, page.column(naming, row))
        if len(titles) > 1 and _is_near(element, title):
            name = kind or _kind_in_heading(page, row) or page.column_heading(naming) or "item"
            return Suggested(identifier(name), title, "choice", titles)
    return None


def chooses_list(change: Seen, slot: Suggested) -> bool:
    """Whether a row's select moves it: it offers the heading that the row is under, and another heading was chosen."""
    node, page = change.node, change.page
    row = page.row_of(node) if node else None
    if row is None:
        return False
    headings = {page.title(each) for each in page.dom if each["role"] == "heading"}
    return _heading_over(page, row) in slot.values and slot.value in headings


def listed_with(value: str, pages: Iterable[Outline]) -> tuple[str, ...]:
    """The entries of the lists and table columns that show the value."""
    found: dict[str, None] = {}
    for page in pages:
        node = next((each for each in page.dom if each["text"] and fold(each["text"]) == fold(value)), None)
        row = page.row_of(node) if node and not page.is_site_menu(node) else None
        if node and row:
            found |= dict.fromkeys(_titles(page, page.column(node, row)))
    return tuple(found)[:VALUE_LIMIT] if len(found) > 1 else ()


def _named_in_button(page: Outline, button: Node, row: Row, kind: str) -> Suggested | None:
    """Of buttons that share their first word, as "Add Bag" and "Add Meal" do, the rest names a record."""
    verb, _, title = page.title(button).partition(" ")
    labels = _titles(page, page.column(button, row))
    if button["role"] != "button" or len(labels) < 2 or not all(each.startswith(f"{verb} ") for each in labels):
        return None
    return Suggested(identifier(kind or "item"), title, "choice", tuple(each.partition(" ")[2] for each in labels))


def _is_in_each_row(page: Outline, control: Node, row: Row) -> bool:
    """Buttons and fields must have the same words in each row. A form's fields are in rows too, with other words."""
    column = page.column(control, row)
    if control["role"] == "checkbox" or (control["role"] in FIELD_ROLES and not control["name"]):
        names = {re.sub(r"\d+", "", each["attributes"].get("name", "")) for each in column}
        return len(column) > 1 and len(names) == 1
    return sum(page.title(each) == page.title(control) for each in column) > 1


def _unlikeliness_as_name(node: Node) -> tuple[bool, bool]:
    return not any(map(str.isalpha, node["text"])), node["role"] not in ("heading", "link")


def _is_near(element: Element, title: str) -> bool:
    """Whether the step recorded the title with its element. Only then can another row be found by it."""
    return shows(f"{element.context} | {element.name}", title)


def _titles(page: Outline, nodes: Iterable[Node]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(page.title, nodes))))[:VALUE_LIMIT]


def _across_lists(page: Outline, row: Row) -> Row:
    """Adds the rows of the page's other lists that are built alike, unless their heading names another kind."""
    parts, kind = _parts(page, row.node), _kind_in_heading(page, row)
    alike = (each for each in page.rows_of_other_lists(row) if _parts(page, each) == parts)
    same_kind = (each for each in alike if not kind or _kind_in_heading(page, Row(each, ())) in ("", kind))
    return Row(row.node, (*row.others, *same_kind))


def _parts(page: Outline, row: Node) -> set[tuple[str, str]]:
    """The roles of a row's controls, and where its links lead."""
    return {(each["role"], _without_numbers(each)) for each in page.within(row) if each["role"] in CONTROL_ROLES}


def _kind_in_heading(page: Outline, row: Row) -> str:
    return member_of(_heading_over(page, row))


def _heading_over(page: Outline, row: Row) -> str:
    rows = {each["uid"] for other in row.others for each in page.within(other)}
    headings = (each for each in page.before(row.node) if each["role"] == "heading" and each["uid"] not in rows)
    heading = next(headings, None)
    return (heading["text"] or heading["name"]) if heading else ""


def _address(link: Node) -> str:
    return link["attributes"].get("href", "")


def _stays_with_record(link: Node, page_url: str) -> bool:
    """Whether the link leads to a tab or a form of the record that is open, as from /books/7 to /books/7/edit."""
    record = re.match(r".*/\d+(?=/|$)", urlsplit(page_url).path)
    if record is None or _address(link).startswith("#"):
        return False
    try:
        target = urlsplit(urljoin(page_url, _address(link)))
    except ValueError:
        return False
    is_part = re.fullmatch(rf"{re.escape(record[0])}(/[^/\d]*)?/?", target.path)
    return bool(is_part) and not re.search(r"=\d", target.query)


def _field_holding(link: Node, title: str) -> str:
    """The name of the query's field that has the title, as in `?district=Harbour`, unless it is as short as "id"."""
    fields = parse_qs(_address(link).partition("#")[0].partition("?")[2])
    return next((name for name, values in fields.items() if title in values and len(name) > 3), "")


def _address_shape(link: Node) -> tuple[int, set[str]]:
    path, _, query = _address(link).partition("#")[0].partition("?")
    return path.count("/"), set(parse_qs(query))


def _has_number(link: Node) -> bool:
    """Whether the address has an id that is more than the link's own words, as a page number is."""
    after_host = re.sub(r"^\w*:?//[^/]*", "", _address(link))
    return bool(re.search(r"[/=]\d+\b", after_host)) and not link["name"].isdigit()


def _without_numbers(link: Node) -> str:
    return re.sub(r"\d+", "", _address(link))


def _differ_in_query(links: Sequence[Node]) -> bool:
    """Whether the links show one page in several ways, as a filter's do."""
    addresses = [_address(each).partition("?") for each in links]
    return len({path for path, _, _ in addresses}) == 1 and len({query for _, _, query in addresses}) > 1
