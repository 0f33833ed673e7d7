"""The Python reference names all that is public, with the right arguments."""

import inspect
import re
from pathlib import Path

import pytest

import qrl
from qrl import api, testing

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text()


@pytest.mark.parametrize("module", [api, testing])
def test_the_reference_names_each_public_name(module):
    assert set(module.__all__) <= set(re.findall(r"`(\w+)[`(]", PAGE))


def test_the_reference_gives_each_function_its_parameters():
    functions = {name: getattr(module, name) for module in (api, testing) for name in module.__all__}
    functions |= {f"qrl.{name}": getattr(qrl, name) for name in ("train", "evaluate", "refresh", "load")}
    shown = {name: re.findall(r"(?:^|, )\**(\w+)", text) for name, text in re.findall(r"`([\w.]+)\((.*?)\)`", PAGE)}
    for name, function in functions.items():
        if inspect.isfunction(function):
            assert shown[name] == list(inspect.signature(function).parameters), name
