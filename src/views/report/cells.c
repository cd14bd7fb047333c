#include "views/report/cells.h"

#include "base/columns.h"

static void measure_rows(const struct report *report, struct report_table *table, const rows *level,
			 struct buffer *scratch)
{
	const struct columns *shown = &report->layout->shown;

	vector_for_each(row, level) {
		for (size_t i = 0; i < shown->count; i++) {
			const struct key *key = shown->items[i].key;

			if (!key)
				continue;

			struct occurrence occurrence = key_occurrence(key, (*row)->occurrence);

			scratch->size = 0;
			key->write(&occurrence, report->options, scratch);

			size_t written = cell_columns(scratch, 0);
			size_t width = key->width ?
					       key->width(&occurrence, report->options, written) :
					       written;

			table->widths[i] = MAX(table->widths[i], MAX(width, key->least_width));
		}
		measure_rows(report, table, &(*row)->children, scratch);
	}
}

struct error *measure_columns(const struct report *report, struct report_table *table)
{
	CLEANUP(buffer_deinit) struct buffer scratch = {};

	measure_rows(report, table, &table->rows, &scratch);
	return buffer_check(&scratch);
}

static size_t shown_members(const struct report *report, const struct report_table *table)
{
	size_t count = 0;

	vector_for_each(member, &table->members)
		count += report_shows_member(report, member);
	return count;
}

/* Of one member's figure. */
static size_t figure_width(const struct column *column)
{
	size_t width = column->chosen_width ?: column->figure->width;

	return MAX(width, strlen(column->header));
}

size_t column_width(const struct report *report, const struct report_table *table,
		    const struct column *column)
{
	if (column->key) {
		size_t needed = table->widths[column - report->layout->shown.items];

		return column->chosen_width ?: MAX(needed, strlen(column->header));
	}

	size_t members = shown_members(report, table) * column->figure->width;

	return report->options->group == CHOICE_NO ? figure_width(column) :
						     MAX(figure_width(column), members);
}

void write_heading(const struct report *report, const struct report_table *table,
		   const struct column *column, struct buffer *out)
{
	int width = (int)column_width(report, table, column);

	if (column->key)
		buffer_printf(out, "%-*.*s", width, width, column->header);
	else
		buffer_padded(out, column->header, width);
}

static void write_figures(const struct report *report, const struct report_table *table,
			  const struct column *column, const struct row *row, struct buffer *out)
{
	const struct figure_column *figure = column->figure;
	int width = report->options->separator ? 0 : (int)figure_width(column) - 1;

	if ((figure->figure == FIGURE_CHILDREN || figure->figure == FIGURE_LATENCY_CHILDREN) &&
	    !report->layout->children) {
		buffer_padded(out, "N/A", (int)figure_width(column));
		return;
	}
	vector_for_each(member, &table->members) {
		const u64 *figures = row->figures[member - table->members.items].of;
		u64 value = figures[figure->figure];
		u64 total = figure->detail == DETAIL_PARALLELISM ?
				    report_total_latency(report, member) :
				    report_totals(report, member).period;

		if (!report_shows_member(report, member))
			continue;
		if (figure->form == SHOWN_AS_SHARE)
			buffer_printf(out, " %*.2f%%", MAX(width - 1, 0), percent_of(value, total));
		else if (figure->form == SHOWN_AS_MEAN)
			buffer_printf(out, " %*.1f", width,
				      (double)value / (double)(figures[FIGURE_SAMPLES] ?: 1));
		else
			buffer_printf(out, " %*" PRIu64, width, value);
	}
}

/* Whether a spreadsheet would take a field for a formula, or for the start of a quoted one. */
static bool is_taken_for_formula(struct text field)
{
	u64 number;

	field = text_trim(field);
	if (!text_length(field) || !strchr("=+-@\"", *field.at))
		return false;
	/* -1 is a CPU or a thread that is not known, as in "-1::-1". */
	return *field.at++ != '-' || !text_decimal(&field, &number) ||
	       (text_length(field) && *field.at != ':');
}

void replace_separator(struct buffer *out, size_t start, const char *separator)
{
	size_t size = 1, kept = start;

	while ((separator[size] & 0xc0) == 0x80)
		size++;
	for (size_t i = start; i < out->size; kept++) {
		bool found = size <= out->size - i && memcmp(out->data + i, separator, size) == 0;

		out->data[kept] = (char)(found ? '.' : out->data[i]);
		i += found ? size : 1;
	}
	out->size = kept;
}

static void protect_field(struct buffer *out, size_t start, const char *separator)
{
	size_t size = out->size - start;

	if (size &&
	    is_taken_for_formula((struct text){ out->data + start, out->data + out->size })) {
		buffer_char(out, '\0');
		if (out->failed)
			return;
		memmove(out->data + start + 1, out->data + start, size);
		out->data[start] = '\'';
	}
	replace_separator(out, start, separator);
}

void protect_label(struct buffer *out, size_t start, const char *separator)
{
	if (!separator || start == out->size)
		return;

	const char *end = out->data + out->size;

	for (const char *at = out->data + start; at;) {
		if (is_taken_for_formula((struct text){ at, end })) {
			protect_field(out, start, separator);
			return;
		}
		at = memmem(at, end - at, separator, strlen(separator));
		at = at ? at + strlen(separator) : NULL;
	}
}

static void write_key(const struct report *report, const struct column *column,
		      const struct row *row, size_t width, struct buffer *out)
{
	const struct key *key = column->key;
	const char *separator = report->options->separator;
	struct occurrence occurrence = key_occurrence(key, row->occurrence);
	size_t start = out->size;

	key->write(&occurrence, report->options, out);
	if (column->chosen_width || (key->traits & KEY_IS_PADDED))
		cell_cut(out, start, width);
	if (separator)
		protect_field(out, start, separator);
	if (key->traits & KEY_ALIGNS_RIGHT)
		cell_pad(out, start, (int)width);
}

void write_cell(const struct report *report, const struct report_table *table,
		const struct column *column, const struct row *row, bool last, struct buffer *out)
{
	size_t width = column_width(report, table, column), start = out->size;

	if (column->key)
		write_key(report, column, row, width, out);
	else
		write_figures(report, table, column, row, out);
	if (!last || (column->key && (column->key->traits & KEY_IS_PADDED)))
		cell_pad(out, start, -(int)width);
}

void write_table_name(const struct report *report, const struct report_table *table,
		      struct buffer *out)
{
	const struct profile_event *leader = table->members.items[0].event;
	bool braces = table->members.count > 1 && !table->forced;
	const char *separator = "";

	if (braces)
		buffer_printf(out, "%s { ", event_group_title(leader));
	vector_for_each(member, &table->members) {
		if (table->members.count > 1 && !report_shows_member(report, member))
			continue;
		buffer_string(out, separator);
		buffer_string(out, member->event->name);
		separator = ", ";
	}
	if (braces)
		buffer_string(out, " }");
}

struct totals table_totals(const struct report *report, const struct report_table *table)
{
	struct totals sum = {};

	vector_for_each(member, &table->members) {
		sum.samples += report_totals(report, member).samples;
		sum.period += report_totals(report, member).period;
	}
	return sum;
}
