/* Code whose cost is known. Each is one region of the set; false means that memory ran out. */
#ifndef DOCTOR_MACHINE_KERNELS_H
#define DOCTOR_MACHINE_KERNELS_H

#include <stdbool.h>
#include <tare.h>

#define KERNEL_PASSES 1000
#define KERNEL_PAGES 256
#define KERNEL_CHASED_LINES 4096
#define KERNEL_COIN_TOSSES 20000
#define KERNEL_WAIT_NS 2000000

bool kernel_empty(tare *set);
bool kernel_loop(tare *set);
bool kernel_memory_and_calls(tare *set);
bool kernel_page_touches(tare *set);
bool kernel_pointer_chase(tare *set);
bool kernel_random_branches(tare *set);
bool kernel_sleep(tare *set);
bool kernel_spin(tare *set);

#endif
