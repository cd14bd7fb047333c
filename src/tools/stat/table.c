#include "tools/stat/table.h"

#include <math.h>

/* Welford's method, which stays exact where the deviations are small. */
void spread_add(struct spread *spread, double value)
{
	double deviation = value - spread->mean;

	spread->mean += deviation / (double)++spread->count;
	spread->squares += deviation * (value - spread->mean);
}

double spread_error(const struct spread *spread)
{
	double count = (double)spread->count;

	return count < 2 ? 0 : sqrt(spread->squares / (count - 1) / count);
}

double spread_percent(const struct spread *spread)
{
	return spread->mean ? 100 * spread_error(spread) / spread->mean : 0;
}

static void add_count(struct stat_count *sum, double value, struct reading gain)
{
	sum->value += value;
	sum->enabled += gain.enabled;
	sum->running += gain.running;
}

void stat_cell_add(struct stat_cell *cell, struct reading gain, bool scales)
{
	double value = scales ? reading_scaled(gain) : (double)gain.value;

	add_count(&cell->shown, value, gain);
	add_count(&cell->run, value, gain);
}

void stat_table_clear(struct stat_table *table)
{
	vector_for_each(series, &table->series) {
		for (size_t place = 0; place < table->places.list.count; place++) {
			struct stat_cell *cell = &(*series)->cells[place];

			*cell = (struct stat_cell){ .counters = cell->counters };
		}
	}
	table->run_times.count = 0;
	table->run_time = (struct spread){};
}

static void end_run(struct stat_cell *cell)
{
	spread_add(&cell->values, cell->run.value);
	spread_add(&cell->enabled, (double)cell->run.enabled);
	spread_add(&cell->running, (double)cell->run.running);
	cell->shown = cell->values.count == 1 ?
			      cell->run :
			      (struct stat_count){ cell->values.mean, (u64)cell->enabled.mean,
						   (u64)cell->running.mean };
	cell->run = (struct stat_count){};
}

struct error *stat_table_end_run(struct stat_table *table, u64 elapsed)
{
	TRY_ALLOC(vector_push(&table->run_times, elapsed));
	spread_add(&table->run_time, (double)elapsed);
	table->elapsed = table->run_time.mean;
	table->is_interval = false;
	vector_for_each(series, &table->series) {
		for (size_t place = 0; place < table->places.list.count; place++)
			end_run(&(*series)->cells[place]);
	}
	return NULL;
}

void stat_table_deinit(struct stat_table *table)
{
	places_deinit(&table->places);
	vector_deinit(&table->series);
	vector_deinit(&table->rows);
	vector_deinit(&table->run_times);
	table_deinit(&table->by_event);
}

static double count_in(const struct stat_series *series, size_t place)
{
	return series && stat_cell_was_counted(&series->cells[place]) ?
		       series->cells[place].shown.value :
		       NAN;
}

double stat_row_metric(const struct stat_table *table, const struct stat_row *row, size_t place)
{
	/* Of a number and NAN, fmax() gives the number. */
	double numerator =
		fmax(count_in(row->numerators[0], place), count_in(row->numerators[1], place));
	double denominator =
		row->metric->denominator ? count_in(row->denominator, place) : table->elapsed;

	return denominator ? numerator * row->metric->factor / denominator : NAN;
}
