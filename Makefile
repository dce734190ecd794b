# Shortcuts around CMake, which is the real build.
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FAMILY ?= all
FUZZ_SECONDS ?= 300
VENV := .venv/bin

.PHONY: all demo test docs pictures lint format sanitize fuzz bench clean
.DELETE_ON_ERROR:

all: build/build.ninja
	cmake --build build -j $(JOBS) --target cavity_program cavity_python

demo: all
	build/cavity infer examples/greenhouse.bif --observe leaves=wilted --observe soil=moist

test: build/build.ninja .venv/test.stamp
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --verbose
	$(VENV)/pytest
	$(VENV)/pytest python/tests --narrower

docs: all .venv/docs.stamp
	$(VENV)/python dev/manual/build.py

pictures: all .venv/test.stamp
	REDRAW=1 $(VENV)/pytest python/tests/test_manual.py

sanitize: build/sanitize/build.ninja
	cmake --build build/sanitize -j $(JOBS) --target cavity_tests
	ctest --test-dir build/sanitize -j $(JOBS) --output-on-failure

fuzz: build/fuzz/build.ninja
	cmake --build build/fuzz -j $(JOBS) --target fuzz_readers
	dev/fuzz $(FUZZ_SECONDS) $(READERS)

lint: all .venv/lint.stamp
	JOBS=$(JOBS) dev/lint

format: .venv/lint.stamp
	dev/lint --fix

bench: all .venv/bench.stamp
	$(VENV)/python -m bench $(FAMILY)

clean:
	rm -rf build .venv python/cavity/_core*

build/build.ninja: .venv/build.stamp
	cmake -B build -G Ninja -DCAVITY_TESTS=ON -DCAVITY_PYTHON=ON -DCMAKE_UNITY_BUILD=ON \
	    -DPython_EXECUTABLE="$(CURDIR)/$(VENV)/python"
	@touch $@

build/sanitize/build.ninja: .venv/build.stamp
	cmake -B build/sanitize -G Ninja -DCAVITY_TESTS=ON -DCAVITY_SANITIZE=ON -DCMAKE_UNITY_BUILD=ON \
	    -DCMAKE_BUILD_TYPE=Sanitize
	@touch $@

build/fuzz/build.ninja: .venv/build.stamp
	dev/install-packages fuzz
	cmake -B build/fuzz -G Ninja -DCAVITY_FUZZ=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_BUILD_TYPE=Fuzz \
	    -DCMAKE_CXX_COMPILER=clang++-19
	@touch $@

# The environment imports the package straight from python/, where the build leaves the extension.
.venv/build.stamp: pyproject.toml dev/install-packages
	PYTHON=$(PYTHON) dev/install-packages build
	$(PYTHON) -m venv .venv
	$(VENV)/pip install --quiet 'pip>=25.1'
	$(VENV)/pip install --quiet --group build
	echo "$(CURDIR)/python" > "$$($(VENV)/python -c 'import site; print(site.getsitepackages()[0])')/cavity.pth"
	@touch $@

.venv/%.stamp: .venv/build.stamp
	dev/install-packages $*
	$(VENV)/pip install --quiet --group $*
	@touch $@
