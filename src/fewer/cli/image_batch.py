"""Quantising many images on all cores, and printing what became of each."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import click
import numpy as np

from fewer.arrays import Array
from fewer.cli import terminal
from fewer.cli.image_jobs import Job
from fewer.colors.result import Quantized
from fewer.errors import InputError, in_words
from fewer.io.palettes import hex_codes
from fewer.io.units import counted, size, size_change
from fewer.kernels import pool
from fewer.progress import announce

LISTED_COLORS = 16


@dataclass(frozen=True)
class Outcome:
    """What is kept of a finished image: its pixels are not, unless a report needs them."""

    job: Job
    palette: Array
    counts: Array
    psnr: float
    bytes_in: int
    bytes_out: int
    written: bool
    result: Quantized | None = None


def run_jobs(
    jobs: list[Job],
    reduce: Callable[[Array], Quantized],
    *,
    force: bool,
    skip_if_larger: bool = False,
    keep: bool = False,
) -> list[Outcome]:
    """Do every job that can be done, and name the others on standard error."""
    started = count(1)

    def attempt(job: Job) -> Outcome | str:
        announce(f"Image {next(started)} of {len(jobs)}: {job.name}")
        try:
            bytes_in = job.bytes_in
            job.prepare_target(force)
            result = reduce(job.read())
            contents = result.to_bytes(job.extension)
            if written := not (skip_if_larger and len(contents) > bytes_in):
                job.write(contents)
        except BrokenPipeError:
            raise
        except InputError as error:
            return str(error) if job.name in str(error) else f"{job.name}: {error}"
        except OSError as error:
            return in_words(error, job.name)
        except MemoryError:
            return f"{job.name}: out of memory. Use fewer --threads, or scale it down."
        return Outcome(
            job,
            result.palette,
            result.counts,
            result.psnr,
            bytes_in,
            len(contents),
            written,
            result if keep else None,
        )

    with terminal.progress():
        attempts = pool.run(attempt, jobs)
    for failure in attempts:
        if isinstance(failure, str):
            click.echo(f"Error: {terminal.safe(failure)}", err=True)
    return [outcome for outcome in attempts if isinstance(outcome, Outcome)]


def finish(jobs: list[Job], outcomes: list[Outcome], as_json: bool) -> None:
    """Print the outcomes, and exit with 1 if any job has none."""
    if as_json:
        terminal.print_json([_facts(outcome) for outcome in outcomes])
    else:
        for outcome in outcomes:
            click.echo(terminal.safe(_summary(outcome)), err=outcome.job.target is None)
        if len(outcomes) > 1:
            before = sum(outcome.bytes_in for outcome in outcomes)
            after = sum(outcome.bytes_out if outcome.written else outcome.bytes_in for outcome in outcomes)
            terminal.say(f"{len(outcomes)} images: {_sizes(before, after)}")
        elif outcomes and outcomes[0].job.target is not None:
            _print_swatches(outcomes[0].palette, outcomes[0].counts)
    if len(outcomes) < len(jobs):
        sys.exit(1)


def _facts(outcome: Outcome) -> dict[str, Any]:
    return {
        "input": outcome.job.name,
        "output": outcome.job.target if outcome.written else None,
        "palette": outcome.palette,
        "hex": hex_codes(outcome.palette),
        "shares": outcome.counts / outcome.counts.sum(),
        "psnr": outcome.psnr,
        "bytes_in": outcome.bytes_in,
        "bytes_out": outcome.bytes_out,
    }


def _sizes(before: int, after: int) -> str:
    return f"{size(before)} -> {size(after)} ({size_change(before, after)})"


def _summary(outcome: Outcome) -> str:
    place = f" -> {outcome.job.target or 'standard output'}" if outcome.written else " skipped"
    colors = counted(len(outcome.palette), "colour")
    quality = f"PSNR {outcome.psnr:.1f} dB" if np.isfinite(outcome.psnr) else "exact"
    return f"{outcome.job.name}{place}: {colors}, {quality}, {_sizes(outcome.bytes_in, outcome.bytes_out)}"


def _print_swatches(palette: Array, counts: Array) -> None:
    """Click takes the colour out where the output is not a terminal."""
    order, codes = np.argsort(-counts, kind="stable"), hex_codes(palette)

    def swatch(entry: int, width: int) -> str:
        return click.style(" " * width, bg=tuple(palette[entry, :3].tolist()))

    for entry in order[:LISTED_COLORS]:
        click.echo(f"  {swatch(entry, 4)} {codes[entry]:9} {counts[entry] / counts.sum():6.1%}")
    if len(rest := order[LISTED_COLORS:]):
        terminal.say(f"and {len(rest)} more, which --json and --palette-out list", indent=2)
        for span in pool.spans(len(rest) * sys.stdout.isatty(), 40):
            click.echo("  " + "".join(swatch(entry, 2) for entry in rest[span]))
