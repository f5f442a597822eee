/* The room for each kind of name, with its NUL. Ledgers are laid out with these, so they stay. */
#pragma once

#define EVENT_NAME_BYTES 96u
#define BACKEND_NAME_BYTES 16u
