"""What one cell looks like, which is how a header, a title and a footer are told from a bar."""

import math
import re

PADDING = " \t\r\n\xa0\u202f\u200b\ufeff\"'="  # spreadsheets guard text as '1 or ="1"
_NOTHING = ",-,--,–,—,.,$ -,$-,null,NaN,NaT,none,na,n/a,n.a.,n/d,#n/a,#n/a n/a,#n/d,#nv,<na>,\\N"
NO_VALUE = sorted({spell(word) for word in _NOTHING.split(",") for spell in (str, str.lower, str.upper, str.title)})
CURRENCY = r"(?:(?:US|HK|CA|[ACR])?[$€£¥₹₩₿₽₺]|USD[TC]?|EUR|GBP|CHF|JPY|CAD|AUD|(?:kr|Fr|Rs)\.?|zł|Kč)"
NOT_UTF8 = " The file is not in UTF-8, so saving it as CSV UTF-8 may be enough."

_PART = r"\d\d?(?:st|nd|rd|th)?|[^\W\d_]{3,10}"
_GAP = r"(?:[-/., 年月]{1,3}|(?<=\d)(?=[a-z]{3})|(?<=[a-z]{3})(?=\d))"  # 31jan2024 needs none
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}[., ]{1,3})?"
_THREE_PARTS = rf"(\d{{4}}|{_PART}){_GAP}({_PART}){_GAP}(\d{{1,4}})[.日]?"
DATE = re.compile(
    rf" {{0,3}}{_WEEKDAY}(?:(\d{{4}})(\d\d)(\d\d)|{_THREE_PARTS})(?=$|[\sT_,]|(?<=\d{{4}})[-:]\d\d:\d\d:)", re.I
)
DAY_ZERO = r"(?:1899-12-3[01]|1900-01-01)[ T]"  # the date that a spreadsheet's time of day gains in a frame
WHOLE_BAR = r"([,;|\t][\s\x22]*[\d.]+[\x22]?){4}|(\s+[\d.,]+){4}"
GROUPED_EPOCH = r"^\d{1,3}([,. '\xa0\u202f]\d{3}){3,}$"

_NUMBER = re.compile(rf"[-+]?{CURRENCY}?\s*[.,]?\d[\d.,'’\s]*(e[-+]?\d+|[KMBT])?\s*{CURRENCY}?", re.I)
_COUNTED_TIME = re.compile(rf"(\d{{5}}|\d{{8,19}})([.,]\d*)?|{GROUPED_EPOCH}")
_CLOCK = re.compile(rf"\d{{1,6}}|0[.,]\d+|({DAY_ZERO})?\d\d?([:.h]\d\d.*|\W?[ap]\.? ?m\.?)", re.I)


def is_number(cell: str) -> bool:
    return len(cell) < 60 and bool(_NUMBER.fullmatch(cell))


def rough_number(cell: str) -> float:
    """Return a cell's number, or NaN, before the file's style is known: the last mark is taken for the decimal one."""
    digits = re.sub(r"[.,](?=.*[.,])|[^\d.,eE+-]|[eE](?![-+\d])", "", cell) if is_number(cell) else ""
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return math.nan


def is_time(cell: str) -> bool:
    if date := DATE.match(cell):
        return sum(part[0].isdigit() for part in date.groups() if part) >= 2
    return bool(_COUNTED_TIME.fullmatch(cell))


def is_spelled_time(cell: str) -> bool:
    return is_time(cell) and not is_number(cell)


def is_clock(cell: str) -> bool:
    return bool(_CLOCK.fullmatch(cell))


def quoted(text: str, longest: int = 40) -> str:
    """Quote a file's text so that it can neither style a terminal nor swamp a message."""
    return repr(text if len(text) <= longest else f"{text[:longest]}…")
