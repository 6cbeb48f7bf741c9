"""What calamine does not tell of a sheet: its number formats, and its size before it is loaded."""

import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

_DIGITS = re.compile(r"(0+)(?:\.(0+))?(%?)")
_BUILT_IN = {"1": "0", "2": "0.00", "9": "0%", "10": "0.00%"}
_FILLED_CELL = rb'c r="([A-Z]+)%b"[^>/]*>'


@dataclass(frozen=True)
class Digits:
    whole: str
    decimals: str
    percent: str

    def show(self, value: float) -> str:
        """Excel keeps 15 digits and rounds a half away from zero: 2.675 shows as 2.68."""
        number = Decimal(f"{value:.15g}").scaleb(2 if self.percent else 0)
        with localcontext(rounding=ROUND_HALF_UP):
            whole, point, decimals = f"{abs(number):.{len(self.decimals)}f}".partition(".")
        sign = "-" if number < 0 and int(whole + decimals) else ""
        return f"{sign}{whole.zfill(len(self.whole))}{point}{decimals}{self.percent}"


def digit_formats(archive: ZipFile, title: str) -> dict[tuple[int, int], Digits]:
    """The cells with a format such as 000, 0.00 or 0%, by row and column, each counted from 1."""
    formats: dict[tuple[int, int], Digits] = {}
    if not (styles := _styles(archive)):
        return formats
    row = column = 0

    # A row or a cell that does not give its place follows the one before it.
    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        if tag.endswith(" row"):
            row, column = int(attributes.get("r", row + 1)), 0
        elif tag.endswith(" c"):
            column = column_number(attributes["r"]) if "r" in attributes else column + 1
            if digits := styles.get(attributes.get("s", "0")):
                formats[row, column] = digits

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = opened
    parser.Parse(archive.read(_sheet_part(archive, title)), True)
    return formats


def extent(archive: ZipFile, title: str) -> tuple[int, str]:
    """The last row and the last column that hold a value."""
    sheet = archive.read(_sheet_part(archive, title))
    last = re.match(b"(?s).*" + _FILLED_CELL % rb"(\d+)", sheet)
    columns = map(bytes.decode, set(re.findall(_FILLED_CELL % rb"\d+", sheet)))
    return int(last[2]) if last else 0, max(columns, key=column_number, default="A")


def _styles(archive: ZipFile) -> dict[str, Digits]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    root = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own = root.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN | {each.attrib["numFmtId"]: each.attrib["formatCode"] for each in own}
    return {
        str(index): Digits(*match.groups(""))
        for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        if (match := _DIGITS.fullmatch(codes.get(style.get("numFmtId", ""), "")))
    }


def _sheet_part(archive: ZipFile, title: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    sheet = next(each for each in sheets if each.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def column_number(place: str) -> int:
    number = 0
    for letter in place.rstrip("0123456789"):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
