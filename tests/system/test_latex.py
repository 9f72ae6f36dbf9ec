"""Every type of table compiles, and stays within the margins of an ACL page."""

import re
import subprocess
from dataclasses import replace

import pytest

from harness.analysis.config import PublishedScore
from harness.analysis.formats.latex import render_latex
from harness.analysis.tables.comparisons import build_comparison_tables
from harness.datasets.catalogue import get_catalogue, get_languages
from harness.methods.built_in import META_LEARNERS, METHODS
from harness.study.cell_record import BREAKDOWNS
from tests.support.records import build_record_grid, build_test_report, read_published_scores
from tests.support.stores import SPECIAL_CHARACTERS

# A4 with margins of 2.5 cm, two columns 0.6 cm apart, and 11-point Times.
PAPER = r"""
\documentclass[11pt,twocolumn]{article}
\usepackage[a4paper,margin=2.5cm,columnsep=0.6cm]{geometry}
\usepackage[T1]{fontenc}
\usepackage{times,booktabs}
\begin{document}
Some text.
\input{tables}
\end{document}
"""
SPECIAL_NAMES = [
    SPECIAL_CHARACTERS,
    "[x] *y ~^{}$ `z` --w",
    "Ðŋő ħ हिन्दी 中文",
    "W" * 70,
    "a name\nof many words that goes on and on, far beyond what any column could hold",
]


def compile_tables(tables, directory):
    """Compile `tables` in `directory`, and return the text of the PDF."""
    (directory / "tables.tex").write_text(render_latex(tables), encoding="utf-8")
    (directory / "paper.tex").write_text(PAPER)
    options = "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"
    command = ["pdflatex", *options, "paper"]
    process = subprocess.run(
        command, cwd=directory, capture_output=True, text=True, errors="replace"
    )
    assert process.returncode == 0, process.stdout[-2000:]
    assert not re.findall(r"Overfull .*|Float too large.*|.*multiply.*", process.stdout)
    command = ["pdftotext", "-raw", "paper.pdf", "-"]
    return subprocess.check_output(command, cwd=directory, text=True)


def iter_all_tables(report):
    yield from report.tables + report.model_tables
    for breakdown in BREAKDOWNS:
        rows = report.summarizer.build_rows(breakdown.field)
        yield from build_comparison_tables(rows, report.records, report.config, breakdown)


def build_transductive_report():
    """Cover every method and every treebank of the catalogue, with some cells unfinished."""
    methods = [name for name in METHODS if name not in META_LEARNERS]
    gains = {method: index - 1 for index, method in enumerate(methods)}
    records = [
        replace(
            record,
            corpus=name,
            family=get_languages()[entry["language"]]["family"].split("/")[1],
            metrics=record.metrics | {"unseen_accuracy": record.score / 2},
        )
        for name, entry in get_catalogue().items()
        for size in (100, 10_000)
        for record in build_record_grid(
            [entry["language"]], gains, seeds=[1, 2], size=size, model="hier-bilstm"
        )
    ]
    records[::37] = [replace(record, metrics={}) for record in records[::37]]
    return build_test_report(records, published=read_published_scores("transductive"))


def build_low_resource_report():
    languages = ["Sanskrit", "Marathi", "Bhojpuri", "Magahi", "English", "Dutch", "Danish"]
    gains = {"single": 30, "joint": 31, "reptile": 32, "maml": 33, "maml (same script)": 34}
    fields = {"seeds": [1, 2, 3], "task": "upos", "size": "all"}
    records = build_record_grid(languages, gains, model="residual-crf", **fields)
    records += build_record_grid(languages, {"single": 29}, model="ncrf", **fields)
    published = read_published_scores("low-resource")
    return build_test_report(records, "single", by_language=True, published=published)


def build_few_shot_report():
    gains = {"single": 0, "reptile": 3, "maml": 5}
    fields = {"seeds": [1, 2], "task": "upos", "model": "residual-crf"}
    records = [
        record
        for ways in (2, 4)
        for shots in (1, 5)
        for record in build_record_grid(ways, gains, ways=ways, size=shots, **fields)
    ]
    return build_test_report(records, "single", published=read_published_scores("few-shot"))


def build_many_sizes_report():
    gains = {"mtl": 0, "aux-st": 1}
    grids = (build_record_grid(2, gains, size=size, primary_metric="f1") for size in range(1, 41))
    return build_test_report([record for grid in grids for record in grid])


def build_special_names_report():
    gains = {name: index for index, name in enumerate(SPECIAL_NAMES)}
    fields = {"task": SPECIAL_CHARACTERS, "model": SPECIAL_NAMES[2]}
    records = build_record_grid(SPECIAL_NAMES, gains, [1, 2], family=SPECIAL_NAMES[3], **fields)
    score = PublishedScore(
        source=SPECIAL_CHARACTERS,
        method=SPECIAL_CHARACTERS,
        size="100",
        ways=0,
        language="",
        languages=3,
        baseline="",
        text="1.0",
        score=1,
        sd="",
        star=True,
        **fields,
    )
    return build_test_report(records, SPECIAL_CHARACTERS, by_language=True, published=[score])


@pytest.mark.parametrize(
    "build_report",
    [
        build_transductive_report,
        build_low_resource_report,
        build_few_shot_report,
        build_many_sizes_report,
        build_special_names_report,
    ],
)
def test_latex_tables_compile_fit_and_keep_every_number(build_report, tmp_path):
    tables = list(iter_all_tables(build_report()))
    printed = set(re.findall(r"\d+\.\d\d", compile_tables(tables, tmp_path)))
    entries = (str(entry) for table in tables for row in table.rows for entry in row)
    expected = set(re.findall(r"\d+\.\d\d", " ".join(entries)))
    assert expected
    assert expected <= printed


def test_latex_prints_names_verbatim(tmp_path):
    text = " ".join(compile_tables(build_special_names_report().tables, tmp_path).split())
    assert SPECIAL_CHARACTERS in text
    assert "--w" in text


def test_latex_sets_a_narrow_table_in_one_column(tmp_path):
    tables = build_test_report(build_record_grid(8, {"mtl": 0, "aux-st": 1}, [1, 2])).tables
    assert "table*" not in render_latex(tables)
    assert "sign-flip" in compile_tables(tables, tmp_path).replace("ﬂ", "fl")
