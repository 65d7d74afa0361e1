"""A store is written in a folder beside its place, and is moved there only when it is whole."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zarr.storage import LocalStore

from .._interrupts import interrupt_deferred

# A folder is a Zarr store if it has one of these files, of version 3 or 2.
METADATA = {"zarr.json", ".zgroup", ".zarray"}


def checked_place(store: Any, overwrite: bool) -> Path:
    """The real path of the store, which must be free or replaceable."""
    if isinstance(store, LocalStore):
        if store.read_only:
            raise ValueError("store is read-only")
        store = store.root
    if not isinstance(store, str | os.PathLike) or "://" in str(store):
        raise TypeError(f"store must be the path of a folder, not {store!r}; write it there, and then copy it")
    place = Path(store).expanduser().resolve()
    _check_replaceable(place, overwrite)
    if os.path.ismount(place) or Path.cwd().is_relative_to(place):
        raise ValueError(f"{place} is a mount point or holds the working directory, so name a new folder within it")
    return place


def _check_replaceable(place: Path, overwrite: bool) -> None:
    if not place.exists() or (place.is_dir() and not any(place.iterdir())):
        return
    if not any((place / name).is_file() for name in METADATA):
        raise FileExistsError(f"write_ome_zarr: {place} exists and is not a Zarr store, so it is never replaced")
    if not overwrite:
        raise FileExistsError(f"write_ome_zarr: {place} exists; pass overwrite=True to replace it")


@contextlib.contextmanager
def staged(place: Path, overwrite: bool) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of the store if the block succeeds, and is deleted if not."""
    new = place.with_name(f"{place.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        new.mkdir(parents=True)
        if place.exists():
            shutil.copymode(place, new)
        yield new
        with interrupt_deferred():
            _check_replaceable(place, overwrite)  # something may have been put there meanwhile
            _replace(place, new)
    finally:
        with interrupt_deferred():
            _delete(new)


def _replace(place: Path, new: Path) -> None:
    if not place.exists():
        new.rename(place)
        return
    old = place.rename(new.with_suffix(".replaced"))
    try:
        new.rename(place)
    except BaseException as error:
        try:
            old.rename(place)
        except OSError:
            error.add_note(f"The store that was at {place} is whole, and is now at {old}.")
        raise
    _delete(old)


def _delete(folder: Path) -> None:
    """The metadata goes first, because Zarr would read the chunks that a half-deleted array lacks as zeros."""
    for parent, _, names in os.walk(folder):
        for name in METADATA.intersection(names):
            with contextlib.suppress(OSError):
                os.remove(os.path.join(parent, name))
    shutil.rmtree(folder, ignore_errors=True)
