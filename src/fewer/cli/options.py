"""Options that several commands share, so that each is spelt and explained once."""

import re
from pathlib import Path

import click

from fewer.kernels import pool

OUTPUT_FILE = click.Path(path_type=Path)


def _use_threads(context: click.Context, option: click.Parameter, count: int | None) -> None:
    if count:
        context.with_resource(pool.threads(count))


def _sides(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is not None and not re.fullmatch(r"\d{1,9}([x×,]\d{1,9}){1,2}", text.lower().replace(" ", "")):
        raise click.BadParameter("give a height and a width, such as 28x28, or 32x32x3 for colour.")
    return None if text is None else tuple(map(int, re.findall(r"\d+", text)))


def _page(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """What exists already, such as a device or a pipe, is left to `check_outputs`."""
    if path and path.suffix.lower() not in (".html", ".htm") and not path.exists():
        raise click.BadParameter("a report is a web page, so end its name with .html.")
    return path


def _device(context: click.Context, option: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:[0-9]{1,3})?", text.lower()):
        raise click.BadParameter("give cpu, cuda, or a GPU's number as in cuda:1.")
    return text.lower()


device = click.option(
    "--device", default="cpu", callback=_device, metavar="cpu|cuda", help="Fit on a GPU. Default: cpu."
)
output = click.option(
    "-o", "--output", type=OUTPUT_FILE, help="Write a result for each row: .csv .tsv .xlsx .parquet .npy"
)
force = click.option("--force", is_flag=True, help="Replace output files that already exist.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document, not the summary.")
report = click.option("--report", type=OUTPUT_FILE, callback=_page, help="Write an HTML page with pictures.")
save = click.option("--save", type=OUTPUT_FILE, help="Write the model, for `fewer apply`.")
seed = click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the random choices.")
shape = click.option(
    "--shape", callback=_sides, metavar="HxW", help="In the report, show rows as images of this shape."
)
threads = click.option(
    "--threads",
    type=click.IntRange(min=1),
    callback=_use_threads,
    expose_value=False,
    help="Threads to use. Default: every core.",
)
