"""Where an equation came from: its module, phase and line."""

from __future__ import annotations

from typing import Any, NamedTuple

from tensordbg.sites import DEEPEST_STACK, HIDDEN, Frame, SiteKey, Stack, file_kinds

TAP_SCOPE = "tensordbg.tap "  # then the tap's name


def _frames(traceback: Any) -> tuple[list[Frame], int]:
    """The user's frames, innermost first, and how many of them lie within the function that was being traced."""
    frames: list[Frame] = []
    within = None
    for code, instruction in zip(*traceback.raw_frames()) if traceback else ():
        if file_kinds[code.co_filename] != HIDDEN:
            frames.append((code.co_filename, traceback.code_addr2line(code, instruction), code.co_name))
        elif within is None and code.co_name.startswith("trace_to_jaxpr"):
            within = len(frames)
    return frames, len(frames) if within is None else within


class Place(NamedTuple):
    function: str  # the outermost compiled one, or "" for eager code
    scopes: tuple[str, ...] = ()
    is_backward: bool = False
    stack: Stack = ()
    is_nested: bool = False  # within another equation

    def of(self, source_info: Any) -> Place:
        """The place of an equation in the jaxpr that is called here."""
        elements = [(type(element).__name__, element.name) for element in source_info.name_stack.stack]
        scopes = tuple(name for kind, name in elements if kind == "Scope" and name != "rematted_computation")
        frames, within = _frames(source_info.traceback)
        # A jaxpr is cached with the frames of its first caller, so only those within it can be trusted.
        own = frames[:within] if within or self.is_nested else frames
        stack = (self.stack if within or self.is_nested or not own else ()) + tuple(reversed(own))
        is_backward = self.is_backward or ("Transform", "transpose") in elements
        return Place(self.function, self.scopes + scopes, is_backward, stack[-DEEPEST_STACK:], True)

    def site_key(self, op: str) -> SiteKey:
        if self.scopes and self.scopes[-1].startswith(TAP_SCOPE):
            if not self.is_backward and op == "copy":
                return SiteKey(self.scopes[-1].removeprefix(TAP_SCOPE), "tap", device=None, stack=self.stack)
            return self._replace(scopes=self.scopes[:-1]).site_key(op)
        parts = self.function, *self.scopes, "grad" if self.is_backward else "", op
        phase = "backward" if self.is_backward else "forward"
        return SiteKey("/".join(filter(None, parts)), "op", op, "/".join(self.scopes), phase, None, self.stack)
