import re

import pandas as pd

from harness.analysis.formats.csv import render_csv
from harness.analysis.formats.latex import render_latex
from harness.analysis.formats.markdown import render_markdown
from harness.analysis.tables.table import Entry, Table
from harness.methods.built_in import CONTROLS, META_LEARNERS, METHODS
from tests.support.records import build_record_grid, build_test_report
from tests.support.stores import SPECIAL_CHARACTERS


def test_latex_repeats_the_baseline_and_the_caption_in_every_part_of_a_wide_table():
    gains = {name: 1 for name in METHODS if name not in META_LEARNERS}
    text = render_latex(build_test_report(build_record_grid(8, gains)).tables[:1])
    headers = [line.split(" & ")[3:] for line in re.findall(r"toprule\n(.*) \\\\", text)]
    assert len(headers) == text.count("sign-flip test") == 2
    assert [header[0] for header in headers] == ["mtl", "mtl"]
    assert {name for header in headers for name in header} == set(gains) - set(CONTROLS)


def test_formats_escape_special_characters():
    table = Table(
        title=SPECIAL_CHARACTERS,
        header=["", "n"],
        blocks=[[[Entry(SPECIAL_CHARACTERS), Entry("1")]]],
        caption=SPECIAL_CHARACTERS,
        name_column_count=1,
        repeated_column_count=1,
    )
    escaped = r"=a\_b \& 5\% \#1 \textbackslash{}x \textless{}script\textgreater{}\textbar{}"
    assert render_latex([table]).count(escaped) == 3
    assert render_markdown(table).count(r"=a\_b \& 5% \#1 \\x \<script\>\|") == 3
    frame = pd.DataFrame({"corpus": ["=1+1", "@x", "a-b"], "delta": [-1.5, 1.0, 2.0]})
    assert render_csv(frame).split() == ["corpus,delta", "'=1+1,-1.5", "'@x,1.0", "a-b,2.0"]
