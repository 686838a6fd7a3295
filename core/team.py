"""The processes that `accelerate launch` starts for one command. A process alone is a team of one."""

import atexit
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Team:
    """Every member must make the same calls of `gathered` and `agreed`, in the same order."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """One member writes the results."""
        return self.rank == 0

    def share[T](self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def gathered[T](self, own: list[T]) -> list[T]:
        if self.size == 1:
            return own
        from accelerate.utils import gather_object

        return gather_object(own)

    def agreed[T](self, own: T) -> T:
        """The leader's."""
        return self.gathered([own] if self.leads else [])[0]


def launched_team() -> Team:
    return Team(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])) if "LOCAL_RANK" in os.environ else Team()


@cache
def join_team(device: str) -> Team:
    """Connect to the others. From here on, "cuda" means this member's own GPU."""
    if (team := launched_team()).size > 1:
        from accelerate import PartialState

        atexit.register(PartialState(cpu=not device.startswith("cuda")).destroy_process_group)
    return team
