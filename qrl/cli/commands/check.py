from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qrl.cli.commands.common import answer, opened
from qrl.cli.display import printable, say, show_evaluation, table, warn
from qrl.core.errors import UserError
from qrl.evaluation.evaluate import evaluate
from qrl.runs.folder import Run
from qrl.training.forecast import forecast
from qrl.training.planning import plans
from qrl.training.probe import probe

IDS_SHOWN = 10
ENOUGH_VARIETY = 0.25


def check(recipe: str, overrides: Sequence[str], out: Path, sample: bool, as_json: bool) -> None:
    with opened(recipe, overrides) as (task, _):
        task.require_trainable()
        commands, sides = plans(task, Run(out)), task.recipe.sides
        try:
            task.recipe.require_installed()
        except UserError as error:
            warn(str(error))
        baselines, cost = evaluate(task, {}).summary(), forecast(task)
        queries = [*task.train, *task.validation, *task.eval]
        unreachable = task.recipe.backend.unreachable(task.corpus("item"), queries, task.judgments_of(queries))
        probes = {name: probe(task, name, sample) for name in task.recipe.rl_sides()}
    report = {
        "queries": {"train": len(task.train), "validation": len(task.validation), "eval": len(task.eval)},
        "left_out": task.dropped,
        "data": dict(task.notes),
        "unreachable": unreachable,
        "steps": {name: sides[name].train.total_steps(len(task.rl_inputs(name))) for name in probes},
        "rounds": task.recipe.rounds,
        "prompts": {name: task.first_prompt(name).messages() for name in sides}
        | {n: p.prompt for n, p in probes.items()},
        "samples": {name: each.samples for name, each in probes.items()},
        "varied": {name: each.varied for name, each in probes.items()},
        "commands": commands,
        "estimate": asdict(cost),
    }
    answer(report | baselines, as_json, lambda report: _show(report, sample, str(cost)))


def _show(report: Mapping[str, Any], sampled: bool, cost: str) -> None:
    say("Queries: {train} to train on, {validation} to validate, {eval} to evaluate.".format(**report["queries"]))
    for reason, count in report["left_out"].items():
        if count:
            say(f"Left out of training: {count} that {reason}.")
    for note, count in report["data"].items():
        say(f"{count:,} {note}.")
    for reason, ids in report["unreachable"].items():
        if distinct := list(dict.fromkeys(ids)):
            listed = printable(", ".join(distinct[:IDS_SHOWN])) + (", …" if distinct[IDS_SHOWN:] else "")
            say(f"{len(ids):,} relevant ids {reason}, and count as missed: {listed}")
    steps = ", ".join(f"{count} {side} steps" for side, count in report["steps"].items())
    say(f"Rounds: {report['rounds']}, each of {steps}.")
    for side, messages in report["prompts"].items():
        say(f"\nA prompt of the {side} side:")
        for message in messages:
            say(f"  {message['role']}:")
            say("\n".join(f"    {printable(line)}" for line in message["content"].splitlines()))
    for side, samples in report["samples"].items():
        say(f"\nScored {side} samples, " + ("from the base model:" if sampled else "made from the inputs' own words:"))
        rows = ([each["id"], each["completion"][:100], _reward(each["reward"])] for each in samples)
        table(["id", "completion", "reward"], rows)
        share = report["varied"][side]
        verdict = "enough to learn from" if share >= ENOUGH_VARIETY else "too few: a group that ties teaches nothing"
        say(f"Rewards vary for {share:.0%} of the inputs tried, which is {verdict}.")
    show_evaluation(report)
    for name, command in report["commands"].items():
        say(f"The command of {name}:\n{command}\n")
    say(cost)


def _reward(value: float | None) -> str:
    return "unscorable" if value is None else f"{value:.4g}"
