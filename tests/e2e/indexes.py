"""Reads a published index as its clients do."""

import hashlib
import html
import os
import re
import tempfile
import urllib.parse
from pathlib import Path

from support import output


def listed(folder):
    """The files on a project's page. Each link must lead to the bytes that it promises."""
    page = folder / "index.html"
    links = re.findall(
        r'href="(.*?)#sha256=(.*?)".*?>(.*?)</a>', page.read_text() if page.exists() else ""
    )
    for href, digest, text in links:
        assert "+" not in href and urllib.parse.unquote(href) == html.unescape(text)
        assert hashlib.sha256((folder / text).read_bytes()).hexdigest() == digest
        assert not text.endswith(".whl") or (folder / f"{text}.metadata").exists()
    return [text for _, _, text in links]


def night(release, day, *arguments, code=0):
    return release.build("--date", f"2026-12-{day}", *arguments, code=code)["run"]


def publish(release, *arguments, code=0):
    return release.json("publish", *arguments, "--to", release.site, code=code)


def wheel(day, variant="a", tag=""):
    return f"tiny-1.0.dev202612{day}+{variant}{tag}-py3-none-any.whl"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def install(project, peers, client, *arguments):
    """Installs with pip or uv, from nowhere but the arguments. Returns the folder."""
    folder = Path(tempfile.mkdtemp(dir=project.top))
    command = {
        "pip": [
            peers / "pip",
            "--isolated",
            "install",
            "--no-cache-dir",
            "--disable-pip-version-check",
        ],
        "uv": [
            peers / "uv",
            "pip",
            "install",
            "--no-cache",
            "--no-config",
            "--python",
            peers / "python",
        ],
    }
    output(*command[client], "--target", folder, *arguments, env={"PATH": os.environ["PATH"]})
    return folder


def version_in(folder):
    (info,) = folder.glob("*.dist-info")
    return info.stem.split("-")[1]
