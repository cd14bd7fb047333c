/* Code that the kernel generated or changed while it ran. Offsets count from its start. */
#pragma once

#include "symbols/kernel/image.h"

/* A BPF program or subprogram, a trampoline, a page of kprobes: one symbol, shown as its object. */
MUST_CHECK struct error *ksymbol_get(struct kernel_image *image, const char *name, u64 start,
				     u64 size, struct object **object);

/* Holds a copy of the bytes of a text poke, and has no names. */
MUST_CHECK struct error *text_poke_get(struct catalog *catalog, struct bytes code,
				       struct object **object);
