#include "tools/record/capture/jit_ledger.h"

void jit_ledger_note_unsaved(struct jit_ledger *ledger, s32 pid)
{
	if (!ledger)
		return;
	pthread_mutex_lock(&ledger->lock);
	ledger->is_kept &= number_set_add(&ledger->unsaved, pid);
	pthread_mutex_unlock(&ledger->lock);
}

bool jit_ledger_is_secured(struct jit_ledger *ledger, s32 pid)
{
	if (!ledger)
		return false;
	pthread_mutex_lock(&ledger->lock);

	bool is_secured = ledger->is_kept && !number_set_has(&ledger->unsaved, pid);

	pthread_mutex_unlock(&ledger->lock);
	return is_secured;
}

void jit_ledger_deinit(struct jit_ledger *ledger)
{
	vector_deinit(&ledger->unsaved);
}
