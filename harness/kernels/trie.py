"""A trie of sequences.

Sequences with a common prefix have the same LSTM states over it, so they share nodes, and no
padding is needed. Node 0 is the root. The other inner nodes follow in order of depth, in blocks
whose nodes are independent of each other. The leaves, one per sequence, come last.
"""

from typing import NamedTuple

import numpy as np

from harness.kernels import Ints
from harness.kernels.compiling import compile_inline, compile_kernel

SYMBOL, FIRST_CHILD, NEXT_SIBLING = range(3)  # SYMBOL is the input on the edge into the node
MAX_BLOCK_SIZE = 60  # in nodes, so that a block's recurrent projections stay in the CPU cache


class Trie(NamedTuple):
    nodes: Ints  # [nodes, 3]: each node's SYMBOL, FIRST_CHILD and NEXT_SIBLING, or 0 for none
    block_offsets: Ints  # [blocks + 1]
    position_to_node: Ints  # [positions], the node reached at each position of the sequences

    @property
    def inner_node_count(self) -> int:
        return int(self.block_offsets[-1])

    @classmethod
    def from_prefixes(cls, values: Ints, offsets: Ints) -> Trie:
        """Build the trie of the sequences `values[offsets[i] : offsets[i + 1]]`."""
        return cls(*_build_trie(values, first=offsets[:-1], last=offsets[1:] - 1, step=1))

    @classmethod
    def from_suffixes(cls, values: Ints, offsets: Ints) -> Trie:
        """Build the trie of the sequences `values[offsets[i] : offsets[i + 1]]`, each reversed."""
        return cls(*_build_trie(values, first=offsets[1:] - 1, last=offsets[:-1], step=-1))


@compile_kernel
def _build_trie(values: Ints, first: Ints, last: Ints, step: int) -> tuple[Ints, Ints, Ints]:
    """Insert each sequence i, from position `first[i]` to `last[i]` inclusive, breadth first."""
    nodes = np.zeros((len(values) + 1, 3), np.int64)
    block_offsets = np.zeros(len(values) + 2, np.int64)
    position_to_node = np.zeros(len(values), np.int64)

    node_count, block_count, depth = 1, 0, 0
    pending, pending_count = np.arange(len(first)), len(first)
    while pending_count:
        while block_offsets[block_count] < node_count:
            block_end = min(block_offsets[block_count] + MAX_BLOCK_SIZE, node_count)
            block_count += 1
            block_offsets[block_count] = block_end
        active, pending_count = pending[:pending_count], 0
        for sequence in active:
            position = first[sequence] + step * depth
            if position == last[sequence]:
                continue
            parent = position_to_node[position - step] if depth else 0
            node = nodes[parent, FIRST_CHILD]
            while node and nodes[node, SYMBOL] != values[position]:
                node = nodes[node, NEXT_SIBLING]
            if not node:
                node, node_count = node_count, node_count + 1
                _add_child(nodes, parent, node, values[position])
            position_to_node[position] = node
            pending[pending_count] = sequence
            pending_count += 1
        depth += 1

    for sequence, position in enumerate(last):
        parent = 0 if position == first[sequence] else position_to_node[position - step]
        _add_child(nodes, parent, node_count, values[position])
        position_to_node[position] = node_count
        node_count += 1
    return nodes[:node_count], block_offsets[: block_count + 1], position_to_node


@compile_inline
def _add_child(nodes: Ints, parent: int, child: int, symbol: int) -> None:
    nodes[child, SYMBOL], nodes[child, NEXT_SIBLING] = symbol, nodes[parent, FIRST_CHILD]
    nodes[parent, FIRST_CHILD] = child
