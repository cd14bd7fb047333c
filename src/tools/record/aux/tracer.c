#include "tools/record/aux/tracer.h"

struct error *tracer_set_default(struct selected_event *event, const char *field, u64 value)
{
	u64 present;

	for (const struct event_term *term = event->terms; term; term = term->next) {
		if (strcmp(term->name, field) == 0 || strcmp(term->name, "config") == 0)
			return NULL;
	}
	if (!pmu_get_field(event->pmu, field, &event->attr, &present) || present)
		return NULL;
	return pmu_set_field(event->pmu, field, value, &event->attr);
}

u64 tracer_field(const struct selected_event *event, const char *field)
{
	u64 value;

	pmu_get_field(event->pmu, field, &event->attr, &value);
	return value;
}
