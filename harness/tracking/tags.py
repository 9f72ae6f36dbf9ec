"""The keys of MLflow tags. They are a stored format, so a value here must never change."""

# The environment of a run
HARNESS_VERSION = "harness"  # also marks the experiments that harness created
CODE_HASH = "code_hash"
GIT_COMMIT = "mlflow.source.git.commit"
DEVICE = "device"
EXECUTOR = "executor"  # absent from old runs, which were not stacked
HARDWARE = "hardware"
ENVIRONMENT = frozenset(
    {HARNESS_VERSION, CODE_HASH, GIT_COMMIT, DEVICE, EXECUTOR, HARDWARE}
    | {"python", "torch", "numba", "numpy"}
)

# The run of a job
JOB = "job"
DATA_HASHES = "data_hashes"
TEST_HASH = "test_hash"
DATA_FILE_KEYS = "data_files"  # keys into the `DataFileIndex`, separated by spaces
ARTIFACT_NAME = "artifact"
ARTIFACT_CHECKSUM = "artifact_checksum"
VERIFY_ARTIFACT = "verify_artifact"  # present once a read has found the artifact damaged
PRIVATE_TEXT_KEY = "private_names"  # of the private file with the text that the artifact omits
ERROR = "error"
PRIVATE_ERROR_KEY = "private_error"  # of the private file with the unredacted traceback

# Users can add tags in MLflow's interface, so only these are read from a finished run.
FINISHED_JOB = ENVIRONMENT | {
    JOB,
    DATA_HASHES,
    TEST_HASH,
    DATA_FILE_KEYS,
    ARTIFACT_NAME,
    ARTIFACT_CHECKSUM,
    VERIFY_ARTIFACT,
    PRIVATE_TEXT_KEY,
}
CELL_ENVIRONMENT = ENVIRONMENT | {TEST_HASH}  # the keys of `CellRecord.environment`

# The run of a tuning trial
SEARCH_ID = "search"
TRIAL_RESULT = "trial"

# The runs of the summary experiment
RUN_TYPE = "kind"
PLAN_ARTIFACT = "plan"
REPORT_FINGERPRINT = "report"

RUN_NAME = "mlflow.runName"
