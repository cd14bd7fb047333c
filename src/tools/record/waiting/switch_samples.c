#include "tools/record/waiting/switch_samples.h"

#include "formats/perfdata/register_names.h"
#include "pipeline/switch_marks.h"

static enum arch arch_of(enum arch kernel, struct resting_place place)
{
	/* No 64-bit program has both its code and its stack that low. */
	return (place.pc | place.sp) <= UINT32_MAX ? arch_compat(kernel) : kernel;
}

u64 resting_place_registers(enum arch kernel, struct resting_place place)
{
	unsigned int pc = register_program_counter(kernel);
	unsigned int sp = register_stack_pointer(arch_of(kernel, place));

	return pc < REGISTER_NUMBERS && sp < REGISTER_NUMBERS ? BIT(pc) | BIT(sp) : 0;
}

static void compose_registers(struct composer *out, u64 mask, enum arch kernel,
			      struct resting_place place)
{
	enum arch arch = arch_of(kernel, place);
	unsigned int pc = register_program_counter(kernel), sp = register_stack_pointer(arch);

	if (!place.sp) {
		compose_u64(out, REGISTERS_NONE);
		return;
	}
	compose_u64(out, arch_is_64bit(arch) ? REGISTERS_64BIT : REGISTERS_32BIT);
	for (unsigned int number = 0; number < REGISTER_NUMBERS; number++) {
		if (mask & BIT(number))
			compose_u64(out, number == pc ? place.pc : number == sp ? place.sp : 0);
	}
}

void compose_switch_sample(struct composer *out, const struct event *event, struct sample_id id,
			   u64 period, enum arch kernel, struct resting_place place)
{
	size_t begun = compose_begin(out, RECORD_SAMPLE, CPU_MODE_USER);

	if (event_has(event, SAMPLE_IDENTIFIER))
		compose_u64(out, event->ids.items[0]);
	compose_u64(out, place.pc);
	compose_u32(out, id.pid);
	compose_u32(out, id.tid);
	compose_u64(out, id.time);
	if (event_has(event, SAMPLE_ID))
		compose_u64(out, event->ids.items[0]);
	if (event_has(event, SAMPLE_CPU)) {
		compose_u32(out, id.cpu);
		compose_u32(out, 0);
	}
	if (event_has(event, SAMPLE_PERIOD))
		compose_u64(out, period);
	compose_u64(out, 0);
	if (event_has(event, SAMPLE_REGS_USER))
		compose_registers(out, event->attr.sample_regs_user, kernel, place);
	if (event_has(event, SAMPLE_STACK_USER))
		compose_u64(out, 0);
	compose_end(out, begun);
}

void compose_switch(struct composer *out, const struct event *event, struct sample_id id,
		    enum thread_state state, u16 marks)
{
	static const u16 miscs[THREAD_STATE_COUNT] = {
		[THREAD_UNTIMED] = MARK_UNTIMED,
		[THREAD_RUNNABLE] = MISC_SWITCH_OUT | MISC_SWITCH_OUT_PREEMPT,
		[THREAD_BLOCKED] = MISC_SWITCH_OUT,
	};
	size_t begun = compose_begin(out, RECORD_SWITCH, miscs[state] | marks);

	id.id = event->ids.items[0];
	compose_trailer(out, &event->attr, &id);
	compose_end(out, begun);
}
