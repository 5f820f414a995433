"""A file's bytes as blocks of whole lines, each handed on as soon as it has arrived."""

import codecs
import gzip
import io
import itertools
import zlib
from collections.abc import Callable, Iterator

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.files.table import BLOCK_ROWS, Block

BLOCK_BYTES = 1 << 20
HEAD_LINES = 1000
HEAD_CHARACTERS = 1 << 18
MAX_LINE = 16 << 20
_TOO_LONG = f"<a-line-of-over-{MAX_LINE}-characters>"
"""Stands for such a line of a pipe, so that it is refused as one row and the rest are read."""
_FEW_LINES = 5  # are in the head however long they are


class Text:
    """The lines of a file, which can be read again unless it is a pipe."""

    def __init__(self, file: io.BufferedReader, name: str, encoding: str) -> None:
        self.name, self.encoding, self.is_pipe = name, encoding, not file.seekable()
        self.file = file
        self._start = 0 if self.is_pipe else file.tell()
        self._unread = self._read()

    def head(self, enough: Callable[[list[str]], bool]) -> list[str]:
        """The first lines, which `blocks` will give again. A pipe is read only until `enough`."""
        seen, lines, wanted = [], [], HEAD_LINES
        for block in self._unread:
            seen.append(block)
            lines += block.items[:HEAD_LINES]
            within = int(np.searchsorted(np.cumsum([*map(len, lines)]), HEAD_CHARACTERS))
            wanted = min(within + _FEW_LINES, HEAD_LINES)
            if len(lines) >= wanted or (self.is_pipe and enough(lines)):
                break
        self._unread = itertools.chain(seen, self._unread)
        return lines[:wanted]

    def blocks(self) -> Iterator[Block]:
        """Every line, from the first. All passes share the file, so one begins only when read."""
        blocks, self._unread = self._unread, self._read()
        yield from blocks

    def _pieces(self) -> Iterator[str]:
        if not self.is_pipe:
            self.file.seek(self._start)
        is_zipped = self.file.peek(1).startswith(b"\x1f")
        stream = gzip.GzipFile(fileobj=self.file) if is_zipped else self.file
        read = stream.read1 if self.is_pipe and not is_zipped else stream.read
        try:
            "".encode(self.encoding)  # refuses a codec that is not for text, such as base64
            decoder = codecs.getincrementaldecoder(self.encoding)("replace")
            newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
            yield from map(newlines.decode, iter(lambda: read(BLOCK_BYTES), b""))
            yield newlines.decode(b"", final=True)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise SkelError(
                f"{self.name} is a cut or damaged gzip file ({error}). Fetch or make it again."
            ) from None
        except (LookupError, UnicodeError) as error:
            raise SkelError(
                f"{self.name} cannot be read as {self.encoding} ({error}). "
                "Give an `encoding` such as utf-8, cp1252 or utf-16."
            ) from None

    def _read(self) -> Iterator[Block]:
        rest, count = "", 0
        for lines in (piece.split("\n") for piece in self._pieces()):
            lines[0] = rest if rest == _TOO_LONG else (rest + lines[0]).removeprefix("\ufeff")
            rest = lines.pop()
            yield from Block.numbered(lines, count).parts(BLOCK_ROWS)
            count += len(lines)
            if len(rest) > MAX_LINE and self.is_pipe and count:
                rest = _TOO_LONG
            elif len(rest) > MAX_LINE:
                raise SkelError(
                    f"Line {count + 1:,} of {self.name} is over the limit of {MAX_LINE:,} "
                    "characters. Write one reading a line."
                )
        if rest:
            yield Block.numbered([rest], count)
