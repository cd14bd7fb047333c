#include "hwtrace/intel/libipt.h"

#include "base/shared_library.h"

#define FUNCTION(name) SHARED_FUNCTION(struct libipt, name, #name)

struct error *libipt_load(struct libipt *library)
{
	static const struct shared_function functions[] = {
		FUNCTION(pt_pkt_alloc_decoder),
		FUNCTION(pt_pkt_free_decoder),
		FUNCTION(pt_pkt_sync_set),
		FUNCTION(pt_pkt_next),
		{},
	};

	return error_wrap(shared_library_load("libipt.so.2", functions, library),
			  "decoding Intel PT needs libipt");
}
