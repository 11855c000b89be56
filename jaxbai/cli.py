"""The command line. Each command imports what it needs, so that help comes at once."""

import atexit
import gc
import inspect
import io
import os
import runpy
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxbai.core.checks import InputError

app = typer.Typer(
    help="Simulate bandits under attack.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
data = typer.Typer(help="Public data sets.", no_args_is_help=True)
app.add_typer(data, name="data")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a finished sweep.")]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin",
        exists=True,
        dir_okay=False,
        help="A Python file to run first, which registers your own learners or adversaries.",
    ),
]
_SUMMARY_ROWS = 500


@app.command()
def run(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.toml", help="The sweep to run.")],
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    plugins: Plugins = None,
    keep: Annotated[
        str | None,
        typer.Option(metavar="trials|summary", help="Store each trial, or only summaries."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play on this Dask scheduler's workers.")
    ] = None,
    chunk: Annotated[
        int | None, typer.Option(help="Trials to store at a time; automatic by default.")
    ] = None,
    cache: Annotated[
        bool, typer.Option("--cache", help="Keep compiled programs in your own cache folder.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print its size, memory, disk and time, and stop.")
    ] = False,
) -> None:
    """Run a sweep, or resume it, and print the means of each cell."""
    from jaxbai.sweep.cache import cache_compilations
    from jaxbai.sweep.runner import Sweep
    from jaxbai.sweep.spec import read_spec

    _load(plugins)
    if cache:
        cache_compilations()
    given = read_spec(spec)
    if keep is not None:
        given["keep"] = keep
    sweep = Sweep(
        **given, out=out, scheduler=scheduler, chunk=chunk, inputs=[spec, *(plugins or [])]
    )
    if dry_run:
        print(sweep.forecast())
        return
    try:
        table = sweep.summarise().table()
    except KeyboardInterrupt:
        print(f"\nStopped. Finished trials are in {out}; run this again to go on.", file=sys.stderr)
        os._exit(130)  # after a second Ctrl-C, Python would still wait for the trials under way
    means = dict.fromkeys(
        table.select_dtypes("float").columns.difference(sweep.manifest["axes"]), 2
    )
    print(
        table.round(means).astype(object).fillna("-").to_string(index=False, max_rows=_SUMMARY_ROWS)
    )
    kept = "stored" if sweep.manifest["keep"] == "trials" else "summarised"
    print(f"\n{len(table) * sweep.manifest['trials']:,} trials are {kept} in {out}")


@app.command()
def export(
    folder: Folder,
    file: Annotated[Path, typer.Argument(help="A .csv, .parquet or .nc file to write.")],
    curves: Annotated[
        bool, typer.Option("--curves", help="One row for each trial and time instead.")
    ] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="One row for each cell instead.")
    ] = False,
) -> None:
    """Write one row for each trial."""
    from jaxbai.sweep import exports

    exports.export(folder, file, curves=curves, summary=summary)
    print(file)


@app.command()
def plot(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="Where to put them; DIR by default.")] = None,
    x: Annotated[str | None, typer.Option(help="The swept parameter to plot against.")] = None,
) -> None:
    """Draw the game's usual figures, as PNG and PDF."""
    from jaxbai.plot import save_all
    from jaxbai.sweep.stored import load_for_plots

    print(*save_all(load_for_plots(folder), out or folder, x), sep="\n")


@app.command()
def reproduce(
    names: Annotated[
        list[str] | None, typer.Argument(help="figure-2, appendix-c and so on; all by default.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for figures and trials.")] = Path("results"),
    pkis2: Annotated[Path | None, typer.Option(help="The table for Figures 4 and 5.")] = None,
    trials: Annotated[int, typer.Option(help="Trials in each cell.")] = 250,
) -> None:
    """Run the papers' experiments, and print each claim beside the measured value."""
    from jaxbai.reproduce import experiments

    for figure, claims in experiments.reproduce(names or [], out, pkis2, trials).items():
        print(f"{f'{out / figure}.png':<45} {'paper':<18} measured")
        for row in claims.itertuples():
            verdict = {True: "agrees", False: "DIFFERS"}.get(row.agrees, "")
            print(f"  {row.claim:<43} {row.paper:<18} {row.measured:<27} {verdict}")
            if row.note:
                print(f"    {row.note}")
        print()
    if not names and not pkis2:
        print("For Figures 4 and 5, run `jaxbai data fetch pkis2` and add --pkis2 pkis2.xlsx.")


@app.command()
def attack(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.toml", help="A sweep with no adversary.")],
    out: Annotated[Path, typer.Option(help="The folder for the adversary and its plots.")],
    plugins: Plugins = None,
    objective: Annotated[
        str | None, typer.Option(help="rank, guarantee or target; for duels, regret.")
    ] = None,
    target: Annotated[int | None, typer.Option(help="The rank of the arm to get picked.")] = None,
    policy: Annotated[str, typer.Option(metavar="network|table", help="Its form.")] = "network",
    blind: Annotated[bool, typer.Option("--blind", help="Hide the samples from it.")] = False,
    method: Annotated[
        str, typer.Option(metavar="evolution|relaxed", help="How to find gradients.")
    ] = "evolution",
    steps: Annotated[
        int | None, typer.Option(help="Steps of training; automatic by default.")
    ] = None,
) -> None:
    """Train an adversary against the spec's learner, for specs to play as `learned`."""
    from jaxbai.plot.training import save_training
    from jaxbai.sweep.attacks import train_spec

    _load(plugins)
    form = {"policy": policy, "reads": not blind, "method": method, "steps": steps}
    trained = train_spec(spec, out, objective=objective, target=target, **form)
    print(trained, *save_training(trained, out), sep="\n")


@app.command()
def audit(
    file: Annotated[Path, typer.Argument(help="Rewards, battles, ballots or a matrix.")],
    out: Annotated[
        Path | None, typer.Option(help="An .html file or a folder; NAME-audit.html by default.")
    ] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=VALUE", help="As in a spec's [arms] table, or kind."),
    ] = None,
    learners: Annotated[
        list[str] | None,
        typer.Option("--learner", help="Repeat it for more; automatic by default."),
    ] = None,
    budgets: Annotated[
        list[float] | None, typer.Option("--budget", help="A share of the samples, or flips.")
    ] = None,
    trials: Annotated[int | None, typer.Option(help="For each learner, attack and budget.")] = None,
    horizon: Annotated[int | None, typer.Option(help="The number of duels.")] = None,
    seed: Annotated[int, typer.Option(help="Of the trials.")] = 0,
) -> None:
    """Report, in one HTML file, how much corruption each learner withstands on your data."""
    from jaxbai.audits import auditing
    from jaxbai.sweep.spec import read_fields

    report = auditing.report_path(out or Path(f"{file.stem}-audit.html"))
    chosen: dict[str, Any] = {
        "learners": learners,
        "budgets": budgets,
        "trials": trials,
        "horizon": horizon,
    }
    try:
        found = auditing.audit(file, report, fields=read_fields(fields or []), seed=seed, **chosen)
    except InputError as error:
        raise InputError(f"{error} {auditing.HOW_TO_SET}" if "`" in str(error) else error) from None
    print(found, f"The report is in {report}", sep="\n\n")


@app.command("list")
def list_parts(plugins: Plugins = None) -> None:
    """List the arms, learners and adversaries, with their parameters and defaults."""
    from jaxbai.sweep.catalog import fields_of, is_required
    from jaxbai.sweep.games import GAMES, catalog_of

    _load(plugins)
    tables = ((game, *table) for game in GAMES.values() for table in catalog_of(game).items())
    for game, role, parts in tables:
        print(f'game = "{game.NAME}"\n\n[arms]' if role == "arms" else f"[[{role}]]")
        for name, part in parts.items():
            print(f"  {name:<20}", (inspect.getdoc(part) or "").partition("\n")[0])
            for field in fields_of(part):
                default = "(automatic)" if field.default is None else f"= {field.default!r}"
                shown = default.lower() if isinstance(field.default, bool) else default
                print(f"{'':<25}{field.name}", "(required)" if is_required(field) else shown)
        print()


@data.command()
def fetch(
    name: Annotated[str, typer.Argument(help="pkis2")],
    out: Annotated[Path | None, typer.Option(help="A file or folder; here by default.")] = None,
    url: Annotated[str | None, typer.Option(help="A mirror of the same file.")] = None,
) -> None:
    """Download a data set from its publisher and check its hash."""
    from jaxbai.data import download

    print(download.fetch(name, out, url))
    print(f"Please cite {download.SOURCES[name].credit}.")


def _load(plugins: list[Path] | None) -> None:
    for path in plugins or []:
        runpy.run_path(str(path), run_name=f"plugin_{path.stem}")


def main() -> None:
    """Run the command line. Bad input ends it with a message, not a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of an arm's name
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports leave many objects and no garbage. Searching them would add a tenth to a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
