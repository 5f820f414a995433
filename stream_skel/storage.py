"""The container of model files and snapshots: versioned, checksummed, and free of pickle.

The bytes are MAGIC, the format version (uint16), the body's length (uint64), the body's SHA-256,
and the body: one MessagePack map, in which arrays are an extension type.
"""

import contextlib
import functools
import hashlib
import io
import os
import shutil
import struct
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np

from stream_skel.errors import ModelFileError

MAGIC = b"STRMSKEL"
FORMAT_VERSION = 3
MAX_BYTES = 4 << 30

_HEADER = struct.Struct("<8sHQ32s")
_LONGEST_NAME = 200  # bytes; most systems allow 255, and an ending is added
_ARRAY = 1
_ARRAY_FIELDS = msgspec.msgpack.Decoder(tuple[str, list[int], bytearray])
_DTYPES = {
    name: np.dtype(name)
    for name in ("<f8", "<f4", "<i8", "<i4", "<i2", "<u8", "<u4", "|i1", "|u1", "|b1")
}

Document = dict[str, Any]


class Lazy(NamedTuple):
    """A map whose values are fetched one at a time, so that they are never all in memory.

    It stands at the top of a document, or in another such map.
    """

    keys: Sequence[str]
    get: Callable[[str], Any]


@functools.lru_cache
def _name_of(dtype: np.dtype) -> str:
    """A number's type, or a record's fields with theirs, as in `time:<i8 reach:<f4`."""
    name = " ".join(f"{field}:{dtype[field].str}" for field in dtype.names or ()) or dtype.str
    with contextlib.suppress(ValueError):
        if _dtype_of(name) == dtype:
            return name
    raise NotImplementedError(f"An array of {dtype} has no place in a model file")


@functools.lru_cache
def _dtype_of(name: str) -> np.dtype:
    try:
        if ":" not in name:
            return _DTYPES[name]
        fields = (field.split(":") for field in name.split())
        return np.dtype([(field, _DTYPES[kind]) for field, kind in fields])
    except KeyError:
        raise ValueError("an array of an unknown kind") from None


def _pack_array(value: object) -> msgspec.msgpack.Ext:
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(f"{type(value).__name__} has no place in a model file")
    fields = (_name_of(value.dtype), value.shape, value.tobytes())
    return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(fields))


def _unpack_array(code: int, data: memoryview) -> np.ndarray:
    name, shape, cells = _ARRAY_FIELDS.decode(data)
    array = np.ndarray(shape, _dtype_of(name), cells)
    if code != _ARRAY or array.nbytes != len(cells):
        raise ValueError("an array of an unknown kind")
    return array


def encode(document: Document) -> bytes:
    """The bytes of a map of plain values and numpy arrays."""
    _stream(file := io.BytesIO(), document)
    return file.getvalue()


def _checksum_in(header: bytes, size: int, name: str) -> bytes:
    """The checksum that a sound header promises for a whole of `size` bytes."""
    if len(header) < _HEADER.size or not header.startswith(MAGIC):
        raise ModelFileError(
            f"{name} is not a stream-skel model: it does not start as one. "
            "Give a file written by `stream-skel bootstrap` or `save`."
        )
    _, version, length, checksum = _HEADER.unpack_from(header)
    if not 1 <= version <= FORMAT_VERSION:
        raise ModelFileError(
            f"{name} has format {version}, and this release reads formats 1 to "
            f"{FORMAT_VERSION}. "
            "Upgrade stream-skel."
        )
    if size != _HEADER.size + length:
        raise ModelFileError(
            f"{name} has {size:,} bytes where its header promises {_HEADER.size + length:,}: "
            "it was cut or added to. Restore it from a copy."
        )
    if size > MAX_BYTES:
        raise ModelFileError(f"{name} has {size:,} bytes, over the limit of {MAX_BYTES:,}.")
    return bytes(checksum)


def decode(data: bytes, name: str) -> Document:
    """The map in `data`. Errors call the data by `name`."""
    checksum = _checksum_in(data[: _HEADER.size], len(data), name)
    body = memoryview(data)[_HEADER.size :]
    if hashlib.sha256(body).digest() != checksum:
        raise ModelFileError(f"{name} fails its checksum: it was altered. Restore it from a copy.")
    try:
        return msgspec.msgpack.decode(body, type=Document, ext_hook=_unpack_array)
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
        raise ModelFileError(f"{name} is malformed ({error}). Restore it from a copy.") from None


def check(path: str | os.PathLike[str]) -> None:
    """Refuse a wrong file by its header, before it is read whole."""
    with Path(path).open("rb") as file:
        _checksum_in(file.read(_HEADER.size), os.fstat(file.fileno()).st_size, str(path))


def read(path: str | os.PathLike[str]) -> Document:
    """The map in a model file."""
    check(path)
    return decode(Path(path).read_bytes(), str(path))


def checksum_of(path: str | os.PathLike[str]) -> bytes:
    """What a model file's header says of its content; nothing for any other file."""
    with Path(path).open("rb") as file:
        return file.read(_HEADER.size)[len(MAGIC) :]


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, Lazy):
        yield struct.pack(">BI", 0xDF, len(value.keys))  # MessagePack's head of a map
        for key in value.keys:
            yield from _pieces(key)
            yield from _pieces(value.get(key))
    elif isinstance(value, bytes):  # a part, which may be too large to copy
        yield from (struct.pack(">BI", 0xC6, len(value)), value)  # MessagePack's head of bytes
    else:
        yield msgspec.msgpack.encode(value, enc_hook=_pack_array)


def _stream(file: BinaryIO, document: Document) -> None:
    """Write the body, then go back for the header."""
    checksum = hashlib.sha256()
    file.seek(_HEADER.size)
    for piece in _pieces(Lazy(list(document), document.get)):
        if file.tell() + len(piece) > MAX_BYTES:
            raise ModelFileError(f"The model is over the limit of {MAX_BYTES:,} bytes.")
        checksum.update(piece)
        file.write(piece)
    length = file.tell() - _HEADER.size
    file.seek(0)
    file.write(_HEADER.pack(MAGIC, FORMAT_VERSION, length, checksum.digest()))


def beside(target: Path, ending: str) -> Path:
    """A hidden file that belongs to `target`."""
    return target.with_name(f".{os.fsdecode(os.fsencode(target.name)[:_LONGEST_NAME])}.{ending}")


@contextlib.contextmanager
def holding(marker: Path, seconds: float = -1) -> Iterator[None]:
    """A lock that the system drops if its holder dies. Raises TimeoutError after `seconds`."""
    import filelock  # which would slow every command's start

    marker.parent.stat()  # or filelock would make the folder
    lock = filelock.FileLock(marker, is_singleton=True)
    lock.acquire(seconds)
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            # A waiter notices that the file it has locked is gone. Windows removes it by itself.
            with contextlib.suppress(OSError):
                marker.unlink()
        lock.release()


def replace(draft: Path, target: Path) -> None:
    """Rename, so that it outlasts a loss of power where the system can sync a folder."""
    draft.replace(target)
    with contextlib.suppress(OSError), contextlib.ExitStack() as opened:
        folder = os.open(target.parent, os.O_RDONLY)
        opened.callback(os.close, folder)
        os.fsync(folder)


def write(path: str | os.PathLike[str], document: Document) -> None:
    """Replace `path` in one step: a crash or a full disk leaves the old file whole."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ModelFileError(f"{path} is not a regular file, so it cannot hold a model.")
    draft = beside(target, "part")  # always the same, so a killed save's is gone after the next
    try:
        with holding(beside(target, "part.lock")), contextlib.ExitStack() as afterwards:
            afterwards.callback(draft.unlink, missing_ok=True)
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                _stream(file, document)
                file.flush()
                os.fsync(file.fileno())
            replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
