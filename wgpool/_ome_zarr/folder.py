"""A store is written in a folder beside its place, and is moved there only when it is whole."""

import contextlib
import ctypes
import json
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zarr.storage import LocalStore

from .._interrupts import interrupt_deferred, termination_deferred

# A folder is a Zarr store if it has one of these files, of version 3 or 2.
METADATA = {"zarr.json", ".zgroup", ".zarray"}
# The seconds between tries of a rename that is refused.
RENAME_PAUSES = 0.05, 0.2, 0.75, 2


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


def is_taken(place: Path) -> bool:
    return place.exists() and not (place.is_dir() and not any(place.iterdir()))


def _check_replaceable(place: Path, overwrite: bool) -> None:
    if not is_taken(place):
        return
    if (parts := _parts_of_image(place)) is None:
        raise FileExistsError(f"write_ome_zarr: {place} exists and is not an OME-Zarr image, so it is never replaced")
    if others := [each.name for each in place.iterdir() if each.name not in parts and _is_zarr(each)]:
        raise FileExistsError(f"write_ome_zarr: {place} holds {others} beside its image, so it is never replaced")
    if not overwrite:
        raise FileExistsError(f"write_ome_zarr: {place} exists; pass overwrite=True to replace it")


def _is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in METADATA)


def _parts_of_image(place: Path) -> set[str] | None:
    """The folders of its levels and labels, or None if it is not an image."""
    try:
        if (place / "zarr.json").is_file():
            attributes = json.loads((place / "zarr.json").read_bytes())["attributes"]["ome"]
        else:
            attributes = json.loads((place / ".zattrs").read_bytes())
        paths = [level["path"] for image in attributes["multiscales"] for level in image["datasets"]]
        return {"labels", *(path.split("/")[0] for path in paths)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


@contextlib.contextmanager
def staged(place: Path, overwrite: bool) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of the store if the block succeeds, and is deleted if not."""
    new = place.with_name(f"{place.name[:50]}.{secrets.token_hex(4)}.partial")
    is_kept = False
    try:
        new.mkdir(parents=True)
        if place.exists():
            shutil.copymode(place, new)
        yield new
        if is_taken(place):
            _wait_for_disk(new)
        with interrupt_deferred(), termination_deferred():
            try:
                _check_replaceable(place, overwrite)  # something may have been put there meanwhile
                _replace(place, new)
            except OSError as error:
                is_kept = True
                error.add_note(f"The new image is whole, and is kept in {new}. Rename or delete it.")
                raise
            _delete(new)  # after an exchange, this is the old image
    finally:
        with interrupt_deferred():
            if not is_kept:
                _delete(new)


def _wait_for_disk(folder: Path) -> None:
    """Without this, a power cut could take the new image after the old one has been deleted."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())


def _replace(place: Path, new: Path) -> None:
    if not place.exists():
        _rename(new, place)
        return
    if _exchanged(place, new):
        return
    _rename(place, old := new.with_suffix(".replaced"))
    try:
        _rename(new, place)
    except BaseException as error:
        try:
            _rename(old, place)
        except OSError:
            error.add_note(f"The store that was at {place} is whole, and is now at {old}.")
        raise
    _delete(old)


def _exchanged(one: Path, other: Path) -> bool:
    """Swaps two folders in one step, if the system and its file system can."""
    if sys.platform not in ("linux", "darwin"):
        return False
    libc, names = ctypes.CDLL(None), (os.fsencode(one), os.fsencode(other))
    here, swap = -100, 2  # AT_FDCWD, and both RENAME_EXCHANGE and RENAME_SWAP
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(here, names[0], here, names[1], swap) == 0)
    return hasattr(libc, "renamex_np") and libc.renamex_np(*names, swap) == 0


def _rename(folder: Path, to: Path) -> None:
    """Windows refuses while another program, such as a virus scanner, has one of the files open."""
    for pause in RENAME_PAUSES:
        with contextlib.suppress(PermissionError):
            folder.rename(to)
            return
        time.sleep(pause)
    folder.rename(to)


def _delete(folder: Path) -> None:
    """The metadata goes first, because Zarr would read the chunks that a half-deleted array lacks as zeros."""
    for parent, _, names in os.walk(folder):
        for name in METADATA.intersection(names):
            with contextlib.suppress(OSError):
                os.remove(os.path.join(parent, name))
    shutil.rmtree(folder, ignore_errors=True)
