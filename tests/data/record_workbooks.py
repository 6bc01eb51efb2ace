"""Writes one small workbook with each of two libraries. Run it in this folder."""

import datetime
from pathlib import Path

import openpyxl
import xlsxwriter

NOTES = [["day"], ["The scan is on the next sheet."]]
SCAN = [
    ["A scan"],
    [],
    ["mutant", "fitness", "day", "note"],
    ["K2A", 1.1, datetime.date(2024, 3, 1), "5 \u00b5M & more"],
    [],
    ["T3G", -2, None, True],
    ["A4C"],
]


def with_openpyxl(folder: Path) -> None:
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in (("Notes", NOTES), ("Scan", SCAN)):
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Scan"].merge_cells("D6:D7")
    book.save(folder / "openpyxl.xlsx")

    book = openpyxl.Workbook()
    book.active.append(["mutant"])
    book.active.append(['="K2"&"A"'])
    book.save(folder / "uncomputed.xlsx")


def with_inline_strings(folder: Path) -> None:
    """Also has a formula's text, text in two fonts, and the Macintosh's dates."""
    options = {"constant_memory": True, "date_1904": True, "default_date_format": "dd/mm/yy"}
    with xlsxwriter.Workbook(folder / "inline_strings.xlsx", options) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(SCAN[:-1]):
            sheet.write_row(index, 0, row)
        sheet.write_formula("A6", '="T3"&"G"', None, "T3G")
        sheet.write_rich_string("A7", "A4", book.add_format({"bold": True}), "C")
        sheet.write("D7", True)


if __name__ == "__main__":
    Path("workbooks").mkdir(exist_ok=True)
    with_openpyxl(Path("workbooks"))
    with_inline_strings(Path("workbooks"))
