"""Detection of a file's text encoding, and conversion to UTF-8."""

import codecs
import re
from itertools import islice

import chardet

from core.errors import UserError
from core.findings import Finding, Severity
from core.i18n import _
from core.io.parse_messages import format_examples, quote_text


def convert_to_utf8(
    name: str, data: bytes, encoding: str | None
) -> tuple[bytes, str, list[Finding]]:
    """Return `(utf8_data, codec_name, findings)`. If `encoding` is None, it is detected."""
    is_detected = encoding is None
    if is_detected:
        era = chardet.EncodingEra.MODERN_WEB
        detection = chardet.detect(data, encoding_era=era, max_bytes=len(data))
        encoding = detection["encoding"]
    if encoding is None:
        raise UserError(
            _("{file} is not a table in a format that Branchwise reads.").format(file=name)
        )
    if is_detected and encoding == "ascii":
        return data, "utf-8", []
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        message = _("{file} cannot be read as {encoding} text. Choose another encoding.")
        raise UserError(message.format(file=name, encoding=encoding)) from None
    codec = codecs.lookup(encoding).name
    findings = (
        [make_encoding_finding(text, encoding)]
        if is_detected and not codec.startswith("utf")
        else []
    )
    return text.encode(), codec.removesuffix("-sig"), findings


def make_encoding_finding(text: str, encoding: str) -> Finding:
    """Return the warning that `encoding` is a guess, quoting non-ASCII words of `text`."""
    matches = re.finditer(
        r"[A-Za-z]{0,20}[^\x00-\x7f]\w{0,20}", text[_find_non_ascii_offset(text) :][:100_000]
    )
    words = list(dict.fromkeys(match.group() for match in islice(matches, 200)))[:4]
    message = _(
        "The file is not Unicode, so its encoding is a guess: {encoding}. "
        "If {words} look wrong, choose another encoding."
    )
    text = message.format(
        encoding=encoding, words=format_examples([quote_text(word) for word in words], max_count=4)
    )
    return Finding("encoding", None, text, Severity.WARNING)


def _find_non_ascii_offset(text: str) -> int:
    match = re.search(r"[^\x00-\x7f]", text)
    return max(0, match.start() - 20) if match else 0
