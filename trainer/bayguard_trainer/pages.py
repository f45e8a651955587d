"""Reports: each is one HTML file, with its pictures inside."""

import base64
import io
import sys
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from bayguard.errors import InputError

REPORT = "report.html"


def render(template: str, **facts: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters["png"] = _png
    return pages.get_template(template).render(facts)


def save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    print(f"Wrote {path}", file=sys.stderr)


def _png(figure: Figure) -> str:
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
