/* The room for each kind of name, with its NUL. Ledgers are laid out with these, so they stay. */
#ifndef BASE_NAME_SIZES_H
#define BASE_NAME_SIZES_H

#define EVENT_NAME_BYTES 96u
#define BACKEND_NAME_BYTES 16u

#endif
