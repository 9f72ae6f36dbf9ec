BIN := .venv/bin
INSTALLED := .venv/.installed

# For the benchmarks: the peers' environment, and the treebanks. LARGE has 10,000 training sentences.
PEERS = .venv-peers
CORPORA = $(DATA)/UD_Finnish-TDT $(DATA)/UD_Polish-PDB
CELLS = $(firstword $(CORPORA))
LARGE = $(DATA)/UD_Estonian-EDT
TEXT = $(LARGE) $(addprefix $(DATA)/UD_,Portuguese-Bosque English-GUM Indonesian-GSD Korean-GSD) \
	$(sort $(wildcard $(DATA)/UD_*))
GPU_CORPUS = $(DATA)/UD_Swedish-LinES
GPU_TESTS = tests/models tests/training tests/methods tests/jobs

.PHONY: demo install test test-system lint bench bench-peers bench-grid bench-gpu

demo: $(INSTALLED)
	$(BIN)/harness run-grid quick

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

# Needs root and the system packages that .ci/run installs. A third process uses the cores while
# others wait for Ray, SSH or downloads.
test-system: $(INSTALLED)
	$(BIN)/pytest -n 3 --dist worksteal tests/system

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench DATA=path/to/ud-treebanks
bench: bench-peers
	$(BIN)/python -m benchmarks.training $(CORPORA)
	$(BIN)/python -m benchmarks.meta_learning $(wordlist 1,2,$(CORPORA))

# A part of it: make bench-peers DATA=... OPTIONS='--parts tagging --systems harness spaCy'
bench-peers: $(if $(DATA),$(INSTALLED) $(PEERS)/bin/spacy)
	$(if $(DATA),,$(error give DATA, a directory of UD treebanks))
	@$(BIN)/python -m benchmarks.peers --python $(PEERS)/bin/python \
		--large $(LARGE) --cells $(CELLS) --text $(TEXT) $(OPTIONS)

# Whole studies, on two cores. DATA has the corpora of `transductive`.
bench-grid: $(INSTALLED)
	$(BIN)/python -m benchmarks.grid start driver feed memory scaling --data $(DATA)

# Checks CUDA against the CPU, and counts cells an hour. It starts no Ray.
bench-gpu: $(INSTALLED)
	$(BIN)/python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "no GPU")'
	$(BIN)/pytest -n 8 -k 'cuda or (triton and not test_triton_kernels)' $(GPU_TESTS)
	$(BIN)/python -m benchmarks.devices $(GPU_CORPUS)

.venv-peers/bin/spacy: benchmarks/peers/requirements.txt | $(INSTALLED)
	$(BIN)/python -m venv --clear .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

$(INSTALLED): install.sh .python-version pyproject.toml constraints.txt
	sh install.sh .venv dev
	touch $@
