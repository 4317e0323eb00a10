"""Fetches source distributions. `pip download` would run setup.py, and so need torch here."""

import html
import os
import re
import urllib.parse
import urllib.request

from pip._internal.models.index import PyPI


def fetch_sdist(name, version, folder):
    page = f"{os.environ.get('PIP_INDEX_URL', PyPI.simple_url).rstrip('/')}/{name}/"
    links = re.findall(r'href="([^"#]+)', urllib.request.urlopen(page).read().decode())
    (link,) = {link for link in links if link.endswith(f"-{version}.tar.gz")}
    file = folder / link.rpartition("/")[2]
    urllib.request.urlretrieve(urllib.parse.urljoin(page, html.unescape(link)), file)
    return file
