/* A worker on Windows is tare.exe, started again with a word of its own. */
#ifndef BENCH_WINDOWS_WORKER_PROCESS_H
#define BENCH_WINDOWS_WORKER_PROCESS_H

/* In a worker it does the job, and does not return. */
void worker_serve_if_asked(char **words);

#endif
