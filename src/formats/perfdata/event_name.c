#include "formats/perfdata/event_name.h"

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

static const char *const cache_names[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					   "iTLB",	"branch",    "node" };

#define NAME_IN(names, index, otherwise) \
	((index) < ARRAY_SIZE(names) ? (names)[index] : (otherwise))

static void append_cache_name(u64 config, struct buffer *name)
{
	static const char *const accesses[] = { "loads", "stores", "prefetches" };
	static const char *const misses[] = { "load-misses", "store-misses", "prefetch-misses" };
	u8 cache = config, operation = config >> 8, missed = config >> 16;

	buffer_printf(name, "%s-%s", NAME_IN(cache_names, cache, "unknown"),
		      missed ? NAME_IN(misses, operation, "unknown") :
			       NAME_IN(accesses, operation, "unknown"));
}

static void append_breakpoint_name(const struct attr *attr, struct buffer *name)
{
	buffer_printf(name, "mem:0x%" PRIx64 ":", attr->config1);
	for (unsigned int bit = 0; bit < 3; bit++) {
		if (attr->bp_type & BIT(bit))
			buffer_char(name, "rwx"[bit]);
	}
}

static void append_modifiers(u64 flags, struct buffer *name)
{
	char letters[sizeof("kuhpppHG")], *end = letters;

	if (flags & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER | ATTR_EXCLUDE_HV)) {
		end = stpcpy(end, flags & ATTR_EXCLUDE_KERNEL ? "" : "k");
		end = stpcpy(end, flags & ATTR_EXCLUDE_USER ? "" : "u");
		end = stpcpy(end, flags & ATTR_EXCLUDE_HV ? "" : "h");
	}
	end = mempcpy(end, "ppp", (flags & ATTR_PRECISE_IP) >> ATTR_PRECISE_IP_SHIFT);
	if (flags & (ATTR_EXCLUDE_HOST | ATTR_EXCLUDE_GUEST)) {
		end = stpcpy(end, flags & ATTR_EXCLUDE_HOST ? "" : "H");
		end = stpcpy(end, flags & ATTR_EXCLUDE_GUEST ? "" : "G");
	}
	if (end > letters)
		buffer_printf(name, ":%.*s", (int)(end - letters), letters);
}

void event_name_from_attr(const struct attr *attr, struct buffer *name)
{
	switch (attr->type) {
	case EVENT_HARDWARE:
		/* The upper half names a PMU on hybrid CPUs. */
		buffer_string(name, NAME_IN(hardware_names, (u32)attr->config, "unknown-hardware"));
		break;
	case EVENT_SOFTWARE:
		buffer_string(name, NAME_IN(software_names, attr->config, "unknown-software"));
		break;
	case EVENT_HW_CACHE:
		append_cache_name(attr->config, name);
		break;
	case EVENT_RAW:
		buffer_printf(name, "raw 0x%" PRIx64, attr->config);
		break;
	case EVENT_BREAKPOINT:
		append_breakpoint_name(attr, name);
		break;
	case EVENT_TRACEPOINT:
		buffer_printf(name, "unknown tracepoint id=%#" PRIx64, attr->config);
		return;
	default:
		buffer_printf(name, "unknown event PMU=%" PRIu32 " config=%#" PRIx64, attr->type,
			      attr->config);
		return;
	}
	append_modifiers(attr->flags, name);
}
