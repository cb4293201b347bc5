"""The commands and their options."""

from collections.abc import Callable
from pathlib import Path

import click

from ... import __version__

_EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
_NEW = click.Path(dir_okay=False, path_type=Path)


Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def _options(*options: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_reading = _options(
    click.argument(
        "data", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
    ),
    click.option(
        "--columns", help="Use these columns: names or numbers from 1, with commas between."
    ),
    click.option("--ignore", help="Leave these columns out."),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option(
        "--delimiter", help=r"Between fields, such as ';', tab or space.  [default: detected]"
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if ambiguous."
    ),
    click.option(
        "--sheet", help="Of a workbook: its name, or its number from 1.  [default: the first]"
    ),
    click.option(
        "--missing",
        type=click.Choice(["ignore", "error"]),
        default="ignore",
        help="What to do about empty cells, NA and the like.",
    ),
    click.option("--encoding", default="utf-8", help="Such as cp1252 or utf-16."),
)
_writing = _options(
    click.option(
        "-o", "--output", type=_NEW, help="A .csv, .tsv, .parquet, .xlsx or .npy file for the rows."
    ),
    click.option("--label-column", default="cluster", help="The name of the added column."),
    click.option("--plot", type=_NEW, help="Draw a picture in this file."),
    click.option(
        "--json", "as_json", is_flag=True, help="Print a summary as JSON, and not the rows."
    ),
)
_fitting = _options(
    click.option(
        "--metric", default="euclidean", help="NAME or NAME:key=value,..., as periodic:period=360."
    ),
    click.option("--init", default="k-means++", help="An initialiser, in the same form."),
    click.option(
        "--stop", multiple=True, help="A stopping rule, in the same form; may be repeated."
    ),
    click.option("--max-iter", type=int),
    click.option("--weights", help="The column that holds each row's weight."),
    click.option("--scale", type=click.Choice(["standard", "minmax", "robust"])),
    click.option("--trim", type=float, help="The share of outliers, which are labelled -1."),
    click.option("--refine", type=click.Choice(["auto", "thorough", "none"])),
    click.option("--seed", "rng", type=int, default=0, help="The same seed gives the same result."),
    click.option(
        "--order", type=click.Choice(["size", "center"]), help="Number the clusters by this."
    ),
    click.option("--threads", type=int),
    click.option("--progress/--no-progress", default=None),
    click.option("--save", type=_NEW, help="Write the model to this .npz file."),
)


@click.group(context_settings=dict(help_option_names=["-h", "--help"], show_default=True))
@click.version_option(__version__)
def lloydkit() -> None:
    """Cluster the rows of a text file, a workbook, or a Parquet, ARFF or .npy file.

    DATA may be compressed, or - for standard input.
    """


@lloydkit.command()
@click.option("-k", "--clusters", "k", type=int, required=True, help="The number of clusters.")
@click.option(
    "--algorithm", default="kmeans", type=click.Choice(["kmeans", "kmedoids", "fuzzy", "minibatch"])
)
@click.option("--n-init", type=int, help="The number of starts.")
@click.option("--sizes", help="equal, or LEAST:MOST, as 20:50 or :50. Either may be a list.")
@click.option("--fixed", type=_EXISTING, help="A file of centres that stay. k counts them.")
@click.option("-m", "--fuzziness", "m", type=float, help="For fuzzy; above 1.")
@_options(_reading, _fitting, _writing)
def fit(**options: object) -> None:
    """Cluster DATA, and write its rows with a cluster column."""
    from .jobs import job

    with job(options) as work:
        work.fit()


@lloydkit.command()
@click.argument("model", type=_EXISTING)
@_options(_reading, _writing)
def predict(**options: object) -> None:
    """Label DATA by a MODEL from fit --save."""
    from .jobs import job

    with job(options) as work:
        work.predict()


@lloydkit.command("choose-k")
@click.option("--min-k", type=int, help="[default: 2; 1 for elbow, gap, bic and stability]")
@click.option("--max-k", type=int, default=20)
@click.option("--algorithm", default="kmeans", type=click.Choice(["kmeans", "kmedoids"]))
@click.option("--n-init", type=int, help="The number of starts for each k.")
@click.option(
    "--method",
    default="silhouette",
    type=click.Choice(
        ["silhouette", "elbow", "calinski-harabasz", "davies-bouldin", "gap", "bic", "stability"]
    ),
)
@_options(_reading, _fitting, _writing)
def choose_k(**options: object) -> None:
    """Score each number of clusters for DATA, and pick one."""
    from .jobs import job

    with job(options) as work:
        work.choose_k()


@lloydkit.command()
@click.option("--json", "as_json", is_flag=True)
def plugins(as_json: bool) -> None:
    """List the metrics, initialisers and stopping rules, with where they came from."""
    import json

    from ...contract.registry import list_plugins

    if as_json:
        print(json.dumps([info._asdict() for info in list_plugins()], indent=2))
    for info in () if as_json else list_plugins():
        origin = f"{info.origin}: {info.error}" if info.error else info.origin
        print(f"{info.kind:15}{info.name:20}{origin}")
