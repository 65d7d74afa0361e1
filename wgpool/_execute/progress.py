"""The bars of `progress=True`: over the tiles of a stream, and over the chunks of a Dask array as it is computed."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from .._errors import missing_extra, warn


def _tqdm() -> Any:
    with missing_extra("progress=True", "progress"):
        from tqdm.auto import tqdm
    return tqdm


@contextlib.contextmanager
def progress_bar(total: int, shown: bool) -> Iterator[Any]:
    if not shown:
        yield lambda: None
        return
    with _tqdm()(total=total, unit="tile") as bar:
        lock = threading.Lock()

        def advance() -> None:
            with lock:
                bar.update()

        yield advance


@contextlib.contextmanager
def one_tile(shown: bool, wait: Callable[[], object]) -> Iterator[None]:
    """For a call that is not streamed. Its bar is full when the device has finished."""
    with progress_bar(1, shown) as advance:
        yield
        if shown:
            wait()
            advance()


def _unchanged(chunk: Any) -> Any:
    return chunk


class _ChunkCounter:
    """Its bar opens with the first chunk of a computation. A copy in another process only passes chunks on."""

    def __init__(self, total: int) -> None:
        self.total, self.tqdm, self.lock = total, _tqdm(), threading.Lock()
        self.bar: Any = None

    def __call__(self, chunk: Any) -> Any:
        with self.lock:
            self.bar = self.bar or self.tqdm(total=self.total, unit="chunk")
            self.bar.update()
            if self.bar.n == self.total:
                self.bar = self.bar.close()
        return chunk

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickling calls the first with the second, and so gives the function `_unchanged` in place of a counter.
        return _unchanged, (_unchanged,)


def counted(results: list[Any]) -> list[Any]:
    """Dask arrays, the first of which shows a bar when it is computed."""
    with contextlib.suppress(KeyError, ValueError):
        sys.modules["distributed"].get_client()
        warn("a cluster's workers cannot show a bar here. Use its dashboard, or distributed.progress(result.persist())")
        return results
    first, *others = results
    return [first.map_blocks(_ChunkCounter(first.npartitions), meta=first._meta), *others]
