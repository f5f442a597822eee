/* The system calls that tare answers itself refuse bad arguments as the kernel does. */
#include "signals.inc"

#include <asm/prctl.h>

	DATA(self, .asciz "/proc/self/exe")
_start:	SYS4(rt_sigaction, SIGUSR1, 8, 0, 8); EQ(rax, -EFAULT)
	SYS4(rt_sigaction, SIGUSR1, 0, 8, 8); EQ(rax, -EFAULT)
	SYS4(rt_sigaction, SIGKILL, AT(action), 0, 8); EQ(rax, -EINVAL)
	SYS4(rt_sigaction, 0, AT(action), 0, 8); EQ(rax, -EINVAL)
	SYS4(rt_sigaction, 65, AT(action), 0, 8); EQ(rax, -EINVAL)
	SYS4(rt_sigaction, SIGUSR1, AT(action), 0, 4); EQ(rax, -EINVAL)
	SYS4(rt_sigprocmask, SIG_BLOCK, 8, 0, 8); EQ(rax, -EFAULT)
	SYS4(rt_sigprocmask, SIG_BLOCK, 0, 8, 8); EQ(rax, -EFAULT)
	SYS4(rt_sigprocmask, 9, AT(signal_set), 0, 8); EQ(rax, -EINVAL)
	SYS2(rt_sigsuspend, 8, 8); EQ(rax, -EFAULT)
	SYS2(sigaltstack, 8, 0); EQ(rax, -EFAULT)
	S mov Q(AT(stack_record) + 16), 100
	SYS2(sigaltstack, AT(stack_record), 0); EQ(rax, -ENOMEM)
	SYS2(arch_prctl, ARCH_GET_FS, 8); EQ(rax, -EFAULT)
	SYS2(arch_prctl, ARCH_SET_FS, -PAGE); EQ(rax, -EPERM)
	SYS3(readlink, 8, AT(action), 8); EQ(rax, -EFAULT)
	SYS3(readlink, AT(self), 8, 8); EQ(rax, -EFAULT)
	SYS3(readlink, AT(self), AT(action), 3); EQ(rax, 3)
	SYS2(open, 8, 0); EQ(rax, -EFAULT)
	SYS2(clone, 0x10000, 0); EQ(rax, -EINVAL)	/* CLONE_THREAD without CLONE_SIGHAND */
	EXIT
	LEDGER(main)
