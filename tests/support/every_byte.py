"""Every byte under a path, with archives and compressed files also unpacked."""

import gzip
import io
import subprocess
import zipfile

from pyarrow import parquet

from storage.bundle.reading import BundleFiles


def every_byte(path):
    files = [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path]
    pieces = [each.name.encode() + _unpacked(_read(each)) for each in files]
    if (path / "manifest.json").is_file() or path.suffix == ".zip":  # some bodies are packed against another body
        for recording in BundleFiles(path).recordings():
            pieces += map(recording.blob, recording.digests())
    return b"\n".join(pieces)


def _read(file):
    """The database's own files are copied by another program: closing one here would drop this process's locks."""
    if ".sqlite" in file.name or file.name.endswith((".db", "-wal", "-shm")):
        return subprocess.run(["cat", file], capture_output=True).stdout
    return file.read_bytes()


def _unpacked(data):
    if data.startswith(b"\x1f\x8b"):
        return data + _unpacked(gzip.decompress(data))
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return data + b"\n".join(_unpacked(archive.read(name)) for name in archive.namelist())
    if data.startswith(b"PAR1"):
        return data + repr(parquet.read_table(io.BytesIO(data)).to_pylist()).encode()
    return data
