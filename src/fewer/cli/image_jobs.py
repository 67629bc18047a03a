"""Which images a command reads, and where each result goes."""

import os
import sys
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click
from PIL import Image

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.atomic import check_outputs, check_writable, replacing
from fewer.io.image_reader import IMAGE_EXTENSIONS, MAX_PIXELS, read_image
from fewer.io.image_writer import LONGEST_SIDE, check_extension

MARK = "-fewer"  # ends the name of a result that lies beside its original


@dataclass(frozen=True)
class Job:
    source: Path | bytes
    """Bytes if they came through a pipe, which can be read only once."""
    name: str
    target: Path | None
    """None is standard output."""
    extension: str
    folder: Path | None
    """A folder to make for the target, if it is not there."""

    @property
    def bytes_in(self) -> int:
        return len(self.source) if isinstance(self.source, bytes) else self.source.stat().st_size

    def read(self) -> Array:
        return read_image(self.source, self.name)

    def write(self, contents: bytes) -> None:
        if self.target is None:
            click.echo(contents, nl=False)
        else:
            with replacing(self.target) as draft:
                draft.write_bytes(contents)

    def prepare_target(self, force: bool) -> None:
        if self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
        if self.target is not None:
            check_writable(self.target, force=force)


def plan(names: tuple[str, ...], output: str | None, format_name: str | None, as_json: bool) -> list[Job]:
    """One job for each image in the files and folders named. No two write the same file."""
    _raise_pillows_limit()
    if "-" in names and len(names) > 1:
        raise click.UsageError("Standard input (-) cannot be mixed with other images.")
    sources = list({path.absolute(): path for name in names for path in _images_in(name)}.values())
    extension = f".{format_name or 'png'}"
    several = len(sources) > 1 or any(Path(name).is_dir() for name in names)
    if output == "-" or (output is None and names == ("-",)):
        if several:
            raise click.UsageError("Only one image can go to standard output. Give -o a folder.")
        if as_json:
            raise click.UsageError("--json and the image cannot share standard output. Give -o a file.")
        if sys.stdout.isatty():
            raise click.UsageError("The image would be written to the terminal. Redirect it, or give -o.")
        return [_job(sources[0], None, extension)]
    if output is not None and not (Path(output).is_dir() or output.endswith(("/", os.sep))):
        suffix = Path(output).suffix.lower()
        if not several:
            check_extension(suffix)
            if format_name and suffix != extension:
                raise click.UsageError(f"--format {format_name} disagrees with the name {output}.")
            return [_job(sources[0], Path(output), suffix)]
        if suffix in LONGEST_SIDE:
            raise click.UsageError(f"Several images cannot all be written to {output}. Give -o a folder.")
    folder = None if output is None else Path(output)
    targets = _targets(sources, folder, extension)
    return [_job(source, target, extension, folder) for source, target in zip(sources, targets, strict=True)]


def _raise_pillows_limit() -> None:
    """Pillow's own limit on pixels is lower than ours. Only a command may change it, as it is global."""
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)


def _job(source: Path, target: Path | None, extension: str, folder: Path | None = None) -> Job:
    if str(source) == "-":
        return Job(sys.stdin.buffer.read(), "Standard input", target, extension, folder)
    return Job(source.read_bytes() if source.is_fifo() else source, str(source), target, extension, folder)


def _images_in(name: str) -> list[Path]:
    """A folder's own images, without hidden files and earlier results. A file stands for itself."""
    path = Path(name)
    if name == "-" or not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.iterdir())
        if file.suffix.lower() in IMAGE_EXTENSIONS and file.is_file()
        if not (file.name.startswith(".") or file.stem.endswith(MARK))
    ]
    if not found:
        raise InputError(f"There are no images in {path}. The folders inside it are not searched.")
    return found


def _targets(sources: list[Path], folder: Path | None, extension: str) -> list[Path]:
    """Where a.jpg and a.png would both become a.png, the first becomes a-jpg.png."""

    def target(source: Path, tag: str = "") -> Path:
        stem = "stdin" if str(source) == "-" else source.stem + tag
        return folder / f"{stem}{extension}" if folder else source.with_name(f"{stem}{MARK}{extension}")

    claims = Counter(_identity(target(source)) for source in sources)
    targets = [
        target(source, source.suffix.replace(".", "-"))
        if claims[_identity(target(source))] > 1 and source.suffix.lower() != extension
        else target(source)
        for source in sources
    ]
    taken = {_identity(source): source for source in sources}
    for source, path in zip(sources, targets, strict=True):
        other = taken.setdefault(_identity(path), source)
        if other != source:
            raise InputError(
                f"The result for {source} would be {path}, and so replace {other} or its result. "
                "Run them apart, or give -o another folder."
            )
    return targets


def _identity(path: Path) -> str:
    """The same for two names of one file, also where the file system ignores case."""
    return str(path.resolve()).casefold()


def check_extras(jobs: list[Job], report: Path | None, *others: Path | None, force: bool) -> None:
    """Refuse a report, or another file besides the images, that could not be written."""
    if len(jobs) > 1 and report:
        raise click.UsageError("--report shows one image. Give only one.")
    images = [path for job in jobs for path in (job.source, job.target) if isinstance(path, Path)]
    check_outputs([*others, report], force=force, taken=images)
