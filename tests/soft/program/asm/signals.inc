/* Signal handlers for the programs of ledger.inc. */
#include "ledger.inc"

/* Offsets in ucontext_t and siginfo_t. */
#define UC_STACK_BASE 16
#define UC_RDI 104
#define UC_RBX 128
#define UC_RAX 144
#define UC_RCX 152
#define UC_RSP 160
#define UC_RIP 168
#define UC_FLAGS 176
#define UC_FPSTATE 224
#define UC_MASK 296
#define INFO_CODE 8
#define INFO_ADDRESS 16

#define BIT(signal) (1 << (signal - 1))
#define SS_DISABLE 2

#define HANDLE_MASKED(signal, handler, flags, mask)				\
	I lea rax, [AT(handler)]; S mov [AT(action)], rax;			\
	I mov eax, SA_SIGINFO | SA_RESTORER | flags; S mov [AT(action) + 8], rax; \
	I lea rax, [AT(restorer)]; S mov [AT(action) + 16], rax;		\
	S mov Q(AT(action) + 24), mask;						\
	SYS4(rt_sigaction, signal, AT(action), 0, 8); EQ(eax, 0)
#define HANDLE(signal, handler, flags) HANDLE_MASKED(signal, handler, flags, 0)
#define RETURN R ret; I ; I		/* with the restorer's two instructions */
#define RAISE(signal) SYS0(getpid); SYS2(kill, rax, signal)
#define MASK(how, bits) \
	S mov Q(AT(signal_set)), bits; SYS4(rt_sigprocmask, how, AT(signal_set), 0, 8)
#define MASK_IS(bits) SYS4(rt_sigprocmask, 0, 0, AT(signal_set), 8); EQ_MEM(Q(AT(signal_set)), bits)

#define ALTERNATE_BYTES 65536
#define USE_ALTERNATE_STACK							\
	I lea rax, [AT(alternate)]; S mov [AT(stack_record)], rax;		\
	SYS2(sigaltstack, AT(stack_record), 0); EQ(eax, 0)

/* SIGALRM after first_us, and then every period_us. */
#define TIMER(first_us, period_us)						\
	S mov Q(AT(timer) + 8), period_us; S mov Q(AT(timer) + 24), first_us;	\
	SYS3(setitimer, 0, AT(timer), 0)

	DATA(action, .quad 0, 0, 0, 0)
	DATA(signal_set, .quad 0)
	DATA(stack_record, .quad 0, 0, ALTERNATE_BYTES)
	DATA(timer, .quad 0, 0, 0, 0)
	DATA(runs, .quad 0)
	SPACE(alternate, ALTERNATE_BYTES)

restorer:
	mov eax, __NR_rt_sigreturn
	syscall
