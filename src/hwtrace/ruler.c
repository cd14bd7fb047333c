#include "hwtrace/ruler.h"

#ifdef WITHOUT_LIBIPT

static struct error *measure_x86(struct ruler **ruler UNUSED, enum arch arch UNUSED,
				 struct bytes code UNUSED, size_t *size UNUSED)
{
	return error_create(ERROR_UNSUPPORTED, "this perfsym was built without libipt");
}

void ruler_destroy(struct ruler *ruler UNUSED)
{
}

#else

#include "hwtrace/intel/x86_ruler.h"

struct ruler {
	struct libipt library;
	struct x86_ruler x86;
};

static struct error *measure_x86(struct ruler **ruler, enum arch arch, struct bytes code,
				 size_t *size)
{
	if (!*ruler)
		TRY_ALLOC(*ruler = calloc(1, sizeof(**ruler)));
	if (!(*ruler)->x86.decoder) {
		TRY(libipt_load(&(*ruler)->library));
		TRY(x86_ruler_init(&(*ruler)->x86, &(*ruler)->library));
	}
	*size = x86_measure(&(*ruler)->x86, code, arch == ARCH_I386 ? ptem_32bit : ptem_64bit);
	return NULL;
}

void ruler_destroy(struct ruler *ruler)
{
	if (ruler)
		x86_ruler_deinit(&ruler->x86);
	free(ruler);
}

#endif

struct error *instruction_measure(struct ruler **ruler, enum arch arch, struct bytes code,
				  size_t *size)
{
	*size = 0;
	if (code.size && (arch == ARCH_X86_64 || arch == ARCH_I386))
		return measure_x86(ruler, arch, code, size);
	if (code.size >= sizeof(u32) &&
	    (arch == ARCH_ARM64 || arch == ARCH_PPC64 || arch == ARCH_LOONGARCH64))
		*size = sizeof(u32);
	return NULL;
}
