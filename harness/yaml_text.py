"""Read YAML with every scalar as text, except an unquoted `null` or `~`, which is None.

The schema gives each value its type. YAML's implicit typing would make Norwegian (`no`) false,
seed `010` eight, and `1e-3` a string.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from harness.errors import UserError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # with aliases expanded
NULL_TAG = "tag:yaml.org,2002:null"


class TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, _ in node.value:  # a key is a name, even `null`
            key.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


TextLoader.add_implicit_resolver(NULL_TAG, re.compile(r"(~|null|Null|NULL)\Z"), list("~nN"))
TextLoader.add_constructor(NULL_TAG, lambda loader, node: None)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path}: a study file can have at most {MAX_BYTES:,} bytes")
        content = parse_yaml(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise UserError(f"{path}: is not UTF-8; save the file as UTF-8") from None
    if not isinstance(content, dict):
        raise UserError(f"{path}: expected lines of `key: value`")
    return content


def parse_yaml(text: str, origin: str) -> Any:
    try:
        _validate_nodes(yaml.compose(text, yaml.BaseLoader), origin)
        return yaml.load(text, TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if (index := text.find("\N{NO-BREAK SPACE}")) >= 0:  # invisible, and common in pasted text
            cause += "; line {} has a no-break space".format(text.count("\n", 0, index) + 1)
        raise UserError(f"{origin}{line}: not valid YAML: {cause}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{origin}: not valid YAML: {error}") from None


def _validate_nodes(root: yaml.Node | None, origin: str) -> None:
    """Reject duplicate keys, which YAML would overwrite, and aliases that expand without bound."""
    nodes = [root]
    for node in nodes:
        if len(nodes) > MAX_VALUES:
            raise UserError(f"{origin}: a study can have at most {MAX_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            seen_keys = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen_keys:
                        line = key.start_mark.line + 1
                        raise UserError(f"{origin}, line {line}: '{key.value}' is given twice")
                    seen_keys.add(key.value)
                nodes.append(value)
