"""Saving what an object derives from a whole corpus, so that opening it takes no pass over that corpus."""

from collections.abc import Iterable, Mapping
from typing import Any


def derived_state(owner: object, names: Iterable[str]) -> dict[str, Any]:
    """Entries for `save_state`, with the values of some of the owner's cached properties."""
    return {name: getattr(owner, name) for name in names}


def with_derived[Owner](owner: Owner, state: Mapping[str, Any], names: Iterable[str]) -> Owner:
    """Fill in those properties. Any that the state lacks is computed when it is first used."""
    vars(owner).update({name: state[name] for name in names if name in state})
    return owner
