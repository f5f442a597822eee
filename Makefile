# A front for CMake. Each target first installs the packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

# $(call build,PACKAGE GROUP,CMAKE OPTIONS,CMAKE TARGET[,FOLDER IN THE BUILD])
define build
@scripts/install-packages $(1)
@cmake -S . -B "$(BUILD)/$(4)" --log-level=WARNING $(2) $(CMAKE_FLAGS) >/dev/null
@cmake --build "$(BUILD)/$(4)" --parallel $(JOBS) --target $(3)
endef

for_tests = -DTARE_EXAMPLES=ON -DTARE_TESTS=ON
for_windows = "-DCMAKE_TOOLCHAIN_FILE=$(CURDIR)/cmake/mingw.cmake" -DTARE_SOURCES="$$(realpath -m "$(BUILD)")/sources"

.PHONY: all windows linux32 demo kernel test fuzz bench lint package install clean
.NOTPARALLEL:

all:
	$(call build,build,,tare_products)

windows:
	$(call build,windows,$(for_windows) -DTARE_BITS=64,all,win64)
	$(call build,windows,$(for_windows) -DTARE_BITS=32,all,win32)

linux32:
	$(call build,linux32,-DCMAKE_C_FLAGS=-m32 -DCMAKE_ASM_FLAGS=-m32,all,linux32)

kernel:
	@scripts/install-packages kernel
	$(MAKE) -C examples/kernel run

demo:
	$(call build,build,-DTARE_EXAMPLES=ON,tare_demo)
	@"$(BUILD)/examples/demo"

test:
	$(call build,test,$(for_tests),all)
	@scripts/fetch-guest "$(BUILD)/guest"
	@cd "$(BUILD)" && ctest --parallel $(JOBS) --output-on-failure $(CTEST_FLAGS)

fuzz:
	$(call build,test,$(for_tests),all)
	@python3 -B scripts/fuzz.py "$(BUILD)" $(FUZZ)

bench:
	$(call build,bench,-DTARE_BENCHMARKS=ON,all)
	$(if $(filter windows,$(or $(BENCH),windows)),@$(MAKE) windows)
	@scripts/run-benchmarks "$(BUILD)" $(BENCH)

lint:
	@scripts/install-packages lint
	@scripts/lint "$(BUILD)/lint" $(JOBS)

# In the C locale, CPack cannot read a path with letters outside ASCII.
package:
	@scripts/install-packages package
	@$(MAKE) all windows
	@cd "$(BUILD)" && LC_ALL=C.UTF-8 cpack && rm -rf _CPack_Packages

# Not every shell expands the ~ in PREFIX=~/.local.
install: all
	@prefix=$$(realpath -ms "$(subst ~/,$(HOME)/,$(PREFIX))/") && \
		DESTDIR="$(DESTDIR)" cmake --install "$(BUILD)" --prefix "$$prefix"
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then PATH="$$PATH:/sbin" ldconfig; fi

clean:
	rm -rf "$(BUILD)"
