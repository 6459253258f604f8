"""Finding the lists, rows and labels around an element of an observed page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from recorder.browser.observe import Node

ROW_ROLES = ("row", "listitem", "option", "article", "treeitem")
CELL_TAGS = ("td", "th")
MENU_BAR_ROLES = ("navigation", "tablist", "menubar", "toolbar")
ROW_DEPTH = 6  # how many levels above an element its row may be
GROUP_DEPTH = 4  # how many levels above a row the block may be that is repeated for each list


@dataclass(frozen=True)
class Row:
    """An entry of a list or a table, and the other entries."""

    node: Node
    others: tuple[Node, ...]


class Outline:
    """The tree of one observation's elements, which come in document order."""

    def __init__(self, dom: Sequence[Node]) -> None:
        self.dom = dom
        self._by_uid = {node["uid"]: node for node in dom}
        self._children: dict[str, list[Node]] = defaultdict(list)
        for node in dom:
            self._children[node["parent"]].append(node)

    def lineage(self, node: Node) -> Iterator[Node]:
        """The node, its parent, and so on."""
        current: Node | None = node
        while current:
            yield current
            current = self._by_uid.get(current["parent"])

    def within(self, node: Node) -> Iterator[Node]:
        """The node and all that it contains."""
        waiting = [node]
        while waiting:
            current = waiting.pop()
            yield current
            waiting += reversed(self._children[current["uid"]])

    def before(self, node: Node) -> Iterator[Node]:
        """What comes before the node, nearest first."""
        return reversed(self.dom[: self.dom.index(node)])

    def title(self, node: Node) -> str:
        """A node's own words. For a card that only holds other elements, its heading or else its first words."""
        worded = [each for each in self.within(node) if each["text"]]
        if not worded:
            return node["name"]
        chosen = node if node["text"] else next((each for each in worded if each["role"] == "heading"), worded[0])
        return chosen["name"] or chosen["text"]

    def is_site_menu(self, node: Node) -> bool:
        """Whether the node is in the site's own menus, header or footer, where links are not records."""
        roles = {each["role"] for each in self.lineage(node)}
        is_page_margin = bool(roles & {"banner", "contentinfo"}) and not roles & {"main", "article"}
        return is_page_margin or not roles.isdisjoint(MENU_BAR_ROLES)

    def row_of(self, node: Node) -> Row | None:
        """The nearest row that the markup declares, or else the nearest block that is repeated with such a node."""
        around = list(islice(self.lineage(node), ROW_DEPTH))
        declared = next((each for each in around if each["role"] in ROW_ROLES), None)
        for block in filter(None, [declared, *around]):
            siblings = (each for each in self._children[block["parent"]] if each is not block)
            row = Row(block, tuple(each for each in siblings if _is_repeat(each, block)))
            if block["tag"] not in CELL_TAGS and len(self.column(node, row)) > 1:
                return row
            if block is declared and block["role"] != "row":  # a table's only row may just lay out the page
                return Row(block, ())
        return Row(declared, ()) if declared else None

    def rows_of_other_lists(self, row: Row) -> Iterator[Node]:
        """Where the block around the row's list is repeated, as a board's columns are, the rows of those blocks."""
        way_down: list[Node] = []
        for group in islice(self.lineage(row.node), 1, GROUP_DEPTH + 1):
            for sibling in self._children[group["parent"]]:
                is_repeat = sibling is not group and _is_repeat(sibling, group)
                if other_list := self._follow(sibling, way_down) if is_repeat else None:
                    yield from (each for each in self._children[other_list["uid"]] if _is_repeat(each, row.node))
            way_down.insert(0, group)

    def column(self, node: Node, row: Row) -> list[Node]:
        """The node and its counterparts in the other rows, in the page's order."""
        lineage = list(self.lineage(node))
        way_down = list(reversed(lineage[: lineage.index(row.node)]))
        counterparts = (self._follow(other, way_down) for other in row.others)
        found = {each["uid"] for each in counterparts if each and _is_alike(each, node)} | {node["uid"]}
        return [each for each in self.dom if each["uid"] in found]

    def column_heading(self, node: Node) -> str:
        """The heading of the table column that the node is in, or ""."""
        cell = next((each for each in self.lineage(node) if each["tag"] in CELL_TAGS), None)
        table = next((each for each in self.lineage(node) if each["tag"] == "table"), None)
        if cell is None or table is None:
            return ""
        first_row = next(each for each in self.within(table) if each["tag"] == "tr")
        headings, place = self._children[first_row["uid"]], self._children[cell["parent"]].index(cell)
        if first_row["uid"] == cell["parent"] or place >= len(headings) or headings[place]["tag"] != "th":
            return ""
        return self.title(headings[place])

    def _follow(self, start: Node, way_down: Sequence[Node]) -> Node | None:
        """Goes down from `start` as `way_down` goes down from its own row."""
        current = start
        for model in way_down:
            place = self._fellows(model["parent"], model).index(model)
            fellows = self._fellows(current["uid"], model)
            if place >= len(fellows) or fellows[place]["tag"] != model["tag"]:
                return None
            current = fellows[place]
        return current

    def _fellows(self, parent: str, model: Node) -> list[Node]:
        """The children among which the model's place is counted: those of its tag, or all the cells of a row."""
        tags = CELL_TAGS if model["tag"] in CELL_TAGS else (model["tag"],)
        return [each for each in self._children[parent] if each["tag"] in tags]


def _classes_apart(one: Node, other: Node) -> int:
    return len(set(one["classes"].split()) ^ set(other["classes"].split()))


def _is_repeat(sibling: Node, row: Node) -> bool:
    """Declared rows may have any classes. Other blocks may differ as "card odd" and "card even" do."""
    if (sibling["tag"], sibling["role"]) != (row["tag"], row["role"]):
        return False
    if row["role"] in ROW_ROLES or sibling["classes"] == row["classes"]:
        return True
    shares_a_class = not set(sibling["classes"].split()).isdisjoint(row["classes"].split())
    return _classes_apart(sibling, row) <= (2 if shares_a_class else 1)


def _is_alike(one: Node, other: Node) -> bool:
    """One class more or less is allowed for, such as "selected"."""
    return one["role"] == other["role"] and (one["role"] in ROW_ROLES or _classes_apart(one, other) <= 1)
