"""Migrate the source in a tagger of the first release to the current modules and names.

The keys of the tables are names of that release. When you move or rename one of their values, or
anything else that a network can use, update the tables.
"""

import ast
from collections.abc import Iterator, Mapping

ARCHITECTURES = ("hier_bilstm", "lan", "ncrf", "residual_crf", "pretrained")
# Module names in these two tables are relative to `harness`.
MOVED_MODULES = {
    **{f"models.{name}": f"models.architectures.{name}" for name in ARCHITECTURES},
    "models.encoding": "models.vocabulary",
    "models.kernels": "kernels",
    # The file of a network can also define a method or a meta-learner.
    "models.training": "training.tagger",
    "methods.method": "jobs.lesson",
    "methods.learners.episodes": "training.episodes",
}
MOVED_NAMES = {  # module -> name -> `name` in the module's successor, or `module.name`
    "corpora.sentences": {"NO_LABEL": "evaluation.labels.NO_LABEL"},
    "methods.method": {"Data": "TaskData"},
    "models.encoding": {"Batch": "models.batch.Batch"},
    "models.hier_bilstm": {"CHARACTER_SIZE": "CHAR_EMBEDDING_SIZE"},
    "models.lan": {
        "CHARACTER_SIZE": "CHAR_EMBEDDING_SIZE",
        "SPELLING_SIZE": "CHAR_HIDDEN_SIZE",
        "HEADS": "HEAD_COUNT",
    },
    "models.ncrf": {"CHARACTER_SIZE": "CHAR_EMBEDDING_SIZE", "FILTERS": "FILTER_COUNTS"},
    "models.residual_crf": {
        "CHARACTER_SIZE": "CHAR_EMBEDDING_SIZE",
        "ATTENTION_HEADS": "HEAD_COUNT",
        "FILTERS": "FILTER_COUNTS",
    },
    "models.layers.attention": {
        "SLICE": "QUERY_CHUNK_SIZE",
        "affinities": "compute_attention_scores",
        "mix": "apply_attention_weights",
    },
    "models.layers.linear": {
        "Product": "Matmul",
        "is_mixed": "should_use_bfloat16",
        "mixed_precision": "use_mixed_precision",
        "product": "matmul_autograd",
        "times": "matmul_numpy",
    },
    "models.layers.tensors": {
        "refuse_third_derivative": "reject_third_derivative",
        "rows": "gather_rows",
        "unit_embedding": "build_unit_norm_embedding",
    },
    "models.settings": {"AnySettings": "StudySettings", "given": "build_settings"},
}
RENAMED_ATTRIBUTES = {  # by class
    "Batch": {"of": "from_sentences", "take": "select_sentences"},
    "BiLSTM": {"final_states": "compute_final_states"},
    "CRF": {"best_paths": "decode_labels", "loss": "compute_loss"},
    "EncodedWords": {"like": "_template"},
    "Encoder": {"is_folder": "is_directory", "place": "location", "rate": "learning_rate"},
    "Ragged": {
        "distinct": "factorize_values",
        "firsts": "first_positions",
        "lasts": "last_positions",
        "of": "from_sequences",
        "positions": "enumerate_positions",
        "positions_of": "select_positions",
        "take": "select_sequences",
    },
    "SelfAttention": {"attend": "_compute_attention", "heads": "head_count"},
    "Settings": {"batches": "count_batches", "rate": "compute_learning_rate"},
    "Vocabulary": {
        "label_ids": "encode_labels",
        "names": "to_names",
        "spellings": "encode_spellings",
    },
}
# NumPy and torch have none of these, so they are also renamed on a receiver of unknown class.
DISTINCTIVE_ATTRIBUTES = {
    "best_paths": "CRF",
    "final_states": "BiLSTM",
    **dict.fromkeys(("distinct", "firsts", "lasts", "positions", "positions_of"), "Ragged"),
}
RENAMED_KEYWORDS = {  # by function, class or `Class.method`
    "affinities": {"heads": "head_count"},
    "mixed_precision": {"wanted": "enabled"},
    "unit_embedding": {"count": "row_count"},
    "Convolution": {"filters": "filter_counts"},
    "SelfAttention": {"heads": "head_count"},
    "Vocabulary": {"more_words": "extra_words"},
    "Batch.of": {"lexicon": "vector_table"},
    "Settings.batches": {"sentences": "sentence_count"},
    "Settings.rate": {"epochs_done": "elapsed_epochs"},
}
# The class of `receiver.name`, or of the result of calling it. An empty receiver is a network.
MEMBER_CLASSES = {
    ".crf": "CRF",
    ".settings": "Settings",
    "Batch.of": "Batch",
    "Batch.take": "Batch",
    **dict.fromkeys(("Batch.sentences", "Batch.spellings"), "Ragged"),
    **dict.fromkeys(("Vocabulary.label_ids", "Vocabulary.spellings"), "Ragged"),
    **{f"Ragged.{name}": "Ragged" for name in ("of", "positions", "positions_of", "take")},
}
# The classes of the positional parameters after `self`, in the methods that a network overrides.
PARAMETER_CLASSES: dict[str, tuple[str | None, ...]] = {
    **dict.fromkeys(("confidence", "decode", "scores"), ("Batch",)),
    "summed_loss": (None, None, "Ragged"),
}
# Likewise by name, since modules other than the network have an `__init__` too.
CONSTRUCTOR_CLASSES = {"encoder": "Encoder", "settings": "Settings", "vocabulary": "Vocabulary"}

type Scope = dict[str, str | None]  # the class of each `name` and `self.name`; None if unknown


def migrate_sources(sources: Mapping[str, str]) -> dict[str, str]:
    """Return the migrated `sources`, by import path. Those that need no change stay verbatim."""
    trees = {path: ast.parse(source) for path, source in sources.items()}
    defined_names = {name for tree in trees.values() for name in _find_defined_names(tree)}
    migrated = {}
    for path, tree in trees.items():
        original = ast.unparse(tree)
        result = ast.unparse(_SourceMigration(tree, defined_names).visit(tree))
        migrated[path] = sources[path] if result == original else result
    return migrated


def migrate_module(module: str) -> str:
    successor = MOVED_MODULES.get(_get_relative_name(module))
    return f"harness.{successor}" if successor else module


def migrate_name(module: str, name: str) -> tuple[str, str]:
    """Return the current module and name of `name`, a member or submodule of `module`."""
    if (submodule := migrate_module(f"{module}.{name}")) != f"{module}.{name}":
        parent, _, name = submodule.rpartition(".")
        return parent, name
    target = MOVED_NAMES.get(_get_relative_name(module), {}).get(name, name)
    parent, _, name = target.rpartition(".")
    return f"harness.{parent}" if parent else migrate_module(module), name


def _get_relative_name(qualified_name: str) -> str:
    """Return `qualified_name` relative to `harness`, or "" if it is outside that package."""
    package, _, name = qualified_name.partition(".")
    return name if package == "harness" else ""


def _find_defined_names(tree: ast.Module) -> Iterator[str]:
    """Yield every name that may be an attribute of a user-defined module, class or object."""
    for node in ast.walk(tree):
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.Attribute(attr=name, ctx=ast.Store())
                | ast.keyword(arg=str(name))  # as in `SimpleNamespace`
            ):
                yield name
            case ast.Constant(value=str(text)):  # as in `register_buffer` and `namedtuple`
                yield from text.replace(",", " ").split() if "." not in text else ()
            case ast.Module(body=body) | ast.ClassDef(body=body):
                for statement in body:
                    if isinstance(statement, ast.Assign | ast.AnnAssign):
                        yield from _find_assigned_names(statement)


def _find_assigned_names(statement: ast.AST) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _parse_statement(source: str) -> ast.stmt:
    return ast.parse(source).body[0]


class _SourceMigration(ast.NodeTransformer):
    """Migrates one module. Imports still bind their original names, so no variable is renamed."""

    def __init__(self, tree: ast.Module, defined_names: set[str]) -> None:
        self.defined_names = defined_names
        self.imports: dict[str, str] = {}  # the qualified name, by the name that an import binds
        self.base_class: str | None = None  # of the enclosing class
        self.scope: Scope = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.imports[alias.asname or name] = name
            elif isinstance(node, ast.ImportFrom) and not node.level:
                module = node.module or ""
                for alias in self._expand_wildcard(module, node.names):
                    self.imports[alias.asname or alias.name] = f"{module}.{alias.name}"

    def visit_Import(self, node: ast.Import) -> ast.Import:
        for alias in node.names:
            alias.name = migrate_module(alias.name)
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt | list[ast.stmt]:
        if node.level or not node.module:
            return node
        aliases = self._expand_wildcard(node.module, node.names)
        targets = [migrate_name(node.module, alias.name) for alias in aliases]
        if targets == [(node.module, alias.name) for alias in aliases]:
            return node
        statements: list[ast.stmt] = []
        for alias, (module, name) in zip(aliases, targets, strict=True):
            asname = alias.asname or (alias.name if name != alias.name else None)
            statements.append(ast.ImportFrom(module, [ast.alias(name, asname)], 0))
        return statements

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.ClassDef:
        outer = self.base_class, self.scope
        self.base_class = next(filter(None, map(self._resolve_class, node.bases)), None)
        attributes: Scope = {}
        for method in node.body:
            if isinstance(method, ast.FunctionDef):
                for name, class_name in self._infer_scope(method).items():
                    if name.startswith("self."):
                        self._bind_name(attributes, name, class_name)
        self.scope = self.scope | attributes
        self.generic_visit(node)
        # harness calls an overriding method by its current name.
        methods = {method.name for method in node.body if isinstance(method, ast.FunctionDef)}
        for old, new in RENAMED_ATTRIBUTES.get(self.base_class or "", {}).items():
            if old in methods and new not in methods:
                node.body.append(_parse_statement(f"{new} = {old}"))
        self.base_class, self.scope = outer
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> ast.AST:
        outer = self.scope
        variables = {k: v for k, v in self._infer_scope(node).items() if "." not in k}
        self.scope = outer | variables
        self.generic_visit(node)
        self.scope = outer
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return self.visit_FunctionDef(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = _get_relative_name(self._resolve_import(node.func)).rpartition(".")[2]
        if isinstance(node.func, ast.Attribute) and (owner := self._infer_class(node.func.value)):
            callee = owner if node.func.attr == "__init__" else f"{owner}.{node.func.attr}"
        for keyword in node.keywords:
            keyword.arg = RENAMED_KEYWORDS.get(callee, {}).get(keyword.arg or "", keyword.arg)
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        imported = self._resolve_import(node.value)
        module, name = migrate_name(imported, node.attr)
        if imported and (module, name) != (imported, node.attr):
            return ast.parse(
                f"__import__({module!r}, fromlist=[{name!r}]).{name}", mode="eval"
            ).body
        owner = self._infer_class(node.value)
        if not owner and not imported and node.attr not in self.defined_names:
            is_self = ast.unparse(node.value) == "self"
            owner = (is_self and self.base_class) or DISTINCTIVE_ATTRIBUTES.get(node.attr)
        self.generic_visit(node)
        node.attr = RENAMED_ATTRIBUTES.get(owner or "", {}).get(node.attr, node.attr)
        return node

    @staticmethod
    def _expand_wildcard(module: str, aliases: list[ast.alias]) -> list[ast.alias]:
        """Add the moved names of `module` to a `*` import."""
        moved_names = MOVED_NAMES.get(_get_relative_name(module), {})
        return [*aliases, *map(ast.alias, moved_names)] if aliases[0].name == "*" else aliases

    def _resolve_import(self, node: ast.expr) -> str:
        """Return the qualified name of `node`, or "" if it is not an imported object."""
        if isinstance(node, ast.Attribute) and (parent := self._resolve_import(node.value)):
            return f"{parent}.{node.attr}"
        is_global = isinstance(node, ast.Name) and node.id not in self.scope
        return self.imports.get(ast.unparse(node), "") if is_global else ""

    def _resolve_class(self, node: ast.expr) -> str | None:
        """Return the key of RENAMED_ATTRIBUTES that `node` names, if any."""
        name = _get_relative_name(self._resolve_import(node)).rpartition(".")[2]
        return name if name in RENAMED_ATTRIBUTES else None

    def _infer_class(self, node: ast.expr) -> str | None:
        """Return the key of RENAMED_ATTRIBUTES that `node` evidently names or is an instance of."""
        if (text := ast.unparse(node)) in self.scope:
            return self.scope[text]
        match node:
            case _ if class_name := self._resolve_class(node):
                return class_name
            case ast.Call(func=ast.Name(id="super")):
                return self.base_class
            case ast.Call(func=function):
                class_name = self._infer_class(function)
                # Calling a layer gives a tensor.
                is_instance = ast.unparse(function) in self.scope
                return None if is_instance else class_name
            case ast.Subscript(value=ast.Attribute(value=ast.Name(id="self"), attr="crfs")):
                return "CRF"
            case ast.Attribute(value=ast.Name(id="self"), attr=name):
                return None if name in self.defined_names else MEMBER_CLASSES.get(f".{name}")
            case ast.Attribute(value=receiver, attr=name) if owner := self._infer_class(receiver):
                return MEMBER_CLASSES.get(f"{owner}.{name}")
        return None

    def _infer_scope(self, function: ast.FunctionDef | ast.Lambda) -> Scope:
        """Return the names that `function` binds. A class is known if all bindings agree on it."""
        outer = self.scope
        scope = dict(self._infer_parameters(function))
        values: dict[ast.AST, ast.expr | str | None] = {}  # the value or class of each target
        for node in ast.walk(function):
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    values.update(self._pair_targets(target, node.value))
            elif isinstance(node, ast.AnnAssign | ast.NamedExpr):
                values[node.target] = node.value
        targets = [
            node
            for node in ast.walk(function)
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store)
        ]
        for target in sorted(targets, key=lambda node: (node.lineno, node.col_offset)):
            self.scope, value = outer | scope, values.get(target)
            class_name = self._infer_class(value) if isinstance(value, ast.expr) else value
            self._bind_name(scope, ast.unparse(target), class_name)
        self.scope = outer
        return scope

    def _infer_parameters(
        self, function: ast.FunctionDef | ast.Lambda
    ) -> Iterator[tuple[str, str | None]]:
        name, arguments = getattr(function, "name", ""), function.args
        positional = [*arguments.posonlyargs, *arguments.args]
        by_position = dict(zip(positional[1:], PARAMETER_CLASSES.get(name, ()), strict=False))
        by_name = CONSTRUCTOR_CLASSES if name == "__init__" else {}
        for parameter in (*positional, *arguments.kwonlyargs):
            if parameter.annotation:
                yield parameter.arg, self._resolve_class(parameter.annotation)
            else:
                yield parameter.arg, by_position.get(parameter) or by_name.get(parameter.arg)

    def _pair_targets(
        self, target: ast.expr, value: ast.expr
    ) -> Iterator[tuple[ast.expr, ast.expr | str]]:
        """Yield each target of the assignment `target = value`, with its value or its class."""
        match target, value:
            case ast.Tuple(elts=targets), ast.Tuple(elts=values) if len(targets) == len(values):
                yield from zip(targets, values, strict=True)
            case ast.Tuple(elts=[_, indices]), ast.Call(func=ast.Attribute(attr="distinct")):
                if "distinct" not in self.defined_names:
                    yield indices, "Ragged"
            case _:
                yield target, value

    @staticmethod
    def _bind_name(scope: Scope, name: str, class_name: str | None) -> None:
        scope[name] = class_name if scope.get(name, class_name) == class_name else None
