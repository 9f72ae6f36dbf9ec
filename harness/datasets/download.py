"""Download and unpack official releases into the cache, atomically and at most once."""

import gzip
import logging
import re
import shutil
import tarfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO

import requests
from filelock import FileLock
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

from harness.corpora.formats.blocks import READ_ERRORS
from harness.datasets.download_errors import describe_error
from harness.datasets.releases import Release
from harness.errors import UserError

logger = logging.getLogger(__name__)

RETRY_DELAYS_SECONDS = (1, 4)
TIMEOUT_SECONDS = 30  # to connect, and between two reads
MAX_UNPACKED_BYTES = 8 * 2**30


class DownloadError(Exception):
    """Every attempt to download an archive failed. The message states the cause."""


class HostUnreachableError(DownloadError):
    """A failure that every other download from the same host would repeat."""


def fetch_releases(releases: Iterable[Release]) -> None:
    """Download those of `releases` that are not cached, and report all failures together."""
    errors: list[str] = []
    host_errors: dict[str, str] = {}  # so that 56 treebanks do not each wait for one host
    for release in {release.root: release for release in releases}.values():
        host = release.url.split("/")[:3][-1]
        try:
            _fetch_release(release, host_errors.get(host))
        except DownloadError as error:
            if isinstance(error, HostUnreachableError):
                host_errors[host] = str(error)
            errors.append(
                f"cannot download {release.title}: {error}."
                f" Get {release.url} and save it as {release.archive_path}"
            )
        except UserError as error:
            errors += error.mistakes
    if errors:
        raise UserError(*errors)


def _fetch_release(release: Release, host_error: str | None) -> None:
    if release.root.is_dir():
        return
    release.root.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{release.root}.lock"):
        if release.root.is_dir():  # another process fetched it while this one waited
            return
        if (archive_path := release.archive_path).exists():
            try:
                with _create_staging_directory(release) as staging_directory:
                    _unpack_archive(release, archive_path, staging_directory)
            except READ_ERRORS as error:
                raise UserError(f"{archive_path}: cannot be unpacked: {error}") from None
        elif host_error:
            raise HostUnreachableError(host_error)
        else:
            _download_and_unpack(release)
    logger.info("%s is in %s. Licence: %s", release.title, release.root, _find_license(release))


def _download_and_unpack(release: Release) -> None:
    for delay in (*RETRY_DELAYS_SECONDS, None):
        try:
            with _create_staging_directory(release) as staging_directory:
                archive_path = staging_directory / release.archive_path.name
                _download_archive(release, archive_path)
                _unpack_archive(release, archive_path, staging_directory)
            return
        except READ_ERRORS as error:  # which include the errors of `requests`
            cause = describe_error(error)
            if delay is None:
                is_unreachable = isinstance(error, requests.ConnectionError | requests.Timeout)
                raise (HostUnreachableError if is_unreachable else DownloadError)(cause) from None
            logger.warning("%s: %s; trying again", release.title, cause)
            time.sleep(delay)


@contextmanager
def _create_staging_directory(release: Release) -> Iterator[Path]:
    # The name is fixed, so that the next attempt removes what a killed process left.
    directory = release.root.with_name(f".{release.root.name}.part")
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _download_archive(release: Release, archive_path: Path) -> None:
    logger.debug("downloading %s", release.title)
    try:
        response = requests.get(release.url, stream=True, timeout=TIMEOUT_SECONDS)
    except ValueError as error:  # an invalid URL, which no retry can fix
        raise DownloadError(describe_error(error)) from None
    with response:
        if response.status_code == 404:
            raise UserError(
                f"{release.title} does not exist: {release.url} answers 404;"
                " check the name, or give another `release`"
            )
        response.raise_for_status()
        size = response.headers.get("Content-Length", "")
        with _create_progress_bar() as progress, archive_path.open("wb") as file:
            bar = progress.add_task(release.title, total=int(size) if size.isdecimal() else None)
            for chunk in response.iter_content(2**16):
                progress.advance(bar, file.write(chunk))


def _create_progress_bar() -> Progress:
    """Return a progress bar on stderr, which is disabled unless stderr is a terminal."""
    console = Console(stderr=True)
    columns = "{task.description}", BarColumn(), DownloadColumn(), TransferSpeedColumn()
    return Progress(*columns, console=console, disable=not console.is_terminal)


def _unpack_archive(release: Release, archive_path: Path, staging_directory: Path) -> None:
    """Extract regular files into `staging_directory`, then move them to `release.root` at once."""
    unpacked_directory, unpacked_bytes = staging_directory / "unpacked", 0
    for name, size, content in _iterate_regular_files(archive_path):
        path = PureWindowsPath(name)  # which parses both separators, and drives
        if path.anchor or ".." in path.parts:
            raise UserError(f"{release.url} is refused: its path '{name}' leaves the directory")
        if not re.fullmatch(release.member_pattern, relative_path := "/".join(path.parts[1:])):
            continue
        unpacked_bytes += size
        if unpacked_bytes > MAX_UNPACKED_BYTES:
            limit = f"{MAX_UNPACKED_BYTES:,} bytes"
            raise UserError(f"{release.url} is refused: it unpacks to more than {limit}")
        destination = unpacked_directory / relative_path
        destination.parent.mkdir(parents=True, exist_ok=True)
        with destination.open("wb") as file:
            shutil.copyfileobj(content, file)
    if not any(file.suffix in (".conllu", ".xml") for file in unpacked_directory.rglob("*")):
        raise UserError(f"{release.url} contains no corpus files; give another `release`")
    unpacked_directory.rename(release.root)


def _iterate_regular_files(archive_path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Yield the name, size and content of each regular file in a zip or gzipped tar archive."""
    if archive_path.suffix == ".zip":
        with zipfile.ZipFile(archive_path) as archive:
            for entry in archive.infolist():
                if not entry.is_dir():
                    with archive.open(entry) as content:
                        yield entry.filename, entry.file_size, content
    else:
        with gzip.open(archive_path) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                if member.isfile() and (file := tar.extractfile(member)):
                    yield member.name, member.size, file
            stream.read()  # gzip verifies its checksum at the end, which tarfile never reaches


def _find_license(release: Release) -> str:
    """Return the license that the catalogue gives, or else the one in the release's README."""
    readme = "".join(path.read_text("utf-8", "replace") for path in release.root.glob("README*"))
    match = re.search(r"^License: *(\S.*)", readme, re.MULTILINE)
    return release.license or (match[1].strip() if match else "see the files in that directory")
