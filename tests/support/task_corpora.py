"""Generated corpora for the tasks that the embedded samples lack."""

import random

STEMS = "walk", "jump", "talk", "look", "play", "call", "open", "turn", "pull", "wait"
SUFFIX_FEATURES = {
    "": "_",
    "s": "Number=Sing|Person=3",
    "ed": "Tense=Past|Style=Arch",  # the UD scorer ignores Style
    "ing": "VerbForm=Ger|Aspect=Prog",
}
NAMES = "Ann", "Bob", "Eve", "Joe", "Sue", "Tom", "Kim", "Max"
SPLIT_SIZES = {"train": 30, "dev": 6, "test": 12}


def write_morphology_corpus(directory, seed=1):
    """Write CoNLL-U with lemmas and features. Each sentence's last word has no lemma."""
    rng = random.Random(seed)

    def generate_sentence(stems):
        lines = []
        for index in range(1, 6):
            stem, suffix = rng.choice(stems), rng.choice(list(SUFFIX_FEATURES))
            form = (stem + suffix).title() if index == 1 else stem + suffix
            features = SUFFIX_FEATURES[suffix].replace("Arch", rng.choice(["Arch", "Rare"]))
            upos, relation = "VERB" if suffix else "NOUN", "dep" if index > 1 else "root"
            lemma = "_" if index == 5 else stem
            cells = index, form, lemma, upos, "_", features, index - 1, relation, "_", "_"
            lines.append("\t".join(map(str, cells)))
        return "\n".join(lines) + "\n\n"

    directory.mkdir()
    for split, count in SPLIT_SIZES.items():
        stems = STEMS[:7] if split == "train" else STEMS
        text = "".join(generate_sentence(stems) for _ in range(count))
        (directory / f"{split}.conllu").write_text(text)
    return directory


def write_entity_corpus(directory):
    """Write two columns of words and BIO labels. Only dev and test have `Kim` and `Max`."""
    rng = random.Random(1)

    def generate_sentence(names):
        first, last, town = rng.choices(names, k=3)
        lines = [f"{first} B-PER", *[f"{last} I-PER"] * rng.randrange(2)]
        lines += [f"{stem} O" for stem in rng.sample(STEMS, 3)]
        return "\n".join([*lines, "in O", f"{town}ville B-LOC"]) + "\n\n"

    directory.mkdir()
    for split, count in SPLIT_SIZES.items():
        names = NAMES[:6] if split == "train" else NAMES
        (directory / f"{split}.txt").write_text(
            "".join(generate_sentence(names) for _ in range(count))
        )
    return directory


def read_column(path, index):
    """Return the cells at `index` of each sentence of the file at `path`."""
    sentences = path.read_text().strip().split("\n\n")
    return [[line.split()[index] for line in sentence.split("\n")] for sentence in sentences]
