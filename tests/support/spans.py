"""Write spans in each tagging scheme, as an oracle for decoding."""

import itertools

TYPES = "XY"
# The prefixes of a one-word span, and of the first, an inner and the last word of a longer one.
PREFIXES = {
    "IOB2": "BBII",
    "IOE2": "EIIE",
    "IOB1": "IIII",
    "IOE1": "IIII",
    "IOBES": "SBIE",
    "BILOU": "UBIL",
    "BMES": "SBME",
}


def list_labels(prefixes):
    return ["O", *(f"{prefix}-{span_type}" for prefix in prefixes for span_type in TYPES)]


def write_spans(scheme_name, spans, length):
    """Return `length` labels for the sorted `spans`: each has a type, a first and a last index."""
    single, begin, inner, end = PREFIXES[scheme_name]
    labels = ["O"] * length
    for span_type, first, last in spans:
        prefixes = single if first == last else begin + inner * (last - first - 1) + end
        labels[first : last + 1] = [f"{prefix}-{span_type}" for prefix in prefixes]
    for (left_type, _, last), (span_type, first, _) in itertools.pairwise(spans):
        if (left_type, last + 1) == (span_type, first) and scheme_name in ("IOB1", "IOE1"):
            labels[first if scheme_name == "IOB1" else last] = f"{scheme_name[2]}-{span_type}"
    return labels


def list_legal_sequences(scheme_name, length):
    def iterate_spans(start):
        yield []
        for first, last in itertools.combinations_with_replacement(range(start, length), 2):
            for span_type, rest in itertools.product(TYPES, iterate_spans(last + 1)):
                yield [(span_type, first, last), *rest]

    return {tuple(write_spans(scheme_name, spans, length)) for spans in iterate_spans(0)}


def is_legal(scheme, labels):
    return all(itertools.starmap(scheme.allows_transition, itertools.pairwise(["O", *labels, "O"])))
