#include "pipeline/item.h"

bool item_sample(const struct item *item, struct sample *sample)
{
	if (!sample_parse(&item->record, sample))
		return false;
	if (item->counter_delta)
		sample->period = item->counter_delta;
	if (item->state)
		sample->id.time = item->record.time;
	if (item->deferred_callchain.data) {
		/* The addresses take the place of the cookie. */
		sample->callchain.count--;
		sample->deferred_callchain = item->deferred_callchain;
	}
	return true;
}
