"""What one generator and a batch of them have in common."""

from typing import Any, Self

from distlib._native import Positions
from distlib.cpu.backend import default_threads
from distlib.dispatch.devices import backend_for, parse_device
from distlib.random.state import whole_number


class GeneratorBase:
    """A position that moves, and where to compute the draws."""

    _positions: Positions

    def __init__(self, device: str, threads: int | None) -> None:
        self._threads = None if threads is None else whole_number(threads, "threads", least=1)
        self._device = parse_device(device)
        if self._device.startswith("cuda"):
            backend_for(self._device)

    @property
    def device(self) -> str:
        """The device that was asked for: ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``."""
        return self._device

    @property
    def threads(self) -> int:
        """The most CPU threads that a call uses."""
        return self._threads or default_threads()

    @property
    def position(self) -> int:
        """The number of elements drawn or skipped so far. In a batch, that is by each generator."""
        return self._positions.next

    @property
    def state(self) -> dict[str, Any]:
        """Plain JSON values from which `from_state` continues, without the device and the threads."""
        raise NotImplementedError

    def advance(self, count: int) -> Self:
        """Skip positions as if that many elements had been drawn, in constant time.

        Parameters
        ----------
        count : int
            At least 0.

        Returns
        -------
        Generator or GeneratorBatch
            This one.
        """
        self._positions.take(whole_number(count, "count"))
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"state": self.state, "device": self._device, "threads": self._threads}
