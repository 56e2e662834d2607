"""Compressed files and archives. They are recognised by their content and read as streams."""

import re
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from regesta.errors import InputError
from regesta.formats.streams import ByteCounter, PeekableStream

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

# A member's name with its content, or with the reason why that cannot be had.
ArchiveMember = tuple[str, PeekableStream | str]

_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")
_TAR_BLOCK = 512
_MAX_TAR_PADDING = 128 * _TAR_BLOCK
_ZIP_ENCRYPTED = 0x1
_WORKBOOK_PARTS = frozenset({"xl/workbook.xml", "xl/workbook.bin"})


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\x00", b"ustar ") and b"\x00" in head[:257]


def decompressed(source: PeekableStream, counter: ByteCounter) -> PeekableStream | None:
    """Return the content of a gzip, bzip2 or xz stream, or None if it is none of these."""
    errors: tuple[type[Exception], ...] = (EOFError, OSError, zlib.error)
    stream: Any
    if source.head.startswith(b"\x1f\x8b"):
        import gzip

        stream = gzip.open(source.buffered())  # noqa: SIM115 (it owns no file)
    elif _BZIP2.match(source.head):
        import bz2

        stream = bz2.open(source.buffered())  # noqa: SIM115
    elif source.head.startswith(b"\xfd7zXZ\x00"):
        import lzma

        stream, errors = lzma.open(source.buffered()), (*errors, lzma.LZMAError)  # noqa: SIM115
    else:
        return None
    # Unlike read, read1 hands over all that was unpacked before an error.
    return PeekableStream(stream.readinto1, counter.add_unpacked, errors)


def open_zip(file: BinaryIO, origin: str) -> "ZipFile":
    import zipfile

    try:
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
        raise InputError(
            f"{origin}: the zip file is cut off or damaged ({error}). Fetch it again."
        ) from None


def is_workbook(archive: "ZipFile", head: bytes) -> bool:
    is_open_document = b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet" in head[:100]
    return is_open_document or not _WORKBOOK_PARTS.isdisjoint(archive.namelist())


def zip_members(archive: "ZipFile", size: int, counter: ByteCounter) -> Iterator[ArchiveMember]:
    """Yield the files in a zip archive.

    The count of packed bytes stops at the archive's `size`, so overlapping members cannot inflate
    it.
    """
    for entry in archive.infolist():
        counter.add_packed(max(0, min(entry.compress_size, size - counter.packed)))
        name = entry.filename.replace("\\", "/")
        if not name.endswith("/"):
            yield name, _zip_content(archive, entry, counter)
    counter.add_packed(max(0, size - counter.packed))


def _zip_content(
    archive: "ZipFile", entry: "ZipInfo", counter: ByteCounter
) -> PeekableStream | str:
    from lzma import LZMAError
    from zipfile import BadZipFile

    if entry.flag_bits & _ZIP_ENCRYPTED:
        return "is protected by a password. Unpack the archive yourself."
    errors = (BadZipFile, EOFError, OSError, ValueError, zlib.error, LZMAError)
    try:
        stream: Any = archive.open(entry)
    except (*errors, NotImplementedError) as error:
        return f"cannot be unpacked ({error}). Unpack the archive yourself, or fetch it again."
    return PeekableStream(stream.readinto1, counter.add_unpacked, errors)


def tar_members(source: PeekableStream) -> Iterator[ArchiveMember]:
    """Yield the files in a tar archive, and set `source.damage` if it does not end properly."""
    import tarfile

    try:
        archive: Any = tarfile.open(fileobj=source.buffered(), mode="r|")  # noqa: SIM115
        while entry := archive.next():
            archive.members.clear()  # or memory would grow with every member
            if entry.issparse():
                yield entry.name, "is stored as a sparse file. Unpack the archive yourself."
            elif entry.isfile():
                yield entry.name, _tar_content(archive.fileobj, entry.size)
        # tarfile takes a missing or garbled header for the end; a true end has a second blank one.
        if archive.fileobj.read(_TAR_BLOCK) != bytes(_TAR_BLOCK):
            raise tarfile.ReadError("the end of the tar archive is missing")
        # Lost data may look the same, but only a little padding follows a true end.
        rest = archive.fileobj.read(_MAX_TAR_PADDING + 1)
        if len(rest) > _MAX_TAR_PADDING or any(rest):
            raise tarfile.ReadError("the tar archive goes on after a stretch of NUL bytes")
    except tarfile.TarError as error:
        source.damage = source.damage or str(error)


def _tar_content(stream: BinaryIO, size: int) -> PeekableStream:
    """Read a member directly from the archive: `extractfile` loses the last bytes before a cut."""

    def read_into(buffer: memoryview) -> int:
        nonlocal size
        chunk = stream.read(min(len(buffer), size))
        if size and not chunk:
            raise EOFError("the tar archive breaks off")
        size -= len(chunk)
        buffer[: len(chunk)] = chunk
        return len(chunk)

    return PeekableStream(read_into, errors=(EOFError,))
