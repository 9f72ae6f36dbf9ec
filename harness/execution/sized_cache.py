"""A least-recently-used cache that is bounded in bytes."""

from collections import OrderedDict
from collections.abc import Callable, Hashable


class SizedCache[Value]:
    """Only `evict_entries` evicts, and never an entry that was used since its previous call.

    So consecutive calls to a worker share their inputs even if those alone exceed `max_bytes`.
    """

    def __init__(self, max_bytes: float) -> None:
        self.max_bytes, self.total_bytes = max_bytes, 0
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._used_keys: set[Hashable] = set()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def get_or_create(self, key: Hashable, create: Callable[[], tuple[Value, int]]) -> Value:
        """Return the value of `key`. On a miss, `create` returns it with its size in bytes."""
        if key not in self._entries:
            self._entries[key] = _, size = create()
            self.total_bytes += size
        self._entries.move_to_end(key)
        self._used_keys.add(key)
        return self._entries[key][0]

    def evict_entries(self) -> None:
        while self.total_bytes > self.max_bytes and len(self._entries) > len(self._used_keys):
            _, (_, size) = self._entries.popitem(last=False)
            self.total_bytes -= size
        self._used_keys.clear()
