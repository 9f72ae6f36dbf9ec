"""Locate the official release of a named corpus: on the web, in the cache, or under --data."""

import difflib
import glob
import os
import re
from pathlib import Path
from typing import NamedTuple

from harness.datasets.catalogue import STUDIES_DIRECTORY, get_catalogue, get_languages
from harness.errors import UserError, format_unknown_name_error
from harness.paths import get_cache_directory

TREEBANK_NAME = re.compile(r"UD_([A-Za-z_]+)-(\w+)")
COMMIT_HASH = re.compile("[0-9a-f]{40}")
DEFAULT_UD_RELEASE = "r2.17"  # for a treebank outside the catalogue
DEPTH_GLOBS = ("", "*/", "*/*/")  # the levels of --data that are searched

UD_MEMBER_PATTERN = r"[^/]+\.conllu|(README|LICENSE)[^/]*"
# One archive contains every language, so all of them are unpacked at once.
PMB_MEMBER_PATTERN = r"data/\w+/gold/p\d+/d\d+/\w+\.(drs\.xml|status)|README[^/]*|licenses/[^/]+"


class Release(NamedTuple):
    """An official archive, and the part of it that is one corpus."""

    title: str
    url: str
    member_pattern: str  # matches the paths to unpack, relative to the archive's top directory
    root: Path  # the cache directory that they are unpacked into
    directory: Path  # the corpus, at or under `root`
    license: str

    @property
    def archive_path(self) -> Path:
        """The path at which an offline user can save the archive."""
        suffix = ".zip" if self.url.endswith("zip") else ".tgz"
        return self.root.with_name(self.root.name + suffix)


def locate_corpus(name: str, release: str | None, data_directory: Path | None) -> Path | Release:
    """Return the path of an embedded corpus or of one under `data_directory`.

    If `data_directory` is None, return the release to download instead of the latter.
    """
    catalogue = get_catalogue()
    entry = catalogue.get(name, {})
    if "embedded" in entry:
        return STUDIES_DIRECTORY / entry["embedded"]
    if data_directory:
        return _find_local_corpus(name, release, data_directory)
    if _is_pmb(name):
        return _build_pmb_release(name, release or entry["release"])
    if not (entry or TREEBANK_NAME.fullmatch(name)):
        raise UserError(format_unknown_name_error("corpus", name, catalogue))
    if not (entry or release) and _is_misspelled(name):
        message = format_unknown_name_error("corpus", name, catalogue)
        raise UserError(
            f"{message} If the name is correct, give its `release`, such as {DEFAULT_UD_RELEASE}"
        )
    return _build_ud_release(name, release or entry.get("release", DEFAULT_UD_RELEASE))


def _build_ud_release(name: str, tag: str) -> Release:
    ref = tag if COMMIT_HASH.fullmatch(tag) else f"refs/tags/{tag}"
    base_url = _get_base_url("https://github.com")
    root = get_cache_directory() / f"ud-{tag}" / name
    entry = get_catalogue().get(name, {})
    return Release(
        title=f"{name} {tag}",
        url=f"{base_url}/UniversalDependencies/{name}/archive/{ref}.tar.gz",
        member_pattern=UD_MEMBER_PATTERN,
        root=root,
        directory=root,
        license=entry["licence"] if entry.get("release") == tag else "",  # it varies by release
    )


def _build_pmb_release(name: str, version: str) -> Release:
    root = get_cache_directory() / f"pmb-{version}"
    return Release(
        title=f"PMB {version}",
        url=f"{_get_base_url('https://pmb.let.rug.nl')}/releases/pmb-{version}.zip",
        member_pattern=PMB_MEMBER_PATTERN,
        root=root,
        directory=root / "data" / _get_language_code(name) / "gold",
        license=get_catalogue()[name]["licence"],
    )


def _get_base_url(default: str) -> str:
    return (os.environ.get("HARNESS_BASE_URL") or default).rstrip("/")


def _find_local_corpus(name: str, release: str | None, data_directory: Path) -> Path:
    """Return the shallowest match under `data_directory`, preferring paths that name `release`."""
    catalogue = get_catalogue()
    version = release or catalogue.get(name, {}).get("release", "")
    if _is_pmb(name):
        matches = _find_pmb_directories(name, version, data_directory)
    else:
        matches = _find_directories(data_directory, name)
        suffix = version.lstrip("r")
        matches = [
            path for path in matches if version and path.parent.name.endswith(suffix)
        ] or matches
    if not matches and name in catalogue:
        raise UserError(f"corpus '{name}' is not under {data_directory}")
    if not matches:
        paths = (path for depth in DEPTH_GLOBS[:2] for path in data_directory.glob(f"{depth}*"))
        local_names = [path.name for path in paths if path.is_dir()]
        raise UserError(format_unknown_name_error("corpus", name, [*catalogue, *local_names]))
    first, *others = sorted(matches, key=lambda path: (len(path.parts), path))
    if others and len(others[0].parts) == len(first.parts):
        raise UserError(f"corpus '{name}' is both {first} and {others[0]}; give its path")
    return first


def _find_pmb_directories(name: str, version: str, data_directory: Path) -> list[Path]:
    candidates = (
        root / subdirectory / _get_language_code(name) / "gold"
        for root_name in (f"pmb-{version}", version)
        for root in _find_directories(data_directory, root_name)
        for subdirectory in ("data", "")
    )
    if matches := [path for path in candidates if path.is_dir()]:
        return matches
    raise UserError(
        f"corpus '{name}' is not under {data_directory}: no pmb-{version} directory has it"
    )


def _find_directories(root: Path, name: str) -> list[Path]:
    """Return the directories called `name` at or under `root`."""
    paths = (path for depth in DEPTH_GLOBS for path in root.glob(depth + glob.escape(name)))
    return [path for path in (root, *filter(Path.is_dir, paths)) if path.name == name]


def _is_pmb(name: str) -> bool:
    return name.startswith("PMB-") and name in get_catalogue()


def _get_language_code(corpus_name: str) -> str:
    return get_languages()[get_catalogue()[corpus_name]["language"]]["code"]


def _is_misspelled(name: str) -> bool:
    """Return whether both the language and the title in `name` resemble a catalogued treebank's.

    Distinct treebanks differ clearly in one of them, as Polish-PUD and Polish-PDB do.
    """
    parts = name.removeprefix("UD_").split("-")
    return any(
        all(map(_is_similar, parts, known.removeprefix("UD_").split("-"), strict=True))
        for known in filter(TREEBANK_NAME.fullmatch, get_catalogue())
    )


def _is_similar(first: str, second: str) -> bool:
    # A longer affix marks a related treebank, as in Nynorsk and NynorskLIA.
    if abs(len(first) - len(second)) > 1:
        return False
    return difflib.SequenceMatcher(None, first.lower(), second.lower()).ratio() > 0.8
