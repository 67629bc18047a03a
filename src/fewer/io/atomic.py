"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fewer.errors import InputError


def check_writable(path: Path, *, force: bool) -> None:
    """Refuse an output that could not or should not be written, before the long work starts."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists. Choose another name, or pass --force to replace it.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} is not writable. Choose another.")


def check_outputs(
    paths: Iterable[Path | None], *, force: bool, taken: Iterable[Path | str | None] = ()
) -> None:
    """The same for those of a command's outputs that were given. No two, nor one of `taken`, may be one."""
    places = {Path(path).resolve() for path in taken if path}
    for path in filter(None, paths):
        if path.resolve() in places:
            exists = "already exists, and " * path.exists()
            raise InputError(
                f"{path} {exists}is the same name for two files of this command. Give each its own."
            )
        check_writable(path, force=force)
        places.add(path.resolve())


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft path with the same extension, which becomes `path` if the block succeeds."""
    target = Path(path).resolve()  # through a link, so that the link survives
    if target.exists() and not target.is_file():
        yield target  # a device or a pipe cannot be replaced, only written to
        return
    draft = target.with_name(f".fewer-{secrets.token_hex(4)}{target.suffix}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, str(draft)):  # the fault is with some other file
            raise
        reason = error.strerror or error
        advice = "Check that its folder exists, is writable and has room"
        raise OSError(error.errno, f"It could not be written ({reason}). {advice}", str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
