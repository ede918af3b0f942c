PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: lab test test-libraries lint bundle benchmark contrast-peers chromium firefox overlays

lab: $(VENV)/tour.installed
	jupyter lab --LabApp.default_url=/lab/tree/notebooks/tour.ipynb $(if $(filter 0,$(shell id -u)),--allow-root) $(LAB)

test: lint chromium firefox overlays
	pytest $(TESTS)

# These model libraries are large, or hold pandas and SciPy back, so they get an environment of their own.
test-libraries: $(VENV)-libraries/libraries.installed
	$(VENV)-libraries/bin/python -m pytest $(or $(TESTS),tests/libraries)

lint: $(VENV)/dev.installed js/node_modules
	ruff check
	ruff format --check
	mypy
	lint-imports
	npm --prefix js run check

bundle: js/node_modules
	npm --prefix js run build

# The peers hold pandas back, so they get an environment of their own.
benchmark: $(VENV)-peers/dev,peers.installed chromium $(if $(filter contrasts,$(or $(BENCHMARKS),contrasts)),contrast-peers)
	PDWIDGET_RSCRIPT=$(VENV)-r/bin/Rscript PDWIDGET_MARGINALEFFECTS=$(VENV)-marginaleffects/bin/python \
		$(VENV)-peers/bin/python -m tests.benchmarks $(BENCHMARKS)

contrast-peers: $(VENV)-r/bin/Rscript $(VENV)-marginaleffects/ready

$(VENV)-r/bin/Rscript:
	micromamba create --yes --quiet --prefix $(abspath $(VENV)-r) --channel conda-forge r-riskregression

$(VENV)-marginaleffects/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet marginaleffects 'polars<2' pyarrow statsmodels
	touch $@

chromium: $(VENV)/dev.installed
	@test -n "$$PDWIDGET_CHROMIUM" || command -v chromium || command -v chromium-browser \
		|| playwright install chromium \
		|| { test "$$(id -u)" = 0 && apt-get update && apt-get install -y chromium fonts-liberation; } \
		|| { echo "Install Chromium, or set PDWIDGET_CHROMIUM to its path." >&2; false; }

firefox:
	@test -n "$$PDWIDGET_FIREFOX" || command -v firefox-esr || command -v firefox \
		|| { test "$$(id -u)" = 0 && apt-get update && apt-get install -y firefox-esr; } \
		|| { echo "Install Firefox, or set PDWIDGET_FIREFOX to its path." >&2; false; }

# Older packages, for test kernels that import them in place of the environment's own.
OVERLAY_colab := ipykernel==6.17.1 ipywidgets==7.7.1 ipython-genutils
OVERLAY_ipykernel70 := ipykernel==7.0.1
overlays: $(VENV)/overlays/colab $(VENV)/overlays/ipykernel70

$(VENV)/overlays/%: Makefile | $(VENV)/dev.installed
	rm -rf $@
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --target $@ $(OVERLAY_$*)

# <environment>/<extras>.installed
%.installed: pyproject.toml
	test -x $(@D)/bin/python || $(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet uv
	$(@D)/bin/uv pip install --quiet --python $(@D)/bin/python --editable '.[$(*F)]'
	touch $@

# pip, and not uv, so that pip's configuration can supply the CPU build.
%/torch.ready:
	test -x $(@D)/bin/python || $(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile torch==2.13.0
	touch $@

$(VENV)-libraries/libraries.installed: | $(VENV)-libraries/torch.ready

js/node_modules: js/package-lock.json
	npm --prefix js ci
	touch $@
