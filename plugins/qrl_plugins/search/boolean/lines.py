"""Writing any query as numbered lines, each of which can run alone."""

from collections.abc import Iterator

from qrl.api import Combination, Line
from qrl_plugins.search.boolean import references
from qrl_plugins.search.boolean.numbered import PUBMED_WORDING, lacks_combining_line
from qrl_plugins.search.boolean.render import to_pubmed
from qrl_plugins.search.boolean.syntax import ParsedLine, parse, parse_numbered, reference
from qrl_plugins.search.boolean.tree import Dates, Group, Node, Term, leaves, notes


def as_lines(text: str) -> list[Line]:
    """Return a strategy's own lines, or split one query into its blocks. Raises `QueryError` if it cannot run."""
    if strategy := parse_numbered(text):
        parsed, remarks = strategy
        lines = [_line(line) for line in parsed]
        return _with_notes(lines, [*remarks, *_unused(parsed)])
    tree, blocks = parse(text), list[Node]()
    combining = _split(tree, blocks) if isinstance(tree, Group) and _has_blocks(tree) else tree
    parsed = [ParsedLine(number, _block_text(block), block, block) for number, block in enumerate(blocks, start=1)]
    last = ParsedLine(len(blocks) + 1, to_pubmed(combining).query if blocks else _block_text(tree), combining, tree)
    lines = [*map(_line, parsed), _line(last)._replace(query=text)]
    if lacks_combining_line(text):
        return _with_notes(lines, ["no line combines the others, so the text is one query and its numbers are words"])
    return lines


def _has_blocks(tree: Node) -> bool:
    """Terms that are only ORed are one block."""
    return isinstance(tree, Group) and (tree.operator != "OR" or any(map(_has_blocks, tree.operands)))


def _split(group: Group, blocks: list[Node]) -> Group:
    """Move a group's operands to `blocks`, leaving references. `a AND b NOT c` has three, though it is two groups."""
    operands: list[Node] = []
    for operand in group.operands:
        if not operands and isinstance(operand, Group) and {operand.operator, group.operator} == {"AND", "NOT"}:
            operands.append(_split(operand, blocks))
        else:
            blocks.append(operand)
            operands.append(Term(f"#{len(blocks)}"))
    return group._replace(operands=tuple(operands))


def _block_text(block: Node) -> str:
    """Write a block so that it reads back as itself. The `1 OR 2` of `type AND (1 OR 2)` would be two lines."""
    text = to_pubmed(block).query
    if references.has_only_numbers(text):
        return to_pubmed(_in_all_fields(block)).query
    return f"({text})" if PUBMED_WORDING.search(text) else text


def _in_all_fields(node: Node) -> Node:
    if isinstance(node, Group):
        return node._replace(operands=tuple(map(_in_all_fields, node.operands)))
    return node._replace(written_tag="all") if isinstance(node, Term) else node


def _line(line: ParsedLine) -> Line:
    logic = _logic(line.own) if _references(line.own) else None
    combines = logic if logic is None or isinstance(logic, Combination) else Combination("AND", (logic,))
    dates = tuple(to_pubmed(leaf).query for leaf in leaves(line.own) if isinstance(leaf, Dates))
    return Line(line.number, line.text, to_pubmed(line.expanded).query, combines, dates, tuple(notes(line.own)))


def _logic(node: Node) -> int | str | Combination:
    """Terms that stand beside references become one operand, so that they cost one search."""
    if not isinstance(node, Group) or not _references(node):
        return to_pubmed(node).query if (number := reference(node)) is None else number
    first = node.operands[: node.operator == "NOT"]
    rest = node.operands[len(first) :]
    operands = [*first, *filter(_references, rest)]
    if terms := tuple(operand for operand in rest if not _references(operand)):
        operands.append(node._replace(operator="AND" if node.operator == "AND" else "OR", operands=terms))
    return Combination(node.operator, tuple(map(_logic, operands)))


def _references(node: Node) -> set[int]:
    return {number for leaf in leaves(node) if (number := reference(leaf)) is not None}


def _unused(lines: list[ParsedLine]) -> Iterator[str]:
    used = {lines[-1].number}
    for line in reversed(lines):
        if line.number in used:
            used |= _references(line.own)
    if unused := [f"#{line.number}" for line in lines if line.number not in used]:
        yield f"the search is its last line, #{lines[-1].number}, which does not use {', '.join(unused)}"


def _with_notes(lines: list[Line], remarks: list[str]) -> list[Line]:
    return [*lines[:-1], lines[-1]._replace(notes=(*lines[-1].notes, *remarks))]
