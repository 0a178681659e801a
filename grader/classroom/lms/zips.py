"""Opening a zip as it really comes: with badly encoded names, damage or a password."""

import io
import re
import struct
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from grader.errors import GradeError

ENCRYPTED, _UTF8_NAMES = 0x1, 0x800
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def name_of(info: zipfile.ZipInfo) -> str:
    if not info.flag_bits & _UTF8_NAMES:  # macOS writes UTF-8 names without saying so.
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def open_zip(file: Path | io.BytesIO, label: str) -> zipfile.ZipFile:
    try:
        try:
            archive = zipfile.ZipFile(file)
        except UnicodeDecodeError:
            content = file.read_bytes() if isinstance(file, Path) else file.getvalue()
            archive = zipfile.ZipFile(io.BytesIO(_without_false_utf8_flags(content)))
    except (*DAMAGE, struct.error) as error:
        raise GradeError(f"{label} is not a zip, or is damaged.") from error
    filled = [info for info in archive.infolist() if info.file_size]
    if filled and all(info.flag_bits & ENCRYPTED for info in filled):
        raise GradeError(f"{label} is encrypted. It has to be unpacked with its password first.")
    return archive


def _without_false_utf8_flags(content: bytes) -> bytearray:
    """zipfile refuses a whole archive over one name that claims to be UTF-8 and is not."""
    mended = bytearray(content)
    for listed in (found.start() for found in re.finditer(b"PK\x01\x02", content[:-42])):
        length, local = struct.unpack_from("<H12xI", content, listed + 28)
        name = content[listed + 46 : listed + 46 + length]
        is_member = content.startswith(b"PK\x03\x04", local) and content.startswith(
            name, local + 30
        )
        if is_member and name.decode(errors="ignore").encode() != name:
            for flags in (listed + 9, local + 7):
                mended[flags] &= ~(_UTF8_NAMES >> 8)
    return mended


def read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & ENCRYPTED:
        raise ValueError("it is encrypted, and needs a password.")
    with archive.open(info) as member:
        # A size is given, so that a lying header gains nothing.
        return member.read(info.file_size + 1)
