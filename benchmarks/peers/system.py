"""Call one function for one system, in that system's environment, and write the result as JSON.

python -m benchmarks.peers.system SYSTEM FUNCTION RESULT_PATH JSON_ARGUMENTS

A peer's module has `time_epoch`, `train_model`, `load_model` and `tag_file`. That of harness has
`time_epoch` and `run_cell`, and harness otherwise runs as a command. Times are CPU seconds.
"""

import importlib
import json
import sys
import time
from pathlib import Path


def time_epochs(system, warm_up_cell, runs):
    """Return the seconds per epoch for each training file and epoch count in `runs`."""
    system.time_epoch(Path(warm_up_cell, "corpus/train.conllu"), 1)
    return [system.time_epoch(Path(path), epochs) for path, epochs in runs]


def time_cells(system, name, warm_up_cell, directories):
    """Return the seconds from the files in each of `directories` to its tagged test set."""
    seconds = []
    for directory in map(Path, [warm_up_cell, *directories]):
        corpus, output_path = directory / "corpus", directory / f"{name}.conllu"
        start_time = time.process_time()
        if hasattr(system, "run_cell"):
            system.run_cell(corpus, output_path)
        else:
            model_path = directory / name
            model = system.train_model(corpus / "train.conllu", corpus / "dev.conllu", model_path)
            system.tag_file(model, directory / "text.conllu", output_path)
        seconds.append(time.process_time() - start_time)
    return seconds[1:]


def train_model(system, corpus, model_path, epochs):
    train_path, dev_path = Path(corpus, "train.conllu"), Path(corpus, "dev.conllu")
    system.train_model(train_path, dev_path, Path(model_path), epochs)


def tag_file(system, model_path, input_path, output_path):
    system.tag_file(system.load_model(Path(model_path)), Path(input_path), Path(output_path))


def main():
    name, function_name, result_path, arguments = sys.argv[1:]
    system = importlib.import_module(f"benchmarks.peers.with_{name.lower()}")
    result = globals()[function_name](system, *json.loads(arguments))
    Path(result_path).write_text(json.dumps(result))


if __name__ == "__main__":
    main()
