"""The `ls` command, which lists the built-in names that a study can use."""

from collections.abc import Mapping

from rich.table import Table

from harness.cli import options
from harness.cli.terminal import console


def run_command(verbose: options.Verbose = False) -> None:
    """List the studies, tasks, models, methods and corpora that a study can name."""
    from harness.datasets.catalogue import get_catalogue, read_study_descriptions
    from harness.evaluation.tasks import TASKS
    from harness.methods.built_in import METHODS
    from harness.models.built_in import MODELS

    _print_section("Studies", read_study_descriptions())
    _print_section("Tasks", {name: task.description for name, task in TASKS.items()})
    _print_section("Models", {name: model.description for name, model in MODELS.items()})
    _print_section("Methods", {name: method.description for name, method in METHODS.items()})
    console.print("A model or method can also be user-defined: ./my_file.py:MyClass\n")
    console.print(
        "Corpora (any other UD treebank, or directory under --data, works too)", style="bold"
    )
    console.print(", ".join(get_catalogue()))


def _print_section(title: str, descriptions: Mapping[str, str]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(min_width=18, style="cyan")
    for name, description in descriptions.items():
        table.add_row(f"  {name}", description)
    console.print(title, style="bold")
    console.print(table, "")
