"""Factories of small input files for the reader tests."""

import csv
import io
import zipfile

import openpyxl


def make_csv(rows, delimiter=","):
    csv.writer(buffer := io.StringIO(), delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


def make_xlsx(modify=None, **sheets):
    """Return the bytes of a workbook with one sheet per item of `sheets`.

    `modify` is called with the last sheet before the workbook is saved.
    """
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    if modify:
        modify(sheet)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def make_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def get_codes(table):
    return [finding.code for finding in table.findings if finding.column is None]


def get_finding(table, code):
    return next(finding for finding in table.findings if finding.code == code)
