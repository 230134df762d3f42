"""Call sites: where in the user's code an op ran, and the name that it goes by."""

from __future__ import annotations

import linecache
import os
import re
import sysconfig
from collections import Counter
from collections.abc import Iterable
from types import FrameType
from typing import NamedTuple

from tensordbg.files import BlockFile

HIDDEN, USER, LIBRARY = 0, 1, 2
LONGEST_SOURCE = 4 << 20
DEEPEST_STACK = 64

_INSTALLED = re.compile(r"/(?:site|dist)-packages/")
_FRAMEWORK = re.compile(r"/(?:site|dist)-packages/(?:torch|functorch|jax|jaxlib|flax|optax)/")
_STANDARD_LIBRARY = os.path.join(sysconfig.get_path("stdlib"), "")

Frame = tuple[str, int, str]  # file, line, function
Stack = tuple[Frame, ...]  # outermost first


class FileKinds(dict[str, int]):
    """Whose code a file is, by its path."""

    def __init__(self) -> None:
        self.hidden_folders: tuple[str, ...] = (os.path.join(os.path.dirname(__file__), ""), "<frozen ")

    def hide(self, package_file: str) -> None:
        """For a framework that may not lie where packages are installed."""
        self.hidden_folders += (os.path.join(os.path.dirname(package_file), ""),)

    def __missing__(self, path: str) -> int:
        if path.startswith(self.hidden_folders) or _FRAMEWORK.search(path):
            kind = HIDDEN
        elif _INSTALLED.search(path):
            kind = LIBRARY
        else:
            kind = HIDDEN if path.startswith(_STANDARD_LIBRARY) else USER
        self[path] = kind
        return kind


file_kinds = FileKinds()


def visible(innermost_first: Iterable[Frame]) -> Stack:
    frames = [frame for frame in innermost_first if file_kinds[frame[0]] in (USER, LIBRARY)]
    return tuple(reversed(frames[:DEEPEST_STACK]))


def stack_at(frame: FrameType | None) -> Stack:
    frames = []
    while frame:
        frames.append((frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    return visible(frames)


class SiteKey(NamedTuple):
    stem: str  # the name, before it is made unique
    role: str = "op"
    op: str | None = None
    module: str | None = None
    phase: str | None = None
    device: str | None = "cpu"
    stack: Stack = ()
    replicated: bool = False


class Site:
    __slots__ = ("id", "name", "key", "origins")

    def __init__(self, number: int, name: str, key: SiteKey) -> None:
        self.id, self.name, self.key = number, name, key
        self.origins = 0  # how often bad values began here

    @property
    def source(self) -> str:
        return "{}:{}".format(*self.key.stack[-1]) if self.key.stack else self.name

    def tensor_name(self, slot: int) -> str:
        return f"{self.name}:{slot}" if self.key.role == "op" else self.name


class Sites:
    """Numbers and names sites in the order of their first use, and writes them with their source text."""

    def __init__(self, file: BlockFile) -> None:
        self._file = file
        self._sites: dict[SiteKey, Site] = {}
        self._names: dict[object, str] = {}
        self._stems: Counter[str] = Counter()
        self._taken: set[str] = set()
        self._sources: dict[str, int] = {}

    def __getitem__(self, key: SiteKey) -> Site:
        site = self._sites.get(key)
        if site is None:
            site = self._sites[key] = Site(len(self._sites), self._name(key), key)
            fields = key._asdict() | {"stack": [(self._source(path), *rest) for path, *rest in key.stack]}
            del fields["stem"]
            self._file.append_json(b"s", {"id": site.id, "name": site.name} | fields)
        return site

    def _name(self, key: SiteKey) -> str:
        if key.role != "op":
            return key.stem
        series = key.stem, key.op, key.module, key.phase, key.stack[-1][:2] if key.stack else None
        if series not in self._names:
            name = key.stem
            while name in self._taken:
                self._stems[key.stem] += 1
                name = f"{key.stem}_{self._stems[key.stem]}"
            self._taken.add(name)
            self._names[series] = name
        return self._names[series]

    def _source(self, path: str) -> int:
        if path not in self._sources:
            number = self._sources[path] = len(self._sources)
            text = "".join(linecache.getlines(path))
            fields = {"id": number, "path": path, "library": file_kinds[path] == LIBRARY}
            self._file.append_json(b"f", fields | {"text": text if 0 < len(text) <= LONGEST_SOURCE else None})
        return self._sources[path]
