"""The command line. Each command imports its work only when it runs, so that `--help` is quick."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from qrl.core.errors import TrainingError, UserError
from qrl.rl.allocator import is_out_of_memory

app = typer.Typer(
    help="Train search rewriters by reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

RecipeName = Annotated[str, typer.Argument(metavar="RECIPE", help="A YAML file, or a shipped recipe such as demo.")]
Source = Annotated[str, typer.Argument(metavar="RUN|RECIPE", help="A run folder, a YAML file or a shipped recipe.")]
RunFolder = Annotated[str, typer.Argument(metavar="RUN", help="A run folder.")]
Side = Annotated[str, typer.Option(help="query or item.")]
RunOut = Annotated[Path | None, typer.Option(help="The run folder.", show_default="runs/RECIPE")]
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
    except KeyboardInterrupt as interrupt:
        typer.echo("Interrupted. Run the same command to go on.", err=True)
        raise typer.Exit(130) from interrupt
    except BrokenPipeError:
        raise
    except OSError as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1 if error.filename is None else 2) from error
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        typer.echo("stopped: out of memory. Stop other programs, then run the same command to go on", err=True)
        raise typer.Exit(1) from error


@contextmanager
def _warnings_once() -> Iterator[None]:
    """Print each distinct warning of the `qrl` logger once, since a command may read the same file several times."""
    from qrl.display.results import warn

    warn_once = lru_cache(1024)(warn)  # A server may meet new ones without end.

    class Printer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warn_once(record.getMessage())

    logger, printer = logging.getLogger("qrl"), Printer()
    logger.addHandler(printer)
    try:
        yield
    finally:
        logger.removeHandler(printer)


def _run(command: str, *arguments: object) -> None:
    """Call `qrl.cli.commands.MODULE.FUNCTION`."""
    module, _, function = command.partition(".")
    with _plain_errors(), _warnings_once():
        getattr(import_module(f"qrl.cli.commands.{module}"), function or module)(*arguments)


@app.command()
def init(
    kind: Annotated[str, typer.Argument(help="recipe, reward, backend or generator.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...|NAME", help="Your data, or a plugin's name.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Where to write.", show_default="recipe.yaml, or NAME")] = None,
    policy: Annotated[
        str | None, typer.Option(help="selector, or lm for a language model.", show_default="selector if it suits")
    ] = None,
    generator: Annotated[
        str | None, typer.Option(help="What a selector writes: terms or keywords.", show_default="by the judgments")
    ] = None,
) -> None:
    """Write a recipe for your files, or a plugin package."""
    _run("init", kind, arguments or [], out, policy, generator)


@app.command()
def check(
    recipe: RecipeName,
    overrides: Overrides = None,
    out: RunOut = None,
    sample: Annotated[bool, typer.Option("--sample", help="Load the model, and score its own samples.")] = False,
    json: Json = False,
) -> None:
    """Validate a recipe; show a prompt, baselines and estimates."""
    _run("check", recipe, overrides or [], out, sample, json)


@app.command()
def train(recipe: RecipeName, overrides: Overrides = None, out: RunOut = None, json: Json = False) -> None:
    """Train, then evaluate. The same command resumes."""
    _run("train", recipe, overrides or [], out, json)


@app.command("eval")
def evaluate(
    arguments: Annotated[list[str], typer.Argument(metavar="RUN...|RECIPE [KEY=VALUE]...")],
    prompted: Annotated[bool, typer.Option("--prompted", help="Also score the recipe's model, untrained.")] = False,
    trec: Annotated[Path | None, typer.Option(help="A folder for each system's TREC run file, and the qrels.")] = None,
    json: Json = False,
) -> None:
    """Score the evaluation split, of one run or several. A recipe gives baselines only."""
    _run("evaluate", arguments, prompted, trec, json)


@app.command()
def report(
    run: RunFolder,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The HTML file.", show_default="RUN/report.html")] = None,
) -> None:
    """Explain a run's result on one offline page."""
    _run("report", run, overrides or [], out)


@app.command()
def rewrite(
    source: Source,
    arguments: Annotated[list[str] | None, typer.Argument(metavar="TEXT|FILE [KEY=VALUE]...")] = None,
    field: Annotated[list[str] | None, typer.Option(metavar="NAME=TEXT", help="A field, such as P=adults.")] = None,
    side: Side = "query",
    explain: Annotated[bool, typer.Option("--explain", help="Say where each term of a strategy came from.")] = False,
    seeds: Annotated[Path | None, typer.Option(metavar="FILE", help="Known studies that it should find.")] = None,
    max_hits: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most records to screen.")] = None,
    json: Json = False,
) -> None:
    """Rewrite one input, or a file of them, with a run's model or by a recipe's rule."""
    _run("rewrite", source, arguments or [], field or [], side, explain, seeds, max_hits, json)


@app.command()
def serve(
    run: RunFolder,
    overrides: Overrides = None,
    side: Side = "query",
    host: Annotated[str, typer.Option(help="The server has no login, so guard any other address.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    cache_mb: Annotated[int, typer.Option(min=0, help="Memory for the answers to repeats. 0 keeps none.")] = 32,
) -> None:
    """Rewrite over HTTP, with a page for trying inputs."""
    _run("serve", run, overrides or [], side, host, port, cache_mb)


@app.command()
def export(
    run: RunFolder,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The folder to write in.", show_default="RUN/export")] = None,
    form: Annotated[
        str | None, typer.Option("--format", help="jsonl, csv, opensearch or bundle.", show_default="jsonl")
    ] = None,
    queries: Annotated[
        Path | None, typer.Option(help="The queries to write rewrites of.", show_default="the run's own")
    ] = None,
    json: Json = False,
) -> None:
    """Write the rewrites of a run's items and queries as files for a search engine."""
    _run("export", run, overrides or [], out, form, queries, json)


@app.command()
def refresh(
    run: RunFolder,
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as data.items=new.csv.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The new run folder.", show_default="RUN-refreshN")] = None,
    json: Json = False,
) -> None:
    """Carry a run's models over to a changed catalogue, without training."""
    _run("refresh", run, overrides or [], out, json)


@app.command()
def index(source: Source, overrides: Overrides = None, json: Json = False) -> None:
    """Build a recipe's index, or rewrite a run's new items."""
    _run("search.index", source, overrides or [], json)


@app.command()
def search(
    source: Source,
    arguments: Annotated[list[str], typer.Argument(metavar="QUERY|FILE [KEY=VALUE]...")],
    lines: Annotated[bool, typer.Option("--lines", help="Show numbered lines, each with its hits.")] = False,
    seeds: Annotated[Path | None, typer.Option(metavar="FILE", help="Known studies that it should find.")] = None,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a record of it, as .md or .csv.")] = None,
    json: Json = False,
) -> None:
    """Run one query on the backend, or check a strategy."""
    _run("search", source, arguments, lines, seeds, record, json)


@app.command()
def score(
    source: Source,
    arguments: Annotated[list[str], typer.Argument(metavar="FILE [KEY=VALUE]...")],
    side: Annotated[str | None, typer.Option(help="query or item. A run's stage implies it.")] = None,
    stage: Annotated[int | None, typer.Option(help="A run's RL stage, counted from 1.")] = None,
    json: Json = False,
) -> None:
    """Reward {"id", "completion"} lines, without a model."""
    _run("score", source, arguments, side, stage, json)


@app.command()
def plugins(
    name: Annotated[str | None, typer.Argument(help="Show its options.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema of a recipe, for editors.")] = False,
    json: Json = False,
) -> None:
    """List the installed plugins and shipped recipes."""
    _run("plugins", name, schema, json)


def main() -> None:
    """Run the `qrl` program. It owns its process, so it lets a model on a CPU tune the memory allocator."""
    os.environ.setdefault("QRL_KEEP_FREED_MEMORY", "1")
    try:
        app(prog_name="qrl")
    finally:
        # Collecting torch's objects at exit takes a second. triton would report those that are left as leaks.
        if "triton" not in sys.modules:
            gc.freeze()
