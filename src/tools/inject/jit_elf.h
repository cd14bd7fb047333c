/* Wraps one piece of a jitdump's code in an ELF file, with its name, lines and unwind tables. */
#pragma once

#include "base/arch.h"
#include "base/build_id.h"
#include "formats/elf/elf_writer.h"
#include "formats/jitdump/jitdump.h"

/* Where the code lies in the file; that is its address, too. */
#define JIT_ELF_TEXT_OFFSET 0x100

/* Replaces the contents of `image`. The build ID is a hash of the rest. */
MUST_CHECK struct error *jit_elf_compose(const struct jitdump *dump, const struct jit_code *code,
					 enum arch arch, struct elf_writer *image,
					 struct build_id *id);
