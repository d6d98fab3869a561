PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test ocr-data tex

install: .venv/installed ocr-data

demo: install
	$(BIN)/nougat-ray convert examples -o out/demo
	$(BIN)/nougat-ray export out/demo -o out/demo-markdown
	@echo
	@cat out/demo-markdown/pendulum.md
	@echo

test: install tex .tools/bin/weed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# English for classic OCR, unpacked from Debian's package so that it needs no root.
ocr-data: .venv/share/tessdata/eng.traineddata

.venv/share/tessdata/eng.traineddata: | .venv/installed
	@sh scripts/fetch-ocr-data.sh $(@D) \
		|| echo "No OCR data was installed: docs/scans.md says where to put it."

# TeX and LaTeXML, which build corpora.
tex:
	sh scripts/install-tex.sh

# A real S3 server for the tests. Without micromamba they run on moto's server alone.
.tools/bin/weed:
	@if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix $(CURDIR)/.tools --channel conda-forge seaweedfs; \
	fi
