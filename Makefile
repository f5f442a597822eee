# A front for CMake. Each target first installs the packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

# $(call build,PACKAGE GROUP,CMAKE OPTIONS,CMAKE TARGET)
define build
@scripts/install-packages $(1)
@cmake -S . -B $(BUILD) --log-level=WARNING $(2) $(CMAKE_FLAGS) >/dev/null
@cmake --build $(BUILD) --parallel $(JOBS) --target $(3)
endef

.PHONY: all demo test bench lint install clean
.NOTPARALLEL:

all:
	$(call build,build,,tare_products)

demo:
	$(call build,demo,-DTARE_EXAMPLES=ON,tare_demo)
	@$(BUILD)/examples/demo

test:
	$(call build,test,-DTARE_EXAMPLES=ON -DTARE_TESTS=ON,all)
	@cd $(BUILD) && ctest --parallel $(JOBS) --output-on-failure $(CTEST_FLAGS)

bench:
	$(call build,bench,-DTARE_BENCHMARKS=ON,all)
	@$(BUILD)/benchmarks/regions
	@if [ -f benchmarks/programs.py ]; then python3 benchmarks/programs.py $(BUILD); fi

lint:
	@scripts/install-packages lint
	@scripts/lint $(BUILD)/lint $(JOBS)

install: all
	@DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(abspath $(PREFIX))"
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then PATH="$$PATH:/sbin" ldconfig; fi

clean:
	rm -rf $(BUILD)
