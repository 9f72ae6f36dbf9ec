"""The version of harness that wrote a run."""

import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from harness.hashing import PACKAGE_DIRECTORY, hash_source
from harness.tracking.tags import CODE_HASH, GIT_COMMIT, HARNESS_VERSION


@cache
def get_code_version_tags() -> dict[str, str]:
    """Return the release, the Git commit if any, and a source hash that reflects local edits."""
    tags = {HARNESS_VERSION: version("harness"), CODE_HASH: hash_source()}
    if (PACKAGE_DIRECTORY.parent / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(PACKAGE_DIRECTORY), "rev-parse", "HEAD"]
            commit = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
            tags[GIT_COMMIT] = commit.strip()
    return tags


def get_code_hash() -> str:
    return get_code_version_tags()[CODE_HASH]
