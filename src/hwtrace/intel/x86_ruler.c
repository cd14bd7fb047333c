#include "hwtrace/intel/x86_ruler.h"

/* PSB, MODE.Exec, a FUP at CODE_ADDRESS, PSBEND, and a TIP so that the trace does not end there. */
#define MADE_UP_TRACE PSB_PACKET "\x99\x01\x3d\x00\x10\x02\x23\x2d\x00\x10"
#define CODE_ADDRESS 0x1000
#define MODE_AT (PSB_SIZE + 1)
#define MODE_64BIT 1
#define MODE_32BIT 2
#define NOP 0x90

static int read_code(u8 *buffer, size_t size, const struct pt_asid *space UNUSED, u64 ip,
		     void *context)
{
	const struct x86_ruler *ruler = context;

	/* Newer versions look at the next instruction before it gives one. */
	memset(buffer, NOP, size);
	if (ip == CODE_ADDRESS && ruler->code.size)
		memcpy(buffer, ruler->code.data, MIN(size, ruler->code.size));
	return (int)size;
}

struct error *x86_ruler_init(struct x86_ruler *ruler, const struct libipt *library)
{
	const struct pt_config config = {
		.size = sizeof(config),
		.begin = ruler->trace,
		.end = ruler->trace + sizeof(ruler->trace),
	};

	*ruler = (struct x86_ruler){ .library = library, .trace = MADE_UP_TRACE };
	TRY_ALLOC(ruler->decoder = library->pt_insn_alloc_decoder(&config));
	library->pt_image_set_callback(library->pt_insn_get_image(ruler->decoder), read_code,
				       ruler);
	return NULL;
}

void x86_ruler_deinit(struct x86_ruler *ruler)
{
	if (ruler->decoder)
		ruler->library->pt_insn_free_decoder(ruler->decoder);
}

u8 x86_measure(struct x86_ruler *ruler, struct bytes code, enum pt_exec_mode width)
{
	const struct libipt *library = ruler->library;
	struct pt_insn instruction = {};
	struct pt_event event;
	int status;

	ruler->code = code;
	ruler->trace[MODE_AT] =
		(width == ptem_64bit ? MODE_64BIT : 0) | (width == ptem_32bit ? MODE_32BIT : 0);
	status = library->pt_insn_sync_set(ruler->decoder, 0);
	while (status >= 0 && (status & pts_event_pending))
		status = library->pt_insn_event(ruler->decoder, &event, sizeof(event));
	if (status < 0)
		return 0;
	/* A branch that the made-up trace does not explain fails only after it is measured. */
	status = library->pt_insn_next(ruler->decoder, &instruction, sizeof(instruction));
	if (status == -pte_bad_insn || instruction.size > code.size)
		return 0;
	return instruction.size;
}
