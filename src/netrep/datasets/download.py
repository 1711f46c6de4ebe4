"""Fetches a published file into data_dir, resuming where an earlier try stopped."""

import gzip
import shutil
import zlib
from pathlib import Path
from time import sleep

import requests
from filelock import FileLock

from netrep.errors import NetrepError
from netrep.progress import Progress, log
from netrep.store.checksums import sha256
from netrep.store.files import atomic
from netrep.store.records import DownloadRecord
from netrep.store.settings import DownloadSettings

WAITS = 0, 2, 10, 30  # seconds before each attempt, since a busy server needs time to recover


def job(out: Path, settings: DownloadSettings) -> DownloadRecord:
    """Download a file. It is no output of the job, so that Snakemake can never delete it."""
    download(Path(settings.file), settings.url, settings.checksum, settings.gunzip)
    return DownloadRecord(settings=settings)


def download(target: Path, url: str, checksum: str, gunzip: bool) -> None:
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.part")
    with FileLock(target.with_name(f".{target.name}.lock")):  # projects may share a data_dir
        if not target.exists():
            log.info(f"downloading {url}")
            _fetch(url, partial, target)
            if gunzip:
                _gunzip(partial)
            if sha256(str(partial)) != checksum:
                kept = partial.replace(target.with_name(f"{target.name}.unverified"))
                raise NetrepError(
                    f"{url} gave other bytes than expected: run again, or if you trust "
                    f"{kept}, rename it to {target.name}."
                )
            partial.replace(target)


def _fetch(url: str, partial: Path, target: Path) -> None:
    for wait in WAITS:
        sleep(wait)
        try:
            return _resume(url, partial)
        except requests.HTTPError as error:
            status = getattr(error.response, "status_code", 0)
            reason = f"HTTP {status}"
            if status in (401, 403, 404, 410):  # waiting would not help
                break
        except requests.RequestException as error:
            reason = type(error).__name__
    raise NetrepError(
        f"Cannot download {url} ({reason}): run again to resume, or fetch it yourself "
        f"and save it as {target}."
    )


def _resume(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=60) as response:
        if response.status_code == 416:  # nothing is left to fetch
            return
        response.raise_for_status()
        if response.status_code != 206:  # this server starts again from the beginning
            have = 0
        total, progress = have + int(response.headers.get("Content-Length", 0)), Progress()
        with partial.open("ab" if have else "wb") as stream:
            for piece in response.iter_content(1 << 16):
                have += stream.write(piece)
                progress(f"{have / 1e6:,.0f} of {total / 1e6:,.0f} MB downloaded")


def _gunzip(path: Path) -> None:
    """Unpack the file in place. One that is not gzip stays as it is, and its checksum decides."""
    try:
        with atomic(path) as draft, gzip.open(path) as packed, draft.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        pass
