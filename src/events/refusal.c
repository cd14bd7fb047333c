#include "events/refusal.h"

#include <errno.h>
#include <unistd.h>

#include "events/groups.h"
#include "events/host/system_file.h"
#include "events/open.h"

/* Tools that drive perf look for these words. */
#define LIMITED "Access to performance monitoring and observability operations is limited"

static struct error *needs_setting(const char *what, s64 paranoid, int highest)
{
	/* Debian, Ubuntu and Android have a level above 2, at which CAP_PERFMON does not count. */
	bool refuses_all = paranoid > 2 && event_probe((struct attr){}) == EACCES;

	return error_create(ERROR_LIMIT,
			    LIMITED ". %s takes root, %s, or `sysctl "
				    "kernel.perf_event_paranoid=%d` (it is %" PRId64 ")",
			    what, refuses_all ? "CAP_SYS_ADMIN" : "CAP_PERFMON", highest, paranoid);
}

static struct error *explain_permission(const struct selected_event *event,
					const struct target *target, int errnum)
{
	s64 paranoid = kernel_setting("perf_event_paranoid", 2);

	if (errnum == EPERM && event->tracepoint.name && paranoid > -1)
		return needs_setting("A tracepoint's data", paranoid, -1);
	if (errnum == EPERM || (geteuid() == 0 && paranoid <= 0))
		return error_create(ERROR_LIMIT, LIMITED
				    ". A seccomp filter, security module or kernel lockdown "
				    "forbids it; a container needs CAP_PERFMON");
	if (event_is_for_any_task(event, target) && paranoid > 0)
		return needs_setting("Measuring whole CPUs", paranoid, 0);
	if (!(event->attr.flags & ATTR_EXCLUDE_KERNEL) && paranoid > 1 &&
	    (event->levels_chosen || paranoid == 2))
		return needs_setting("Measuring the kernel", paranoid, 1);
	if (paranoid > 2)
		return needs_setting("Any measuring", paranoid, 2);
	if (event->attr.flags & ATTR_NAMESPACES)
		return error_create(ERROR_LIMIT,
				    LIMITED ". Recording namespaces takes root or CAP_PERFMON");
	return error_create(ERROR_LIMIT,
			    LIMITED ". %s takes root, or CAP_PERFMON and CAP_SYS_PTRACE",
			    target->kind == TARGET_TASKS ? "Another user's task" : "This event");
}

static bool is_always_there(const struct selected_event *event)
{
	return event->attr.type == EVENT_SOFTWARE || event->attr.type == EVENT_TRACEPOINT;
}

static const char *likely_cause(const struct selected_event *event, int errnum)
{
	const struct attr *attr = &event->attr;

	if (event->cgroup && (errnum == EBADF || (errnum == ENOENT && is_always_there(event))))
		return "its cgroup was removed, or lacks the perf_event controller";
	if (event_needs_leader(event) && (attr->sample_period || event->leader->attr.sample_period))
		return "top-down metrics take no samples; group them with an event that does, and "
		       "read them with :S";
	switch (errnum) {
	case ENODATA:
		return "on this CPU it must be in a group that mem-loads-aux leads";
	case ENOSYS:
		return "this kernel was built without CONFIG_PERF_EVENTS";
	case EMFILE:
		return "each event takes a file descriptor for each CPU and thread; raise `ulimit -n`";
	case EOVERFLOW:
		return "the call graph is deeper than kernel.perf_event_max_stack allows";
	case EBUSY:
		return "another program has the PMU to itself";
	case ENOSPC:
		return "the hardware has no room for so many events of this kind";
	case E2BIG:
		return "this kernel is too old for one of its settings";
	case ENOENT:
	case ENXIO:
	case ENODEV:
		return "this machine does not have it (a virtual one often has no hardware "
		       "counters)";
	default:
		break;
	}
	if (attr->sample_type & SAMPLE_BRANCH_STACK)
		return "it cannot sample branches here";
	if (attr->flags & ATTR_PRECISE_IP)
		return "it cannot be that precise here; use fewer p, or P";
	if (event->leader != event)
		return "it does not fit into its group; :W after the group allows splitting it";
	if (attr->flags & ATTR_DEFER_CALLCHAIN)
		return "deferred call graphs need Linux 6.19";
	if (!attr->sample_type)
		return "it cannot count with these settings";
	return "it cannot sample, or not with these settings";
}

struct error *refusal_explain(const struct selected_event *event, const struct target *target,
			      int errnum)
{
	struct error *cause =
		errnum == EACCES || errnum == EPERM ?
			explain_permission(event, target, errnum) :
			error_create(ERROR_UNSUPPORTED, "%s", likely_cause(event, errnum));

	if ((errnum == ENOENT || errnum == ENXIO || errnum == ENODEV) && !is_always_there(event))
		cause = error_because(REASON_NO_SUCH_EVENT, cause);
	return error_wrap(cause, "cannot open %s (%s)", event->name, strerror(errnum));
}

/* Scripts look for perf's first sentence, to tell a machine without counters from a failure. */
struct error *refusal_of_all(struct error *cause)
{
	return error_wrap(cause, "No supported events found. Cause");
}
