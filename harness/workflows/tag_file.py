"""Tag a file or standard input with a saved tagger."""

from collections.abc import Iterator

from harness.corpora.predictions import resolve_output_columns, tag_stream
from harness.corpora.stream import open_stream
from harness.errors import UserError
from harness.evaluation.tasks import PARSE_TASK
from harness.models.serialization import load_predictor
from harness.training.devices import configure_torch, resolve_device
from harness.training.seeding import set_seed
from harness.workflows.request import TagRequest


def tag_file(request: TagRequest) -> Iterator[bytes]:
    """Yield the tagged content, one batch at a time."""
    configure_torch()
    set_seed(1)
    predictor = load_predictor(
        request.tagger_directory,
        device=resolve_device(request.device),
        trust_code=request.trust_code,
        encoder_directory=request.encoder_directory,
    )
    task_name = predictor.main_task
    if task_name == PARSE_TASK and not predictor.network.parse_task:
        task_name = "parse_tag"  # in formats 1 and 2, `parse` is a plain tag with one column
    with open_stream(request.input_path, request.input_format, request.word_column) as source:
        if source.layout.width == 1 and request.word_column not in (None, 1, *source.layout.names):
            raise UserError(
                f"{source.path}: there is no column {request.word_column} for the words"
            )
        columns = resolve_output_columns(task_name, source, request.label_column)
        yield from tag_stream(source, predictor.tag, columns)
