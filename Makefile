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

# $(call build_other,FOLDER,CMAKE OPTIONS)
define build_other
@cmake -S . -B $(BUILD)/$(1) --log-level=WARNING $(2) $(CMAKE_FLAGS) >/dev/null
@cmake --build $(BUILD)/$(1) --parallel $(JOBS)
endef

.PHONY: all windows linux32 demo kernel test bench lint install clean
.NOTPARALLEL:

all:
	$(call build,build,,tare_products)

windows:
	@scripts/install-packages windows
	$(call build_other,win64,-DCMAKE_TOOLCHAIN_FILE=$(CURDIR)/cmake/mingw.cmake -DTARE_BITS=64)
	$(call build_other,win32,-DCMAKE_TOOLCHAIN_FILE=$(CURDIR)/cmake/mingw.cmake -DTARE_BITS=32)

linux32:
	@scripts/install-packages linux32
	$(call build_other,linux32,-DCMAKE_C_FLAGS=-m32 -DCMAKE_ASM_FLAGS=-m32)

kernel:
	@scripts/install-packages kernel
	$(MAKE) -C examples/kernel run

demo:
	$(call build,demo,-DTARE_EXAMPLES=ON,tare_demo)
	@$(BUILD)/examples/demo

test:
	$(call build,test,-DTARE_EXAMPLES=ON -DTARE_TESTS=ON,all)
	@scripts/fetch-guest $(BUILD)/guest
	@cd $(BUILD) && ctest --parallel $(JOBS) --output-on-failure $(CTEST_FLAGS)

bench:
	$(call build,bench,-DTARE_BENCHMARKS=ON,all)
	$(if $(filter windows,$(or $(BENCH),windows)),@$(MAKE) windows)
	@scripts/run-benchmarks $(BUILD) $(BENCH)

lint:
	@scripts/install-packages lint
	@scripts/lint $(BUILD)/lint $(JOBS)

install: all
	@DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(abspath $(PREFIX))"
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then PATH="$$PATH:/sbin" ldconfig; fi

clean:
	rm -rf $(BUILD)
