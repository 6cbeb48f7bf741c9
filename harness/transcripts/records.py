"""A log's bytes as JSON records, each with the place where reading can go on after it."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import orjson

NEWLINE = ord("\n")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_RECORD = 128 * 2**20
"""Bytes. A longer line is skipped, and a longer JSON document is refused."""

Lines = Iterator[tuple[bytes, int, int]]
"""Each line, then the byte offset to resume from and the lines to skip there."""


def parse(data: bytes) -> Any:
    """None for what is not JSON, such as a half-written line."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    # JavaScript hosts cut text in the middle of a surrogate pair, which orjson refuses.
    try:
        text = data.decode("utf-8-sig", errors="replace")
        lenient = json.loads(text, parse_constant=lambda _: None)
        return orjson.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    except ValueError, RecursionError:
        return None


def as_json(value: object, option: int | None = None) -> bytes:
    """Of what `parse` gave, which may be nested more deeply than orjson writes."""
    try:
        return orjson.dumps(value, option=option)
    except orjson.JSONEncodeError:
        return b"(nested too deeply)"


def lines_of(file: BinaryIO, offset: int = 0, skip: int = 0) -> Lines:
    file.seek(0)
    is_compressed = file.read(len(ZSTD_MAGIC)) == ZSTD_MAGIC
    file.seek(offset)
    return _zstd_lines(file, offset, skip) if is_compressed else _plain_lines(file, offset)


def _plain_lines(file: BinaryIO, offset: int) -> Lines:
    while line := file.readline(MAX_RECORD):
        offset += len(line)
        yield line, offset, 0
        if line[-1] != NEWLINE and len(line) < MAX_RECORD:
            return  # The rest of this line may be written at any moment.


def _zstd_lines(file: BinaryIO, offset: int, skip: int) -> Lines:
    """dsh appends a frame for each write, so reading can resume at the start of any frame."""
    import zstandard  # `compression.zstd` sets up anew for each frame, and is 40% slower here

    decompressor = zstandard.ZstdDecompressor()
    frame, taken, partial = decompressor.decompressobj(), 0, bytearray()
    data = b""
    # Small reads bound the memory that a highly compressed frame can take.
    while data := data or file.read(4096):
        try:
            *lines, rest = frame.decompress(data).split(b"\n")
        except zstandard.ZstdError:
            return  # A crash tore the last frame.
        for line in lines:
            taken += 1
            if taken > skip:
                yield (bytes(partial) + line if partial else line), offset, taken
            partial.clear()
        if len(partial) < MAX_RECORD:
            partial += rest
        data = frame.unused_data
        if frame.eof:
            frame = decompressor.decompressobj()
            if not partial:
                offset, taken, skip = file.tell() - len(data), 0, 0
