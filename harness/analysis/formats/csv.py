"""Render a data frame as CSV that is safe to open in a spreadsheet."""

import pandas as pd

# Includes any leading apostrophes, so that removing one apostrophe always restores the text.
FORMULA_PREFIX = r"('*[=+\-@\t\r])"


def render_csv(frame: pd.DataFrame) -> str:
    """Prefix an apostrophe to text in `frame` that a spreadsheet would evaluate as a formula."""
    return frame.replace(f"^{FORMULA_PREFIX}", r"'\1", regex=True).to_csv(index=False)


def unescape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Remove the apostrophes that `render_csv` added."""
    return frame.replace(f"^'{FORMULA_PREFIX}", r"\1", regex=True)
