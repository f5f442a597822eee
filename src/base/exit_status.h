/* What a command exits with. */
#ifndef BASE_EXIT_STATUS_H
#define BASE_EXIT_STATUS_H

#define EXIT_FINDING 1
#define EXIT_USAGE 2
/* A command that runs a program leaves the low statuses to it. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_INTERRUPTED 130

#endif
