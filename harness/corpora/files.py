"""Find the files of a corpus, and assign them to splits by their names."""

import re
from pathlib import Path

from harness.corpora.formats import pmb
from harness.corpora.formats.blocks import get_uncompressed_name
from harness.corpora.formats.conllu import has_conllu_suffix
from harness.errors import UserError

SplitFiles = dict[str, list[Path]]  # by split name; an unsplit corpus has a single key

SPLIT_NAMES = {  # each split, with the terms that identify it in a file name
    "train": ("train", "training"),
    "dev": ("dev", "devel", "development", "val", "valid", "validation", "testa"),
    "test": ("test", "testing", "testb"),
}
# Column files can have any name, so this is a denylist.
NON_DATA_FILE = re.compile(
    r"(\.|~\$).*|(readme|licen[cs]e|copying|changelog|contributing)\b.*|(labels|tags|vocab)\.txt"
    r"|thumbs\.db|desktop\.ini|.*\.blind\.cupt|.*\.(md|rst|pdf|html|xml|ya?ml|toml|log|py|sh|vec|bin|status|met|raw|off|tags)",
    re.IGNORECASE,
)
DATA_SUFFIX = re.compile(
    r"\.(conll(up?)?|cupt|[ct]sv|txt|bio|iob2?|jsonl?|parquet|tar)$", re.IGNORECASE
)
# UD shards large training sets: -train-a, -train-ca, -train-a-1, -train-wt0. Suffixes such as
# -train-100 and -train-v2 name alternatives, which must not be concatenated.
TRAIN_SHARD = re.compile(r".*-train-([a-z]|[a-z]{2}\d*)(-\d+)?")
HUGGING_FACE_SHARD = re.compile(r".*-\d{5}-of-\d{5}(-[0-9a-f]+)?")
AMBIGUITY_HINT = "name the corpus's files with the keys train, dev and test"


def find_files(path: Path) -> SplitFiles:
    """Return the files of the corpus at `path`, which is a file or a directory."""
    if not (candidates := _list_candidates(path)):
        raise UserError(f"{path} holds no corpus file, plain or compressed")
    if len(candidates) == 1:
        return {_detect_split(candidates[0]) or "train": candidates}

    files = {split: [p for p in candidates if _detect_split(p) == split] for split in SPLIT_NAMES}
    if not all(files.values()) and (unassigned := [p for p in candidates if not _detect_split(p)]):
        raise UserError(f"cannot tell which split {unassigned[0]} holds; {AMBIGUITY_HINT}")
    for split, paths in files.items():
        stems = set(map(get_stem, paths))
        shards = [s for s in stems if TRAIN_SHARD.fullmatch(s) or HUGGING_FACE_SHARD.fullmatch(s)]
        if len(paths) > max(len(shards), 1):
            names = ", ".join(p.name for p in paths)
            raise UserError(f"{path} holds several {split} files ({names}); {AMBIGUITY_HINT}")
    return {split: paths for split, paths in files.items() if paths}


def list_skipped_files(path: Path) -> list[str]:
    """Return a warning for each data file in `path` that `find_files` assigns to no split."""
    used_files = {file for paths in find_files(path).values() for file in paths}
    return [
        f"{file}: not read, as its name gives no split"
        for file in _list_candidates(path)
        if file not in used_files
    ]


def get_stem(path: Path) -> str:
    """Return the name of `path` without its compression and format suffixes."""
    return DATA_SUFFIX.sub("", get_uncompressed_name(path))


def _list_candidates(path: Path) -> list[Path]:
    """List the files that may contain sentences. A PMB release counts as one file."""
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.iterdir()
        if not (
            file.is_dir() or NON_DATA_FILE.fullmatch(file.name) or pmb.TAG_FILE.fullmatch(file.name)
        )
    )
    # JSON beside other data is metadata, and so is JSON whose name gives no split.
    json_files = [file for file in files if file.suffix.lower() == ".json"]
    files = [file for file in files if file not in json_files] or [
        file for file in json_files if _detect_split(file)
    ]
    if (not files or (path / "data").is_dir()) and pmb.is_release(path):
        return [path]
    if not files and (path / "data").is_dir():  # a Hugging Face repository
        return _list_candidates(path / "data")
    # A treebank also includes its raw text, in files with the same stems.
    return list(filter(has_conllu_suffix, files)) or files


def _detect_split(file: Path) -> str | None:
    terms = set(re.findall("[a-z]+", get_stem(file).lower()))
    splits = [split for split, names in SPLIT_NAMES.items() if terms.intersection(names)]
    return splits[0] if len(splits) == 1 else None
