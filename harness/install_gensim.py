"""Install gensim into this environment: `python -m harness.install_gensim`.

gensim has no wheel for Python 3.14, and the C files in its source release do not compile for it.
This module uses only the standard library, so that it can run before the package is installed.
With a directory as its argument, it saves the wheel there and installs nothing.
"""

import importlib.util
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from harness.errors import UserError

PIP = [sys.executable, "-m", "pip", "--quiet"]
REQUIREMENT = "gensim>=4.4"  # without the bound, pip would choose a very old pure-Python wheel


def require_gensim(purpose: str) -> None:
    """Raise a `UserError` that gives the install command, unless gensim is installed."""
    if not importlib.util.find_spec("gensim"):
        raise UserError(
            f"{purpose} needs gensim, the extra `word2vec`; install it with"
            f" `{shlex.quote(sys.executable)} -m {__spec__.name}`, or in a checkout `make install`"
        )


def install_gensim() -> None:
    with tempfile.TemporaryDirectory() as directory:
        save_wheel(directory)
        subprocess.run([*PIP, "install", *Path(directory).iterdir()], check=True)


def save_wheel(wheel_directory: str) -> None:
    """Download a wheel to `wheel_directory` if there is one, and otherwise build it."""
    wheel_command = [*PIP, "wheel", "--no-deps", "--wheel-dir", wheel_directory]
    download_command = [*wheel_command, REQUIREMENT, "--only-binary", "gensim"]
    if subprocess.run(download_command, stderr=subprocess.DEVNULL).returncode:
        build_wheel(wheel_command)


def build_wheel(wheel_command: list[str]) -> None:
    if not (shutil.which("c++") and Path(sysconfig.get_path("include"), "Python.h").exists()):
        sys.exit("building gensim needs a C++ compiler and Python's headers (g++, python3-dev)")
    with tempfile.TemporaryDirectory() as directory:
        options = "--no-deps", "--no-binary", "gensim", "--dest", directory
        subprocess.run([*PIP, "download", REQUIREMENT, *options], check=True)
        (archive,) = Path(directory).iterdir()
        shutil.unpack_archive(archive, directory, filter="data")
        source = Path(str(archive).removesuffix(".tar.gz"))
        for path in [*source.glob("gensim/**/*.c"), *source.glob("gensim/**/*.cpp")]:
            path.unlink()  # Cython regenerates it
        # The release lacks the source of this edit distance, which harness does not use.
        (source / "gensim/similarities/fastss.pyx").write_text("FastSS = editdist = None\n")
        subprocess.run([*wheel_command, source], check=True)


if __name__ == "__main__" and not importlib.util.find_spec("gensim"):
    if len(sys.argv) > 1:
        save_wheel(sys.argv[1])
    else:
        install_gensim()
