"""Undoing `Content-Encoding`, within a limit."""

import io
import zlib

import brotli
import zstandard

from storage.records.http import Headers, header, without

BODY_LIMIT = 512 * 2**20
GZIP_STRIDE = 2**14
BROTLI_STRIDE = 256  # small inputs, so that a bomb is noticed before it has all been unpacked


def decompress(headers: Headers, body: bytes) -> tuple[Headers, bytes]:
    """The plain body and headers that describe it; both unchanged if the body cannot be decoded."""
    if not body:  # a HEAD's headers describe the body that a GET would have had
        return headers, body
    plain = body
    try:
        for coding in reversed(header(headers, "content-encoding").lower().split(",")):
            plain = _decode(coding.strip(), plain) if plain else plain
    except (ValueError, zlib.error, brotli.error, zstandard.ZstdError):
        return headers, body
    return without(headers, {"content-encoding"}), plain


def _decode(coding: str, data: bytes) -> bytes:
    if coding in ("", "identity", "none"):
        return data
    if coding in ("gzip", "x-gzip", "deflate"):
        try:
            plain = _inflate(data, zlib.MAX_WBITS | 32)  # with gzip's or zlib's header
        except zlib.error:
            plain = _inflate(data, -zlib.MAX_WBITS)  # with none, as some servers send "deflate"
    elif coding == "br":
        plain = _unbrotli(data)
    elif coding == "zstd":
        plain = _unzstd(data)
    else:
        raise ValueError(coding)
    if len(plain) > BODY_LIMIT:
        raise ValueError("too large")
    return plain


def _inflate(data: bytes, window: int) -> bytes:
    """In strides, because what follows each of a gzip file's members is copied."""
    stream = zlib.decompressobj(window)
    plain = bytearray()
    place = 0
    while place < len(data) and len(plain) <= BODY_LIMIT:
        piece = data[place : place + GZIP_STRIDE]
        plain += stream.decompress(piece)
        place += len(piece) - len(stream.unused_data)
        if stream.eof:
            if not data.startswith(b"\x1f\x8b", place):
                break
            stream = zlib.decompressobj(window)
    return bytes(plain)


def _unbrotli(data: bytes) -> bytes:
    stream = brotli.Decompressor()
    plain = bytearray()
    for start in range(0, len(data), BROTLI_STRIDE):
        plain += stream.process(data[start : start + BROTLI_STRIDE])
        if len(plain) > BODY_LIMIT:
            break
    return bytes(plain)


def _unzstd(data: bytes) -> bytes:
    stream = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True)
    plain = bytearray()
    while len(plain) <= BODY_LIMIT and (piece := stream.read(2**20)):
        plain += piece
    return bytes(plain)
