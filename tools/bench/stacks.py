"""One judge of whole stacks, for every profiler."""
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_low

# A frame pointer walk ends just above main, so these lie a few frames short of the true entry.
OUTERMOST = {
    "_start", "main", "__libc_start_main", "__libc_start_main_impl", "__libc_start_call_main",
    "_dl_start", "_dl_start_user", "_dl_init", "start_thread", "clone", "clone3", "__clone",
    "__clone3", "__spawni_child",
}


@dataclass
class Tally:
    samples: int = 0
    user_frames: int = 0
    whole: int | None = None
    median_frames: int = 0

    @property
    def whole_percent(self) -> float | None:
        return None if self.whole is None else 100 * self.whole / self.samples


def tally(stacks: Iterable[tuple[list[str], int]]) -> Tally:
    """Takes the names of each stack's user frames, and its count."""
    samples = frames = whole = 0
    depths: list[int] = []
    for names, count in stacks:
        reaches_entry = any(name.partition("@")[0] in OUTERMOST for name in names)
        samples += count
        frames += count * len(names)
        depths += [len(names)] * count
        whole += count * (not names or reaches_entry and "[truncated]" not in names)
    return Tally(samples, frames, whole, median_low(depths or [0]))
