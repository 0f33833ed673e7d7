"""Working out which lines of a strategy lose a known study."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from qrl.core.lines import Combination, Line

Operand = int | str | Combination


class Cause(NamedTuple):
    """One reason why a strategy misses a study."""

    line: int
    excludes: bool = False
    """Whether the study matches, and a NOT takes it away."""
    terms: str = ""
    """The terms at fault, if they are written in the line beside its references."""


def in_words(reasons: Sequence[Cause]) -> str:
    """Such as `lost by #1, #2; excluded by NOT #4`."""
    named: dict[str, list[str]] = {"lost by": [], "excluded by NOT": []}
    for line, excludes, terms in reasons:
        named["excluded by NOT" if excludes else "lost by"].append(f"{terms} in #{line}" if terms else f"#{line}")
    return "; ".join(f"{verb} {', '.join(names)}" for verb, names in named.items() if names)


def several_blocks(lines: Sequence[Line]) -> Sequence[Line]:
    """The lines, or none if they make one block. Where the last line ORs the others, all of them lose every miss."""
    combines = lines[-1].combines if lines else None
    return lines if combines and combines.operator != "OR" else ()


def written_terms(operand: Operand | None) -> Iterator[str]:
    """Yield the queries that stand beside a line's references. Each needs a search of its own."""
    if isinstance(operand, Combination):
        for each in operand.operands:
            yield from written_terms(each)
    elif isinstance(operand, str):
        yield operand


def causes(lines: Sequence[Line], finds: Callable[[int | str], bool]) -> list[Cause]:
    """Why the last line misses a study. `finds` says whether a line, or one of the `written_terms`, has it.

    A line that only ORs other lines is one block, and is blamed as a whole.
    """
    combinations = {line.number: line.combines for line in lines}

    def matches(operand: Operand) -> bool:
        if not isinstance(operand, Combination):
            return finds(operand)
        first, *rest = map(matches, operand.operands)
        if operand.operator == "NOT":
            return first and not any(rest)
        return all([first, *rest]) if operand.operator == "AND" else any([first, *rest])

    def is_block(operand: Operand | None) -> bool:
        if isinstance(operand, Combination):
            return operand.operator == "OR" and all(map(is_block, operand.operands))
        return is_block(combinations[operand]) if isinstance(operand, int) else True

    def losing(operand: Operand, line: int) -> Iterator[Cause]:
        if matches(operand):
            return
        if isinstance(operand, Combination):
            kept = operand.operands[:1] if operand.operator == "NOT" else operand.operands
            yield from (cause for each in kept for cause in losing(each, line))
            yield from (cause for each in operand.operands[len(kept) :] for cause in excluding(each, line))
        elif isinstance(operand, str):
            yield Cause(line, terms=operand)
        elif (combination := combinations[operand]) and not is_block(combination):
            yield from losing(combination, operand)
        else:
            yield Cause(operand)

    def excluding(operand: Operand, line: int) -> Iterator[Cause]:
        if not matches(operand):
            return
        if isinstance(operand, Combination):
            yield from (cause for each in operand.operands for cause in excluding(each, line))
        else:
            yield Cause(line, True, operand) if isinstance(operand, str) else Cause(operand, True)

    last = lines[-1]
    return list(dict.fromkeys(losing(last.combines or last.number, last.number)))
