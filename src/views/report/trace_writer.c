#include "views/report/trace_writer.h"

#include "views/script/tracepoints.h"

static struct error *create_state(void *formats, struct resolver *resolver, void **state)
{
	struct tracepoints *tracepoints = NULL;
	struct error *error = tracepoints_create(formats, resolver, &tracepoints);

	*state = tracepoints;
	return error;
}

static void write_trace(void *state, const struct item *item, const struct sample *sample,
			struct buffer *out)
{
	tracepoints_print(state, item, sample, out);
}

static void destroy_state(void *state)
{
	tracepoints_destroy(state);
}

struct error *trace_writer_init(struct trace_writer *writer, const struct recording *recording)
{
	struct trace_formats *formats = NULL;
	struct error *error = trace_formats_create(recording, &formats);

	*writer = (struct trace_writer){ formats, create_state, write_trace, destroy_state };
	return error;
}

void trace_writer_deinit(struct trace_writer *writer)
{
	trace_formats_destroy(writer->context);
}
