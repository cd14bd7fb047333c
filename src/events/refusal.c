#include "events/refusal.h"

#include <errno.h>
#include <unistd.h>

#include "events/host/system_file.h"

/* Tools that drive perf look for these words. */
#define LIMITED "Access to performance monitoring and observability operations is limited"

static struct error *needs_setting(const char *what, s64 paranoid, int highest)
{
	return error_create(ERROR_LIMIT,
			    LIMITED ". %s takes root, CAP_PERFMON, or `sysctl "
				    "kernel.perf_event_paranoid=%d` (it is %" PRId64 ")",
			    what, highest, paranoid);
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
	if ((target_is_cpus(target) || event->system_wide) && paranoid > 0)
		return needs_setting("Recording whole CPUs", paranoid, 0);
	if (!(event->attr.flags & ATTR_EXCLUDE_KERNEL) && paranoid > 1 &&
	    (event->levels_chosen || paranoid == 2))
		return needs_setting("Recording the kernel", paranoid, 1);
	if (paranoid > 2)
		return needs_setting("Any recording", paranoid, 2);
	if (event->attr.flags & ATTR_NAMESPACES)
		return error_create(ERROR_LIMIT,
				    LIMITED ". Recording namespaces takes root or CAP_PERFMON");
	return error_create(ERROR_LIMIT,
			    LIMITED ". %s takes root, or CAP_PERFMON and CAP_SYS_PTRACE",
			    target->kind == TARGET_TASKS ? "Another user's task" : "This event");
}

static const char *likely_cause(const struct selected_event *event, int errnum)
{
	const struct attr *attr = &event->attr;

	switch (errnum) {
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
	return "it cannot sample, or not with these options";
}

struct error *refusal_explain(const struct selected_event *event, const struct target *target,
			      int errnum)
{
	struct error *cause =
		errnum == EACCES || errnum == EPERM ?
			explain_permission(event, target, errnum) :
			error_create(ERROR_UNSUPPORTED, "%s", likely_cause(event, errnum));

	if (errnum == ENOENT || errnum == ENXIO || errnum == ENODEV)
		cause = error_because(REASON_NO_SUCH_EVENT, cause);
	return error_wrap(cause, "cannot open %s (%s)", event->name, strerror(errnum));
}
