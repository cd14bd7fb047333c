#include "views/stat/listing.h"

static void list_round(const struct counting_reader *reader, struct buffer *out)
{
	vector_for_each(count, &reader->round) {
		struct reading gain = count->gain;

		buffer_printf(out, "%3d %8d ", count->cpu,
			      reader->threads.items[count->thread].tid);
		if (reader->settings.scales && gain.running < gain.enabled)
			buffer_printf(out, "%15.0f", reading_scaled(gain));
		else
			buffer_printf(out, "%15" PRIu64, gain.value);
		buffer_printf(out, " %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " ", gain.enabled,
			      gain.running, reader->time);
		buffer_printable(out, count->event->name);
		buffer_char(out, '\n');
	}
}

struct error *counts_list(struct recording *recording, struct sink sink)
{
	CLEANUP(counting_reader_deinit) struct counting_reader reader = {};
	CLEANUP(buffer_deinit) struct buffer text = {};

	TRY(counting_reader_init(&reader, recording));
	buffer_printf(&text, "%3s %8s %15s %15s %15s %15s %s\n", "CPU", "THREAD", "VAL", "ENA",
		      "RUN", "TIME", "EVENT");
	for (bool found;; text.size = 0) {
		TRY(counting_reader_next(&reader, &found));
		if (!found)
			return NULL;
		list_round(&reader, &text);
		TRY(buffer_check(&text));
		TRY(sink.write(sink.context, buffer_bytes(&text)));
	}
}
