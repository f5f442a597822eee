/* A library for patch.c. */
__asm__(".text\n.globl patchable\npatchable: mov $1, %eax\nret\n.skip 8");
