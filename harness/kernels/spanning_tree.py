"""The maximum spanning tree of a sentence, with exactly one root.

This is Chu-Liu/Edmonds in Tarjan's O(T²) form for dense graphs. It follows the best incoming arcs
along a path and contracts each cycle into a node. Root arcs are left out until one node remains,
so only one of them is chosen.

Shapes: B sentences of at most T words.
"""

import numpy as np

from harness.kernels import Floats, Ints
from harness.kernels.compiling import compile_kernel


@compile_kernel
def find_spanning_trees(scores: Floats, lengths: Ints) -> Ints:
    """Return the head index of each word, [B, T]. The root's is its own index.

    `scores` [B, T, T] is indexed by dependent and head, and has the root scores on the diagonal.
    The result is a tree even if they are not finite.
    """
    heads = np.zeros((len(lengths), scores.shape[1]), np.int64)
    for sentence in range(len(lengths)):
        length = lengths[sentence]
        # A node's row has its best arc from each word, and in the last column from the root.
        arc_scores = np.empty((length, length + 1), scores.dtype)
        arc_dependents = np.empty((length, length + 1), np.int32)
        # Nodes are the words, then the contracted cycles. `groups` maps a word to its top node.
        rows, groups = np.zeros(2 * length, np.int64), np.zeros(length, np.int64)
        path, parents = np.zeros(length, np.int64), np.zeros(2 * length, np.int64)
        chosen_heads, is_visited = np.zeros(2 * length, np.int64), np.zeros(2 * length, np.int64)
        chosen_dependents = np.zeros(2 * length, np.int64)
        for word in range(length):
            rows[word] = groups[word] = word
            for head in range(length + 1):
                arc_scores[word, head] = scores[sentence, word, head if head < length else word]
                arc_dependents[word, head] = word

        node_count, depth = length, 0
        while True:
            node = path[depth]
            row, best = rows[node], length
            for head in range(length):
                if groups[head] != node and (
                    best == length or arc_scores[row, head] > arc_scores[row, best]
                ):
                    best = head
            is_visited[node], chosen_heads[node] = 1, best
            chosen_dependents[node] = arc_dependents[row, best]
            if best == length:  # the node contains every word
                break
            best_score, source = arc_scores[row, best], groups[best]
            for head in range(length + 1):  # the gain of replacing the chosen arc
                arc_scores[row, head] -= best_score
            if not is_visited[source]:
                depth += 1
                path[depth] = source
                continue
            parents[node] = node_count
            while path[depth] != source:
                depth -= 1
                member_row, parents[path[depth]] = rows[path[depth]], node_count
                for head in range(length + 1):
                    if arc_scores[member_row, head] > arc_scores[row, head]:
                        arc_scores[row, head] = arc_scores[member_row, head]
                        arc_dependents[row, head] = arc_dependents[member_row, head]
            for word in range(length):
                if parents[groups[word]] == node_count:
                    groups[word] = node_count
            path[depth], rows[node_count] = node_count, row
            node_count += 1

        # Expand from the top. An arc into a cycle replaces the arcs of the nodes that it enters.
        is_replaced = np.zeros(node_count, np.int64)
        for node in range(node_count - 1, -1, -1):
            if is_replaced[node]:
                continue
            member, head = chosen_dependents[node], chosen_heads[node]
            heads[sentence, member] = head if head < length else member
            while member != node:
                is_replaced[member], member = 1, parents[member]
    return heads
