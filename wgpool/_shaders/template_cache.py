"""Keeps Jinja's compiled templates on disk, which spares a later process most of the time of its first shader."""

import contextlib
import hashlib
import os
from pathlib import Path

import jinja2
import platformdirs


class TemplateCache(jinja2.BytecodeCache):
    """Each file starts with the hash of its rest. One that is damaged, or cannot be read or written, is passed over."""

    def _path(self, bucket: jinja2.bccache.Bucket) -> Path:
        folder = os.environ.get("WGPOOL_CACHE_DIR") or platformdirs.user_cache_dir("wgpool")
        return Path(folder, f"{bucket.key}-{jinja2.__version__}")

    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with contextlib.suppress(OSError):
            stored = self._path(bucket).read_bytes()
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                bucket.bytecode_from_string(stored[32:])  # Jinja refuses that of another source or Python

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        path, code = self._path(bucket), bucket.bytecode_to_string()
        with contextlib.suppress(OSError):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(code).digest() + code)
