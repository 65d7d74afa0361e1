"""Which arrays can be trusted. Each storage remembers the job that wrote it last."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from .._errors import WgpoolError

UNFINISHED = "the call that was writing it did not finish"


class Written(Protocol):
    writer: "Job"


@dataclass(eq=False, slots=True)
class PendingCheck:
    """A `Check` of a program that was queued. Its flag is read when a result is, so no call has to wait for it."""

    flag: Any  # its storage, until it has been read
    message: str  # empty once the flag has shown that the data were good
    error: type[ValueError]


class Job:
    """The commands that one call queues."""

    __slots__ = ("checks", "fault", "needs")

    def __init__(self, reads: Iterable["Written"] = ()) -> None:
        """Raises if any of the storages that it reads has lost its contents."""
        # Why its results cannot be trusted. This is cleared last, so an interrupt at any point leaves it true.
        self.fault = UNFINISHED
        # The jobs whose results it reads, until it has been submitted.
        self.needs: list[Job] = []
        # Its own checks, and those of every job that its inputs came from, unless they are known to have passed.
        self.checks: tuple[PendingCheck, ...] = ()
        for storage in reads:
            if (writer := storage.writer).fault:
                writer.check()
            if writer.checks:
                self.checks = tuple(each for each in dict.fromkeys(self.checks + writer.checks) if each.message)
            self.needs.append(writer)

    def finish(self) -> None:
        """All of its commands are queued."""
        if self.fault is UNFINISHED:
            self.fault = ""

    def check(self) -> None:
        if self.fault:
            raise WgpoolError(f"the contents of an array were lost, because {self.fault}; compute it again")


# The writer of memory that no job has written.
NOBODY = Job()
NOBODY.finish()
