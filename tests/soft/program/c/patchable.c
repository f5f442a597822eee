/* A library for patch.c. None of it runs when it is loaded. */
__asm__(".text\n.globl patchable\npatchable: mov $1, %eax\nret\n.skip 8");
