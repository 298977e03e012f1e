"""Write a table for a spreadsheet."""

from pathlib import Path

import pandas as pd

from screenvoi.reading.text import as_cell


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """As CSV in which no text can run as a formula."""
    frame, texts = frame.rename(columns=as_cell), list(frame.columns)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        column = frame[name].astype("category")
        texts += map(str, column.cat.categories)
        frame[name] = column.cat.rename_categories(lambda text: as_cell(str(text)))
    # Excel reads UTF-8 only after a byte-order mark, which other tools would rather not see.
    frame.to_csv(path, index=False, encoding="utf-8" if "".join(texts).isascii() else "utf-8-sig")
