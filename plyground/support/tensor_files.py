"""Versioned safetensors files: weights, checkpoints and data sets. Reading one needs no torch."""

import contextlib
import functools
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from plyground.support.errors import PlygroundError
from plyground.support.files import user_path, write_atomically

Array = NDArray[Any]
Loaded = TypeVar("Loaded")

MODEL_FILE = "model.safetensors"
# One key holds everything: safetensors orders several at random, and equal runs would differ.
_HEADER_KEY = "plyground"
# NumPy has these of safetensors' types. It lacks bfloat16 and the floats of under 16 bits.
_NUMPY_TYPES = re.compile(r"BOOL|[IU](8|16|32|64)|F(16|32|64)|C64")
_NOTES: ContextVar[tuple[list[str], ...]] = ContextVar("loads", default=())


@dataclass(frozen=True)
class TensorFormat:
    """One kind of file. Its header is JSON: `format`, `version` and any notes."""

    name: str
    version: int

    def save(self, path: Path, tensors: Mapping[str, Array], **notes: Any) -> None:
        header = json.dumps({"format": self.name, "version": self.version, **notes})
        arrays = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
        write_atomically(path, safetensors.numpy.save(arrays, {_HEADER_KEY: header}))

    def load(self, path: Path) -> tuple[dict[str, Array], dict[str, Any]]:
        """The tensors and the header. Any other kind of file is refused, by its cause."""
        if not path.is_file():
            raise PlygroundError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = self._check_header(path, (file.metadata() or {}).get(_HEADER_KEY, ""))
                names = file.keys()
                for name in names:
                    _check_stored_type(path, name, file.get_slice(name).get_dtype())
                tensors = {name: file.get_tensor(name) for name in names}
        except (safetensors.SafetensorError, TypeError):
            raise PlygroundError(f"{path} {_diagnose(path)}") from None
        if _NOTES.get():
            digest = hashlib.sha256()
            for name in sorted(tensors):
                digest.update(tensors[name].data)
            _note([digest.hexdigest()])
        return tensors, header

    def check_tensor(
        self,
        path: Path,
        tensors: Mapping[str, Array],
        name: str,
        dtype: type,
        shape: tuple[int, ...],
    ) -> Array:
        """One of a loaded file's tensors, if it is as expected. A length of -1 stands for any."""
        tensor = tensors.get(name)
        if tensor is None:
            fault = "is missing"
        elif tensor.dtype != dtype and tensor.dtype.kind == np.dtype(dtype).kind == "f":
            raise PlygroundError(
                f"{path} stores its tensor {name!r} as {tensor.dtype}: "
                f"convert it to {np.dtype(dtype)}"
            )
        elif tensor.dtype != dtype or tensor.ndim != len(shape):
            fault = f"is {tensor.dtype} of shape {tensor.shape}"
        elif any(
            wanted not in (-1, size) for wanted, size in zip(shape, tensor.shape, strict=True)
        ):
            fault = f"has shape {tensor.shape}"
        elif tensor.dtype.kind == "f" and not np.isfinite(tensor).all():
            fault = "holds values that are not finite"
        else:
            return tensor
        raise PlygroundError(f"{path} is damaged: its tensor {name!r} {fault}")

    def _check_header(self, path: Path, text: str) -> dict[str, Any]:
        try:
            header = dict(json.loads(text))
            found, version = header["format"], int(header["version"])
        except (ValueError, KeyError, TypeError):
            raise PlygroundError(f"{path} is a safetensors file, but not Plyground's") from None
        if found != self.name:
            raise PlygroundError(f"{path} holds {found}, not {self.name}")
        if version > self.version:
            raise PlygroundError(
                f"{path} is version {version} of {self.name}, and this release reads up to "
                f"{self.version}: upgrade Plyground"
            )
        return header


@contextlib.contextmanager
def noting_loads() -> Iterator[list[str]]:
    """The list gets a hash of the tensors of each file that is loaded in the block."""
    digests: list[str] = []
    token = _NOTES.set((*_NOTES.get(), digests))
    try:
        yield digests
    finally:
        _NOTES.reset(token)


def note_load(path: Path) -> None:
    """Tell `noting_loads` of weights in a file that is no `TensorFormat`."""
    if _NOTES.get():
        with path.open("rb") as file:
            _note([hashlib.file_digest(file, "sha256").hexdigest()])


def _note(digests: list[str]) -> None:
    for listening in _NOTES.get():
        listening += digests


def cache_loads(load: Callable[..., Loaded]) -> Callable[..., Loaded]:
    """`functools.cache`, for a function whose files `noting_loads` must hear of at every call."""

    @functools.cache
    def load_once(*arguments: object) -> tuple[Loaded, list[str]]:
        digests: list[str] = []
        token = _NOTES.set((digests,))
        try:
            return load(*arguments), digests
        finally:
            _NOTES.reset(token)

    @functools.wraps(load)
    def recall(*arguments: object) -> Loaded:
        loaded, digests = load_once(*arguments)
        _note(digests)
        return loaded

    return recall


def to_bytes_and_units(table: Array) -> tuple[Array, Array]:
    """A table as 8-bit integers, and for each row the unit to multiply them by."""
    units = np.abs(table).max(axis=1) / np.iinfo(np.int8).max
    return np.rint(table / np.maximum(units, 1e-30)[:, None]).astype(np.int8), units


def model_file(location: str | Path) -> Path:
    """The file that a user named, or the model in the run's folder that they named."""
    path = user_path(location)
    return path / MODEL_FILE if path.is_dir() else path


def _check_stored_type(path: Path, name: str, stored: str) -> None:
    if not _NUMPY_TYPES.fullmatch(stored):
        usual_name = re.sub(r"^(b?)f(?=\d)", r"\1float", stored.lower())
        raise PlygroundError(
            f"{path} stores its tensor {name!r} as {usual_name}, which Plyground cannot read: "
            "use the file as it was before it was converted"
        )


def _diagnose(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(9)
    if not start:
        return "is empty"
    if start.startswith((b"PK", b"\x80")) and start[8:] != b"{":
        return "is a zip or pickle file (torch.save writes those), not a safetensors file"
    # A safetensors file starts with the header's length in 8 bytes, and then JSON.
    return "is cut off or damaged" if start[8:] == b"{" else "is not a safetensors file"
