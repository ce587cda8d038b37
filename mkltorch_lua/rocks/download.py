"""Files from servers. urllib honours `http_proxy`, `https_proxy` and `no_proxy`."""

import http.client
import re
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from mkltorch_lua.rocks.report import RockError, say
from mkltorch_lua.version import __version__

_MOST_BYTES = 1 << 30
_SECONDS_BETWEEN_LINES = 5


class NotFoundError(RockError):
    """The server answered, and has no such file."""


def is_url(text: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]*://", text) is not None


def file_name(url: str) -> str:
    return Path(urllib.parse.unquote(urllib.parse.urlsplit(url).path)).name


def modernised(url: str) -> str:
    """The address at which GitHub now serves the file itself."""
    raw = "https://raw.githubusercontent.com/"
    url = re.sub(r"^https?://raw\.github\.com/", raw, url)
    return re.sub(r"^https?://github\.com/([^/]+/[^/]+)/blob/", raw + r"\1/", url)


def _copy(response: http.client.HTTPResponse, file: Path) -> None:
    expected = int(response.headers.get("Content-Length") or 0)
    received, shown = 0, time.monotonic()
    on_screen = sys.stderr.isatty()
    with file.open("wb") as out:
        while piece := response.read1(1 << 16):
            received += out.write(piece)
            if max(received, expected) > _MOST_BYTES:
                raise ValueError(f"it is larger than {_MOST_BYTES >> 30} GB")
            if on_screen or time.monotonic() > shown + _SECONDS_BETWEEN_LINES:
                total = f" of {expected >> 10:,}" if expected else ""
                end = "\r" if on_screen else "\n"
                print(f"  {received >> 10:,}{total} kB", end=end, file=sys.stderr, flush=True)
                shown = time.monotonic()
    if on_screen:
        print(file=sys.stderr)
    if received < expected:
        raise ValueError(f"it was cut off after {received} of {expected} bytes")


def download(url: str, file: Path, timeout: float) -> Path:
    """Save `url` as `file`, giving up when the server is silent for `timeout` seconds."""
    url = modernised(url)
    quoted = urllib.parse.quote(url, safe="%/:=&?~+!$,;'@()*[]#", errors="surrogateescape")
    request = urllib.request.Request(quoted, headers={"User-Agent": f"th-rocks/{__version__}"})
    try:
        with urllib.request.urlopen(request, timeout=timeout) as response:
            if request.type != "file":
                say(f"Downloading {url}")
            _copy(response, file)
    except urllib.error.HTTPError as error:
        kind = NotFoundError if error.code in (403, 404, 410) else RockError
        raise kind(f"cannot download {url}: {error}") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = getattr(error, "reason", error)
        if isinstance(reason, TimeoutError):
            reason = f"timed out after {timeout:g} s"
        kind = NotFoundError if isinstance(reason, FileNotFoundError) else RockError
        raise kind(f"cannot download {url}: {reason}") from None
    return file
