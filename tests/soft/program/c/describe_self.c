/* Prints what a program can learn about itself, leaving out what changes from run to run. */
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

extern const Elf64_Ehdr __ehdr_start;

static void print_file(const char *path)
{
	FILE *file = fopen(path, "r");

	if (!file)
		return;
	printf("%s: ", path);
	for (int byte = getc(file); byte != EOF; byte = getc(file))
		putchar(byte ? byte : '|');
	putchar('\n');
	fclose(file);
}

static void print_executable(const char *path)
{
	char target[4096] = "";
	struct stat by_name = { 0 };
	struct stat opened = { 0 };
	struct stat link = { 0 };
	int fd = open(path, O_RDONLY);

	if (readlink(path, target, sizeof(target) - 1) < 0 || fstat(fd, &opened) ||
	    stat(path, &by_name) || lstat(path, &link))
		perror(path);
	printf("exe: %s, inode %lu, opened %lu, a link %d\n", target, by_name.st_ino, opened.st_ino,
	       S_ISLNK(link.st_mode));
	close(fd);
}

static void print_auxv(char **envp)
{
	while (*envp)
		envp++;
	for (const Elf64_auxv_t *entry = (void *)(envp + 1); entry->a_type; entry++) {
		unsigned long type = entry->a_type;
		unsigned long value = entry->a_un.a_val;

		if (type == AT_PHDR || type == AT_ENTRY)
			value -= (unsigned long)&__ehdr_start;
		if (type == AT_BASE || type == AT_SYSINFO_EHDR)
			value = value ? *(const unsigned *)value : 0; /* the ELF magic */
		if (type == AT_EXECFN || type == AT_PLATFORM)
			printf("auxv %lu: %s\n", type, (const char *)value);
		else if (type != AT_RANDOM)
			printf("auxv %lu: %#lx\n", type, value);
	}
}

static void print_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");

	if (!folder)
		return;
	for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
		printf("fd %s\n", entry->d_name);
	closedir(folder);
}

static void print_signals(void)
{
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action = { 0 };

		sigaction(number, NULL, &action);
		if (action.sa_handler != SIG_DFL || sigismember(&blocked, number))
			printf("signal %d: ignored %d, blocked %d\n", number,
			       action.sa_handler == SIG_IGN, sigismember(&blocked, number));
	}
}

static void print_stack(void)
{
	pthread_attr_t attributes;
	struct rlimit limit = { 0 };
	void *base = NULL;
	size_t bytes = 0;

	getrlimit(RLIMIT_STACK, &limit);
	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &base, &bytes);
	printf("stack: limit %lu, in use %d, over 1 MiB %d\n", limit.rlim_cur,
	       (size_t)&bytes - (size_t)base<bytes, bytes> 1 << 20);
}

int main(int argc, char **argv, char **envp)
{
	char by_id[64];

	for (int i = 0; i < argc; i++)
		printf("argument: %s\n", argv[i]);
	for (char **entry = envp; *entry; entry++)
		printf("environment: %s\n", *entry);
	print_auxv(envp);
	snprintf(by_id, sizeof(by_id), "/proc/%d/exe", getpid());
	print_executable("/proc/self/exe");
	print_executable(by_id);
	print_file("/proc/self/cmdline");
	print_file("/proc/self/environ");
	print_file("/proc/self/comm");
	print_descriptors();
	print_signals();
	print_stack();
	return 0;
}
