/*
 * Has getopt_long read one word, since callers take words of their own between flags. A program
 * that calls tare_bench_main may be using getopt too, so each platform keeps away from its state.
 */
#pragma once

#include "flags.h"

#define MAX_FLAGS 64
/* The key of the first flag's name. That of a letter is the letter. */
#define FIRST_NAME_KEY 256

/* Gives the flag's key, or '?', or a TARE_E* code. Sets `value` to what is joined to the flag. */
int flag_word_scan(struct flag_reader *reader, char *word);
