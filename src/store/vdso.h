/* The running kernel's vdso, as this process has it mapped. */
#pragma once

#include "formats/elf/elf_file.h"

MUST_CHECK struct error *vdso_open_running(struct elf_file **file);
