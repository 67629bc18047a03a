"""From parts to HTML."""

import base64
import hashlib
import os
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import fewer
from fewer.io.atomic import replacing
from fewer.pages.parts import cell


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fewer.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = files("fewer.pages").joinpath("templates/page.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {"script": script, "script_digest": digest, "version": fewer.__version__}
    environment.filters["cell"] = cell
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def write(path: str | os.PathLike[str], template: str, **values: Any) -> None:
    html = render(template, **values)
    with replacing(path) as draft:
        draft.write_text(html, "utf-8", "replace", newline="\n")
