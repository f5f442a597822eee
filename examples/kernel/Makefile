# `make` builds both kernels. `make run [BITS=32] [CPU=zen4]` boots one in QEMU.
ROOT := ../..
OUT ?= $(ROOT)/build/kernel
BITS ?= 64
CFLAGS ?= -O2 -Wall -Wextra -Wshadow -Wconversion
QEMU_CPU ?= -accel tcg -cpu Penryn

SOURCES := $(wildcard *.[cS] scaffold/*.[cS] $(ROOT)/src/pmu/*.c $(ROOT)/src/model/*.c) \
	$(ROOT)/src/ports/port_model.c
HEADERS := $(wildcard *.h scaffold/*.h $(ROOT)/src/pmu/*.h $(ROOT)/src/model/*.h) \
	$(ROOT)/src/ports/port_model.h
# Interrupts use the same stack and save no vector register.
KERNEL_FLAGS := -std=gnu11 -ffreestanding -mgeneral-regs-only -mno-red-zone -fno-pic -fno-pie \
	-fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables \
	-I$(ROOT)/src/pmu -I$(ROOT)/src/model -I$(ROOT)/src/ports
LINK_FLAGS := -nostdlib -static -T kernel.ld \
	-Wl,-n,--build-id=none,-z,noexecstack,--no-warn-rwx-segments
# What QEMU exits with when the kernel reports success.
SUCCESS := 33

.PHONY: all run clean
all: $(OUT)/kernel32.elf $(OUT)/kernel64.elf

$(OUT)/kernel%.elf: $(SOURCES) $(HEADERS) kernel.ld Makefile
	@mkdir -p $(OUT)
	@echo "Building $@"
	@$(CC) -m$* $(CFLAGS) $(KERNEL_FLAGS) $(LINK_FLAGS) $(SOURCES) -o $@

run: $(OUT)/kernel$(BITS).elf
	@qemu-system-x86_64 $(QEMU_CPU) -nic none -display none -monitor none -serial stdio \
		-no-reboot -device isa-debug-exit,iobase=0xf4,iosize=4 -kernel $< \
		-append "$(if $(CPU),cpu=$(CPU)) $(OPTIONS)" </dev/null; [ $$? = $(SUCCESS) ]

clean:
	rm -f $(OUT)/kernel32.elf $(OUT)/kernel64.elf
