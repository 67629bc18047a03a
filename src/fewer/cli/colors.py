"""`fewer colors`: reduce images to few colours."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from fewer.arrays import Array
from fewer.cli import options, terminal
from fewer.cli.image_batch import Outcome, finish, run_jobs
from fewer.cli.image_jobs import Job, check_extras, plan
from fewer.colors.result import MAX_COLORS, SPACES
from fewer.colors.saved import Palette
from fewer.io.atomic import replacing
from fewer.io.image_writer import LONGEST_SIDE
from fewer.io.palettes import as_colors, check_palette_extension, palette_text
lazy from fewer.cli import reporting
lazy from fewer.colors.quantize import quantize, shared_palette
lazy from fewer.models.file import save as save_model


@click.command("colors")
@click.argument("images", nargs=-1, required=True)
@click.option(
    "-k", "--colors", "n_colors", type=click.IntRange(1, MAX_COLORS), default=MAX_COLORS, show_default=True,
    help="The most colours to use.",
)  # fmt: skip
@click.option(
    "--psnr", type=click.FloatRange(0, min_open=True), metavar="DB",
    help="Use only as many colours as reach this quality: 30 is rough, 40 is hard to tell from the original.",
)  # fmt: skip
@click.option("--dither", type=click.FloatRange(0, 1), default=0.0, help="Trade bands for grain. Default: 0.")
@click.option(
    "--space", type=click.Choice(SPACES), default=SPACES[0], show_default=True,
    help="Where colours are compared: rgb gives the least squared error, and oklab favours the eye.",
)  # fmt: skip
@click.option("--keep", multiple=True, metavar="COLORS", help="Colours to keep exactly, as in 'white,#f80'.")
@click.option(
    "--palette", metavar="COLORS", help="Map onto these colours, or those of a .json, .css, .gpl or image."
)
@click.option("--shared", is_flag=True, help="Choose one palette for all the images.")
@click.option("-o", "--output", metavar="PATH", help="A file, a folder, or - for standard output.")
@click.option(
    "--format", "format_name", type=click.Choice([extension[1:] for extension in LONGEST_SIDE]),
    help="The format, where -o does not name a file. Default: png.",
)  # fmt: skip
@click.option("--palette-out", type=options.OUTPUT_FILE, help="Write the palette as .json, .css or .gpl.")
@click.option("--skip-if-larger", is_flag=True, help="Write nothing for an image whose file would grow.")
@options.report
@options.save
@options.seed
@options.threads
@options.force
@options.as_json
def command(
    images: tuple[str, ...],
    psnr: float | None,
    dither: float,
    keep: tuple[str, ...],
    palette: str | None,
    shared: bool,
    output: str | None,
    format_name: str | None,
    palette_out: Path | None,
    skip_if_larger: bool,
    report: Path | None,
    save: Path | None,
    force: bool,
    as_json: bool,
    **choosing: Any,
) -> None:
    """Reduce images to few colours, and show their palettes.

    IMAGES are files, folders, or - for standard input. Without -o, the result for photo.jpg is
    photo-fewer.png, beside it.
    """
    if palette is not None and (shared or keep or psnr):
        raise click.UsageError(
            "--palette is used as it is, so --shared, --keep and --psnr cannot go with it."
        )
    if shared and psnr:
        raise click.UsageError("--psnr picks a count for each image, so --shared cannot go with it.")
    choosing["random_state"] = choosing.pop("seed")
    kept = np.vstack([as_colors(colors) for colors in keep]) if keep else None
    given = None if palette is None else as_colors(palette)
    jobs = plan(images, output, format_name, as_json)
    _check_extras(jobs, shared or given is not None, palette_out, save, report, force)
    warnings.filterwarnings("ignore", r"\d+ colours reach")  # said below, with the image's name

    if shared:
        with terminal.progress():
            sources = [job.source for job in jobs]
            given, kept = shared_palette(sources, keep=kept, skip_bad=True, **choosing), None
    reduce = partial(quantize, dither=dither, psnr=psnr, keep=kept, palette=given, **choosing)
    outcomes = run_jobs(jobs, reduce, force=force, skip_if_larger=skip_if_larger, keep=bool(report))
    for outcome in outcomes:
        if psnr and outcome.psnr < psnr:
            warnings.warn(f"{outcome.job.name} falls short of {psnr:g} dB.", stacklevel=1)
    if outcomes and (palette_out or save):
        colors, shares = _common_palette(outcomes)
        if palette_out:
            with replacing(palette_out) as draft:
                draft.write_text(palette_text(colors, shares, palette_out), "utf-8")
        if save:
            save_model(Palette(colors, choosing["space"], dither), save)
    if outcomes and report:
        reporting.write_colors(report, outcomes[0])
    finish(jobs, outcomes, as_json)


def _check_extras(
    jobs: list[Job],
    one_palette: bool,
    palette_out: Path | None,
    save: Path | None,
    report: Path | None,
    force: bool,
) -> None:
    """Refuse, before any work, the files besides images that could not be written."""
    if len(jobs) > 1 and (palette_out or save) and not one_palette:
        raise click.UsageError("--palette-out and --save write one palette. Add --shared, or give one image.")
    if palette_out:
        check_palette_extension(palette_out)
    check_extras(jobs, report, palette_out, save, force=force)


def _common_palette(outcomes: list[Outcome]) -> tuple[Array, Array]:
    """The one palette that the images have, and each colour's share of all their pixels."""
    # A given palette gains a last, transparent colour for those images that need one.
    palette = max((outcome.palette for outcome in outcomes), key=len)
    counts = np.zeros(len(palette))
    for outcome in outcomes:
        counts[: len(outcome.counts)] += outcome.counts
    return palette, counts / counts.sum()
