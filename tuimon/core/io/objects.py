"""A bucket's objects as files, at `/BUCKET/KEY`.

Requests cost money, so every `stat` and `entries` is answered from a listing that is renewed only every few
seconds, however often the engine asks. One recursive listing covers a whole tree, unless that is large.
"""

from __future__ import annotations

import errno
import os
import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from threading import Lock
from time import monotonic

from tuimon.core.io.bucket import CONNECTIONS, Bucket
from tuimon.core.io.files import Files, FolderEntry, ReadAt, Stat, reason

LISTING_SECONDS = 15.0
# A tree with more pages is listed folder by folder, so that what is skipped or excluded costs nothing.
RECURSIVE_PAGES = 5
# The engine tries an unreadable file again every second or so, and a denied request may be billed too.
_DENIED_SECONDS = 60.0
# A key may have these between its slashes, but no path can name them.
_NO_NAMES = frozenset(("", ".", ".."))

# The entries of each folder, by the folder's path and then by name.
_Tree = dict[str, dict[str, FolderEntry]]


class ObjectFiles(Files):
    """Only what `watch` has been given is visible, so a path that a log names causes no request elsewhere."""

    concurrency = max_concurrency = CONNECTIONS

    def __init__(self, scheme: str, bucket: str) -> None:
        self.prefix = f"{scheme}:/"
        self._bucket = Bucket(scheme, bucket)
        self._roots: set[str] = set()
        self._listings: dict[str, _PrefixListing] = {}
        # For each object that may not be read: until when it is left alone, and why.
        self._denied: dict[str, tuple[float, str]] = {}

    def watch(self, path: str) -> None:
        """Make a folder visible, or the folder that holds an object or a wildcard's matches."""
        if self._has_keys_under(path):
            self._roots.add(path)
            return
        folder = posixpath.dirname(re.split(r"[*?\[]", path)[0])
        self._roots.add(folder)
        self._listings.setdefault(folder, _PrefixListing(self._bucket, folder, is_recursive=False))

    def stat(self, path: str) -> Stat:
        path = posixpath.normpath(path)
        folder, name = posixpath.split(path)
        if self._root_of(folder):
            entry = self._folder(folder).get(name)
            if entry and entry.stat:
                return entry.stat
        # A prefix has no time of its own. A checksum of the names makes its stat change when they do.
        return Stat(zlib.crc32("/".join(self._folder(path)).encode()), 0, 0, is_folder=True)

    @contextmanager
    def open(self, path: str) -> Iterator[ReadAt]:
        path = posixpath.normpath(path)
        if self.stat(path).is_folder:
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        yield partial(self._read, path)

    def entries(self, folder: str) -> Iterator[FolderEntry]:
        yield from (each for each in self._folder(posixpath.normpath(folder)).values() if _is_name(each.name))

    def unlisted(self, folder: str) -> str | None:
        if _NO_NAMES.isdisjoint(self._folder(posixpath.normpath(folder))):
            return None
        return "it has keys with an empty part, `.` or `..` between slashes, which are not read"

    def _has_keys_under(self, path: str) -> bool:
        prefix = _prefix(path)
        if not prefix:
            return True
        page = self._bucket.list_page(prefix, is_recursive=False)
        return bool(page.objects or page.folders or page.next_token)

    def _read(self, path: str, offset: int, length: int) -> bytes:
        until, why = self._denied.get(path, (-inf, ""))
        if monotonic() < until:
            raise PermissionError(errno.EACCES, why)
        try:
            return self._bucket.read(_key(path), offset, length)
        except PermissionError as error:
            self._denied[path] = monotonic() + _DENIED_SECONDS, reason(error)
            raise

    def _root_of(self, path: str) -> str | None:
        """The outermost watched folder that holds the path, so that nested targets share a listing."""
        return min((root for root in self._roots if f"{path}/".startswith(f"{root}/")), key=len, default=None)

    def _folder(self, path: str) -> dict[str, FolderEntry]:
        """The folder's entries, from the first listing on the way down to it that covers it."""
        listed = self._root_of(path)
        if listed is None:
            raise PermissionError(errno.EACCES, "Outside of what is watched")
        while True:
            listing = self._listings.get(listed) or self._listings.setdefault(
                listed, _PrefixListing(self._bucket, listed, is_recursive=True)
            )
            tree = listing.tree()
            if path in tree:
                return tree[path]
            name = path.removeprefix(listed + "/").partition("/")[0]
            entry = tree.get(listed, {}).get(name)
            child = f"{listed}/{name}"
            if entry is None or not entry.is_folder or child in tree:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
            listed = child


class _PrefixListing:
    """The latest listing of one folder: with all below it if that is small enough, and otherwise alone."""

    def __init__(self, bucket: Bucket, folder: str, *, is_recursive: bool) -> None:
        self._bucket, self._folder = bucket, folder
        # Guards the attributes below, and is held while listing.
        self._lock = Lock()
        self._is_recursive = is_recursive
        self._tree: _Tree = {}
        self._failure: str | None = None
        self._listed = -inf

    def tree(self) -> _Tree:
        """An outdated listing is never given: if it cannot be renewed, this raises ConnectionError."""
        with self._lock:
            if monotonic() - self._listed >= LISTING_SECONDS:
                try:
                    self._tree, self._failure = self._list(), None
                except OSError as error:
                    self._failure = reason(error)
                self._listed = monotonic()
            if self._failure:
                raise ConnectionError(self._failure)
            return self._tree

    def _list(self) -> _Tree:
        prefix = _prefix(self._folder)
        # A bucket exists even when it is empty, unlike a prefix.
        tree: _Tree = {} if prefix else {self._folder: {}}
        token, pages = None, 0
        while token or not pages:
            if self._is_recursive and pages == RECURSIVE_PAGES:
                self._is_recursive = False
                return self._list()
            page = self._bucket.list_page(prefix, is_recursive=self._is_recursive, token=token)
            for key, stat in page.objects.items():
                _add_object(tree, self._folder, key.removeprefix(prefix), stat)
            for key in page.folders:
                _add_folder(tree, self._folder, key.removeprefix(prefix).removesuffix("/"))
            token, pages = page.next_token, pages + 1
        return tree


def _add_object(tree: _Tree, folder: str, key: str, stat: Stat) -> None:
    """`key` is relative to `folder`. One that ends in a slash only marks a folder."""
    *parents, name = key.split("/")
    for parent in parents:
        _add_folder(tree, folder, parent)
        if not _is_name(parent):
            return
        folder = f"{folder}/{parent}"
    entries = tree.setdefault(folder, {})
    if name:
        entries.setdefault(name, FolderEntry(name, False, stat=stat))


def _add_folder(tree: _Tree, parent: str, name: str) -> None:
    """A folder hides an object of the same name, which some tools write as its marker."""
    tree.setdefault(parent, {})[name] = FolderEntry(name, True)


def _is_name(part: str) -> bool:
    return part not in _NO_NAMES


def _key(path: str) -> str:
    return path[1:].partition("/")[2]


def _prefix(folder: str) -> str:
    """What the keys in a folder begin with."""
    key = _key(folder)
    return f"{key}/" if key else ""
