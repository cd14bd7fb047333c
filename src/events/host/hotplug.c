#include "events/host/hotplug.h"

static bool read_online(const struct host *host, number_set *online)
{
	struct error *error = host_read_online_cpus(host, online);

	error_destroy(error);
	return !error && online->count;
}

static bool is_news(struct hotplug_watch *watch, u32 cpu)
{
	return !number_set_has(&watch->reported, cpu) && number_set_add(&watch->reported, cpu);
}

void hotplug_check(struct hotplug_watch *watch, const struct host *host, const number_set *bound,
		   bool wants_all, const struct log *log)
{
	AUTO_FREE number_set online = {};

	if (!read_online(host, &online))
		return;
	vector_for_each(cpu, bound) {
		if (!number_set_has(&online, *cpu) && is_news(watch, *cpu))
			log_warning(log,
				    "CPU %" PRIu32 " went offline, and is not measured even if it "
				    "comes back",
				    *cpu);
	}
	vector_for_each(cpu, &online) {
		if (wants_all && !number_set_has(&host->online_cpus, *cpu) && is_news(watch, *cpu))
			log_warning(log,
				    "CPU %" PRIu32
				    " came online, and what runs there is not measured",
				    *cpu);
	}
}

bool hotplug_has_left(const struct host *host, u32 cpu)
{
	AUTO_FREE number_set online = {};

	return read_online(host, &online) && !number_set_has(&online, cpu);
}
