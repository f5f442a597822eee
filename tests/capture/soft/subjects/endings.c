/* endings HOW: goes round a loop, and then ends badly, or outlives those who watch it. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

/* Far more than a journal holds. */
#define PASSES 20000000

void spin(uint32_t passes);
void crash(void);
void kill_at_once(pid_t victim);

__asm__(".text\n"
	"spin: dec %edi\n"
	"spin_branch: jnz spin\n"
	"spin_return: ret\n"
	"crash: nop\n"
	"crash_store: movl $0, 0\n"
	"kill_at_once: mov $62, %eax\n"
	"mov $9, %esi\n"
	"syscall\n"
	"ret\n");

static void *spin_for_ever(void *barrier)
{
	spin(PASSES);
	pthread_barrier_wait(barrier);
	for (;;)
		spin(1000);
	return NULL;
}

static void leave_a_thread_running(void)
{
	static pthread_barrier_t barrier;
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, spin_for_ever, &barrier);
	pthread_barrier_wait(&barrier);
}

static void outlive(void)
{
	for (int waits = 0; waits < 60000 && access("go", F_OK); waits++)
		usleep(1000);
	spin(10 * PASSES);
	close(creat("outlived", 0600));
}

int main(int argc, char **argv)
{
	const char *how = argv[argc - 1];
	pid_t self = getpid();
	pid_t recorder = getppid();

	spin(PASSES);
	if (!strcmp(how, "crash"))
		crash();
	if (!strcmp(how, "kill"))
		kill_at_once(self);
	if (!strcmp(how, "thread"))
		leave_a_thread_running();
	if (!strcmp(how, "orphan"))
		kill_at_once(recorder);
	if (!strcmp(how, "orphan") || (!strcmp(how, "daemon") && !fork())) {
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
		outlive();
	}
	return 0;
}
