# Builds tare_example.ko. Kbuild writes beside its sources, so it is given a copy of them.
ROOT := ../..
OUT ?= $(ROOT)/build/linux-module
KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: all copy clean
all: copy
	@test -f "$(KDIR)/Makefile" || \
		{ echo "No kernel headers in $(KDIR); install them, or set KDIR." >&2; exit 1; }
	$(MAKE) -C "$(KDIR)" M="$(abspath $(OUT))" modules

copy:
	@mkdir -p "$(OUT)/pmu"
	@cp -p Kbuild *.[ch] "$(OUT)"
	@cp -p $(ROOT)/src/pmu/*.[ch] "$(OUT)/pmu"

clean:
	$(MAKE) -C "$(KDIR)" M="$(abspath $(OUT))" clean
