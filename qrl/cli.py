"""The command line. Each command imports its work only when it runs, so that `--help` is quick."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from qrl.errors import TrainingError, UserError

app = typer.Typer(
    help="Train language models, by reinforcement learning, to rewrite searches.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

RecipeName = Annotated[str, typer.Argument(metavar="RECIPE", help="A YAML file, or a shipped recipe such as demo.")]
Source = Annotated[str, typer.Argument(metavar="RUN|RECIPE", help="A run folder, a YAML file or a shipped recipe.")]
Overrides = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as train.steps=20.")]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(2) from error
    except TrainingError as error:
        typer.echo(f"stopped: {error}", err=True)
        raise typer.Exit(1) from error
    except BrokenPipeError:
        raise
    except OSError as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1 if error.filename is None else 2) from error


@app.command()
def train(
    recipe: RecipeName,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The run folder.", show_default="runs/RECIPE")] = None,
    json: Json = False,
) -> None:
    """Train, then evaluate. The same command resumes."""
    from qrl import commands

    with _plain_errors():
        try:
            commands.train(recipe, overrides or [], out or Path("runs", Path(recipe).stem), json)
        except KeyboardInterrupt as interrupt:
            typer.echo("Interrupted. Run the same command to go on.", err=True)
            raise typer.Exit(130) from interrupt


@app.command()
def check(recipe: RecipeName, overrides: Overrides = None, json: Json = False) -> None:
    """Validate a recipe; show a prompt, baselines and estimates."""
    from qrl import commands

    with _plain_errors():
        commands.check(recipe, overrides or [], json)


@app.command("eval")
def evaluate(source: Source, overrides: Overrides = None, json: Json = False) -> None:
    """Score the evaluation split. A recipe gives baselines only."""
    from qrl import commands

    with _plain_errors():
        commands.evaluate(source, overrides or [], json)


@app.command()
def search(
    source: Source,
    arguments: Annotated[list[str], typer.Argument(metavar="QUERY [KEY=VALUE]...")],
    json: Json = False,
) -> None:
    """Run one query on the backend."""
    from qrl import commands

    with _plain_errors():
        commands.search(source, arguments, json)


@app.command()
def score(
    source: Source,
    arguments: Annotated[list[str], typer.Argument(metavar="FILE [KEY=VALUE]...")],
    side: Annotated[str | None, typer.Option(help="query or item. A run's stage implies it.")] = None,
    stage: Annotated[int | None, typer.Option(help="A run's RL stage, counted from 1.")] = None,
    json: Json = False,
) -> None:
    """Reward {"id", "completion"} lines, without a model."""
    from qrl import commands

    with _plain_errors():
        commands.score(source, arguments, side, stage, json)


@app.command()
def plugins(name: Annotated[str | None, typer.Argument(help="Show its options.")] = None, json: Json = False) -> None:
    """List the installed plugins and shipped recipes."""
    from qrl import commands

    with _plain_errors():
        commands.plugins(name, json)


def main() -> None:
    sys.exit(app(prog_name="qrl"))
