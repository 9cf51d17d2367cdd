"""Workbooks and ZIPs as HR sends them."""

import io
import zipfile

import openpyxl


def workbook(rows, formats=(), **others):
    """`formats` maps cells to number formats. `others` are further worksheets' rows, by title."""
    book = openpyxl.Workbook()
    book.active.title = "Staff"
    for title, own in {"Staff": rows, **others}.items():
        sheet = book[title] if title in book else book.create_sheet(title)
        for row in own:
            sheet.append(row)
    for cell, format in dict(formats).items():
        book["Staff"][cell].number_format = format
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def understated(name, content):
    """A ZIP that says that its one file has 100 bytes."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.getinfo(name).file_size = 100
    return file.getvalue()
