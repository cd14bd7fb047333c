#include "pipeline/time_spans.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "formats/perfdata/reader.h"

#define PERCENT 100.0

static struct error *invalid(const char *argument)
{
	return error_create(ERROR_USAGE, "Invalid time string: '%s'", argument);
}

static struct error *survey_extent(struct recording *recording, struct span *extent)
{
	CLEANUP(record_source_close) struct record_source *source = NULL;
	struct read_options options = { .order = READ_AS_STORED, .quiet = true };
	struct record record;

	TRY(recording_make_seekable(recording));
	TRY(reader_open(recording, options, &source));
	for (;;) {
		struct error *error = source->next(source, &record);

		/* The pass that counts will report the damage. */
		if (error && error->code == ERROR_CORRUPT) {
			error_destroy(error);
			return NULL;
		}
		if (error || !record.data)
			return error;
		if (record.type == RECORD_SAMPLE && record.time) {
			extent->first =
				extent->first ? MIN(extent->first, record.time) : record.time;
			extent->last = MAX(extent->last, record.time);
		}
	}
}

struct error *time_spans_find_extent(struct recording *recording, struct span *extent)
{
	*extent = (struct span){ recording->environment.first_sample_time,
				 recording->environment.last_sample_time };
	if (extent->first && extent->first <= extent->last)
		return NULL;
	*extent = (struct span){};
	return survey_extent(recording, extent);
}

static bool skip(struct text *text, char character)
{
	if (text->at == text->end || *text->at != character)
		return false;
	text->at++;
	return true;
}

/* A number with up to nine decimals, in billionths. Leaves *value alone if there is none. */
static bool parse_decimals(struct text *text, u64 *value)
{
	const char *start = text->at;
	u64 whole = 0, fraction = 0, scale = NSEC_PER_SEC;

	if (text->at < text->end && isdigit((u8)*text->at) && !text_decimal(text, &whole))
		return false;
	if (skip(text, '.')) {
		for (; scale > 1 && text->at < text->end && isdigit((u8)*text->at); text->at++) {
			scale /= 10;
			fraction += (*text->at - '0') * scale;
		}
	}
	if (whole >= UINT64_MAX / NSEC_PER_SEC)
		return false;
	if (text->at > start)
		*value = whole * NSEC_PER_SEC + fraction;
	return true;
}

static bool parse_seconds(struct text pair, u64 base, struct span *span)
{
	*span = (struct span){};
	if (!parse_decimals(&pair, &span->first) || !skip(&pair, ',') ||
	    !parse_decimals(&pair, &span->last) || text_length(pair))
		return false;
	span->first = add_saturating(span->first, base);
	span->last = span->last ? add_saturating(span->last, base) : UINT64_MAX;
	return span->first <= span->last;
}

static bool parse_percent(struct text *text, double *share)
{
	u64 billionths = UINT64_MAX;

	if (!parse_decimals(text, &billionths) || billionths == UINT64_MAX || !skip(text, '%'))
		return false;
	*share = (double)billionths / NSEC_PER_SEC / PERCENT;
	return true;
}

static u64 time_at(struct span extent, double share)
{
	double passed = round(share * (double)(extent.last - extent.first));

	return passed < (double)(extent.last - extent.first) ? extent.first + (u64)passed :
							       extent.last;
}

static bool parse_share(struct text text, struct span extent, struct span *span)
{
	double from, to;
	u64 slice = 1;

	if (!parse_percent(&text, &from))
		return false;
	if (skip(&text, '-')) {
		if (!parse_percent(&text, &to))
			return false;
	} else {
		if (skip(&text, '/') && (!text_decimal(&text, &slice) || !slice))
			return false;
		to = from * (double)slice;
		from *= (double)(slice - 1);
	}
	if (text_length(text) || from > to || to > 1)
		return false;
	*span = (struct span){ time_at(extent, from), time_at(extent, to) };
	/* Neighbouring slices share no sample. */
	if (span->last > span->first && span->last != extent.last)
		span->last--;
	return true;
}

struct error *time_spans_parse(const char *argument, bool relative, struct recording *recording,
			       spans *times)
{
	struct text rest = text_from_string(argument), part;
	bool in_percent = strchr(argument, '%');
	struct span extent = {}, span;

	if (in_percent || relative)
		TRY(time_spans_find_extent(recording, &extent));
	while (text_next_field(&rest, in_percent ? ',' : ' ', &part)) {
		if (!text_length(part))
			continue;
		if (in_percent ? !parse_share(part, extent, &span) :
				 !parse_seconds(part, extent.first, &span))
			return invalid(argument);
		TRY_ALLOC(vector_push(times, span));
	}
	return times->count ? NULL : invalid(argument);
}
