# A thin front for CMake. Give it options as CMAKE_FLAGS='-DGILLNET_IDS=OFF'.

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

BUILD_PACKAGES = packages.txt $(wildcard $(addsuffix /packages.txt,lib io cli ids solve))
TEST_PACKAGES = $(wildcard tests/packages.txt tests/*/packages.txt)
TEST_REQUIREMENTS = $(wildcard tests/requirements-test.txt tests/*/requirements-test.txt)

define build
	cmake --preset default -DCMAKE_INSTALL_PREFIX=$(PREFIX) $(1) $(CMAKE_FLAGS) --log-level=NOTICE
	cmake --build --preset default --parallel $(JOBS)
endef

.PHONY: all packages demo build-tests test test-quick coverage test-gpu bench wheel install clean
.NOTPARALLEL:

all:
	$(call build)

packages:
	@scripts/install-packages $(BUILD_PACKAGES)

demo: packages all
	@examples/demo/run build

build-tests: packages
	@scripts/install-packages $(TEST_PACKAGES)
	@scripts/install-requirements build/venv $(TEST_REQUIREMENTS)
	$(call build,-DGILLNET_TESTS=ON -DPython3_EXECUTABLE=$(CURDIR)/build/venv/bin/python)

test: build-tests
	ctest --preset default --parallel $(JOBS)

test-quick: build-tests
	ctest --preset quick --parallel $(JOBS)

coverage: build-tests
	cmake --preset coverage -DPython3_EXECUTABLE=$(CURDIR)/build/venv/bin/python --log-level=NOTICE
	cmake --build --preset coverage --parallel $(JOBS)
	ctest --preset coverage --parallel $(JOBS)
	build/venv/bin/gcovr --merge-mode-functions=merge-use-line-min --gcov-ignore-parse-errors=all \
		--filter '(lib|io|app|cli|ids|solve)/' build-coverage

test-gpu: build-tests
	scripts/test-on-gpu build

bench: packages
	@scripts/install-packages bench/packages.txt
	$(call build,-DGILLNET_BENCH=ON)
	python3 bench/run.py $(BENCH_FLAGS)

wheel:
	@scripts/install-packages packages.txt python/packages.txt
	python/build-wheel dist

install: all
	cmake --install build

clean:
	rm -rf build build-asan build-tsan build-fuzz build-arm build-coverage build-python
