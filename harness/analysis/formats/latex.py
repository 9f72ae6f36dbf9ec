"""Render booktabs tables, split to fit the page of an ACL paper. Lengths are in points."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import cache

from harness.analysis.naming import SlugGenerator
from harness.analysis.tables.table import Entry, EntryRow, Table, partition_evenly

COLUMN_WIDTH, PAGE_WIDTH, PAGE_HEIGHT = 219, 455, 700
FONT_SIZE, SMALL_FONT_SIZE, CAPTION_FONT_SIZE = 9, 8, 11
COLUMN_GAP, LINE_HEIGHT, BLOCK_GAP, RULES_HEIGHT = 8, 11, 5, 40
MAX_HEADER_EMS, MAX_NAME_EMS = 8, 14  # longer text is wrapped
MAX_PENDING_FLOATS = 16  # LaTeX's queue of floats is limited

STYLE_TEMPLATES = {
    "best": r"\textbf{%s}",
    "published": r"\textit{%s}",
    "small": r"{\scriptsize %s}",
}
CHARACTER_EMS = {"ijlft.,:;()[]!/| ": 0.33, "mwMW%&@—…ÆŒæœ": 1, "±+=<>": 0.78}
ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # at the start of a row, these two would be arguments of the preceding line break
    "*": "{*}",
    "≤": r"$\leq$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "±": r"$\pm$",
    "Δ": r"$\Delta$",
    "–": "--",
}
# Characters that pdflatex cannot typeset in the T1 encoding. XeLaTeX and LuaLaTeX get them as is.
NON_T1_CHARACTER = re.compile("[^ -~¡-ž—‘’“”…ȘșȚț]|[ĦħĸĿŀŉŊŋŦŧ]")  # noqa: RUF001


def render_latex(tables: Iterable[Table]) -> str:
    chunks, labels = ["% Needs \\usepackage{booktabs}.\n"], SlugGenerator()
    for table in tables:
        parts = list(_split_table(table))
        for number, part in enumerate(parts, 1):
            title = f"{table.title} (part {number} of {len(parts)})" if parts[1:] else table.title
            page_break = "" if len(chunks) % MAX_PENDING_FLOATS else "\\clearpage\n"
            label = labels.generate_slug(title)
            chunks.append(_render_float(part._replace(title=title), label) + page_break)
    return "\n".join(chunks)


def _split_table(table: Table) -> Iterator[Table]:
    narrow_table = table.move_deviations_below()
    if sum(_measure_columns(table)) > PAGE_WIDTH >= sum(_measure_columns(narrow_table)):
        table = narrow_table
    for part in table.split_columns(_measure_columns(table), PAGE_WIDTH):
        max_height = PAGE_HEIGHT - _measure_frame_height(part, PAGE_WIDTH)
        for indices in partition_evenly(list(map(_measure_block_height, part.blocks)), max_height):
            yield part._replace(blocks=[part.blocks[index] for index in indices])


def _render_float(table: Table, label: str) -> str:
    height = sum(map(_measure_block_height, table.blocks))
    height += _measure_frame_height(table, COLUMN_WIDTH)
    fits_column = sum(_measure_columns(table)) <= COLUMN_WIDTH and height <= PAGE_HEIGHT
    environment = "table" if fits_column else "table*"
    name_count = table.name_column_count
    header = [
        *(_render_wrapped(text, MAX_NAME_EMS, "l") for text in table.header[:name_count]),
        *(_render_wrapped(text, MAX_HEADER_EMS, "c") for text in table.header[name_count:]),
    ]
    blocks = [
        "\n".join(
            _join_row(_render_entry(entry, is_name=i < name_count) for i, entry in enumerate(row))
            for row in block
        )
        for block in table.blocks
    ]
    return "\n".join(
        [
            rf"\begin{{{environment}}}[tp]",
            rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{COLUMN_GAP // 2}pt}}",
            rf"\begin{{tabular}}{{{('l' * name_count).ljust(len(table.header), 'c')}}}",
            r"\toprule",
            _join_row(header),
            r"\midrule",
            f"\n\\addlinespace[{BLOCK_GAP}pt]\n".join(blocks),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{{_render_paragraph(f'{table.title}. {table.caption}')}}}",
            rf"\label{{tab:{label}}}",
            f"\\end{{{environment}}}\n",
        ]
    )


def _join_row(texts: Iterable[str]) -> str:
    return " & ".join(texts) + r" \\"


def _render_entry(entry: Entry, is_name: bool) -> str:
    if not entry.text:
        return ""
    if is_name:
        text = _render_wrapped(entry.text, MAX_NAME_EMS, alignment="l", anchor="t")
    else:
        text = _escape_text(entry.text).replace("-", "$-$") if entry.text != "–" else "--"
    text = STYLE_TEMPLATES.get(entry.style, "%s") % text
    if entry.marks:
        marks = "$^{" + entry.marks.replace("†", r"\dagger").replace("‡", r"\ddagger") + "}$"
        text += marks if entry.sd else rf"\rlap{{{marks}}}"
    return text + (entry.sd and rf"{{\scriptsize\,$\pm$\,{entry.sd}}}")


def _render_wrapped(text: str, max_ems: float, alignment: str, anchor: str = "b") -> str:
    """Render `text` as a nested one-column tabular if it is wider than `max_ems`."""
    if len(lines := _wrap_text(text, max_ems)) < 2:
        return _escape_text(text)
    body = r"\\".join(map(_escape_text, lines))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}"


def _render_paragraph(text: str) -> str:
    """Escape `text`, and allow line breaks inside words that are too long for a line."""
    words = (map(_escape_text, _wrap_text(word, MAX_NAME_EMS)) for word in text.split())
    return " ".join(r"\hfil\allowbreak\hfilneg{}".join(pieces) for pieces in words)


@cache
def _wrap_text(text: str, max_ems: float) -> list[str]:
    candidates = (textwrap.wrap(text, length) for length in range(int(3 * max_ems), 0, -1))
    fitting = (lines for lines in candidates if all(_measure_text(x) <= max_ems for x in lines))
    return next(fitting) or [""]


@cache
def _escape_text(text: str) -> str:
    pieces = re.split(r"(?<=-)(?=-)", " ".join(text.split()))  # avoids the ligature of two hyphens
    return "{}".join("".join(map(_escape_character, piece)) for piece in pieces)


def _escape_character(character: str) -> str:
    if character in ESCAPES or not NON_T1_CHARACTER.match(character):
        return ESCAPES.get(character, character)
    code_point = f"U+{ord(character):04X}"
    unicode_form = character if character.isprintable() else code_point
    return rf"{{\ifdefined\Umathchar {unicode_form}\else({code_point})\fi}}"


@cache
def _measure_text(text: str) -> float:
    """Return an upper bound of the width of `text`, in ems of Times."""
    # pdflatex prints these characters as their code points.
    code_point_count = sum(character not in ESCAPES for character in NON_T1_CHARACTER.findall(text))
    return sum(map(_measure_character, text)) + 4 * code_point_count


def _measure_character(character: str) -> float:
    widths = (width for characters, width in CHARACTER_EMS.items() if character in characters)
    return next(widths, 0.75 if character.isupper() else 0.5)


def _measure_entry(entry: Entry) -> float:
    font_size = SMALL_FONT_SIZE if entry.style == "small" else FONT_SIZE
    text_ems = max(map(_measure_text, _wrap_text(entry.text, MAX_NAME_EMS)))
    sd_ems = _measure_text(entry.sd and f"± {entry.sd}")
    return font_size * text_ems + SMALL_FONT_SIZE * sd_ems + 5 * len(entry.marks)


def _measure_columns(table: Table) -> list[float]:
    def measure_header(text: str) -> float:
        return FONT_SIZE * max(map(_measure_text, _wrap_text(text, MAX_HEADER_EMS)))

    return [
        COLUMN_GAP + max(measure_header(header), *map(_measure_entry, set(entries)))
        for header, *entries in zip(table.header, *table.rows, strict=True)
    ]


def _measure_block_height(block: list[EntryRow]) -> float:
    line_counts = (max(len(_wrap_text(entry.text, MAX_NAME_EMS)) for entry in row) for row in block)
    return BLOCK_GAP + LINE_HEIGHT * sum(line_counts)


def _measure_frame_height(table: Table, width: float) -> float:
    """Return the height of the header, rules and caption of `table` in a float of `width`."""
    header_line_count = max(len(_wrap_text(text, MAX_HEADER_EMS)) for text in table.header)
    caption_width = CAPTION_FONT_SIZE * _measure_text(f"Table 00: {table.title} {table.caption}")
    caption_height = 1.25 * CAPTION_FONT_SIZE * (math.ceil(caption_width / width) + 1)
    return RULES_HEIGHT + LINE_HEIGHT * header_line_count + caption_height
