#include "unit.h"

#include "base/hash.h"
#include "formats/dwarf/range_map.h"
#include "symbols/symbol_table.h"

#define RANDOM_COUNT 300
#define RANDOM_SPAN 5000

static struct symbol function(const char *name, u8 binding)
{
	return (struct symbol){
		.start = 16, .size = 16, .name = name, .type = STT_FUNC, .binding = binding
	};
}

static void assert_choice(struct symbol first, struct symbol second, const char *expected)
{
	CLEANUP(symbol_table_deinit) struct symbol_table table = {};
	struct symbol_match match = {};

	assert_true(symbol_table_add(&table, first) && symbol_table_add(&table, second) &&
		    symbol_table_finish(&table, DEMANGLE_NAMES));
	assert_non_null(symbol_table_match(&table, 20, &match));
	assert_string_equal(match.name, expected);
}

static void aliases_are_chosen_as_in_perf(UNUSED void **state)
{
	struct symbol label = function("label", STB_GLOBAL), other = function("_x", STB_WEAK);

	assert_choice(function("weak_one", STB_WEAK), function("_local", STB_LOCAL), "_local");
	assert_choice(function("local_one", STB_LOCAL), function("_global", STB_GLOBAL), "_global");
	assert_choice(function("__longer", STB_GLOBAL), function("_few", STB_GLOBAL), "_few");
	assert_choice(function("short", STB_GLOBAL), function("longer", STB_GLOBAL), "longer");
	assert_choice(function("abc", STB_GLOBAL), function("_Z4longv", STB_GLOBAL), "long");
	assert_choice(function("one", STB_GLOBAL), function("two", STB_GLOBAL), "one");
	assert_choice(function("SyS_x", STB_GLOBAL), function("sys_x", STB_GLOBAL), "sys_x");
	label.type = STT_NOTYPE;
	assert_choice(label, other, "_x");
	label.type = STT_FUNC;
	label.open_ended = other.open_ended = true;
	assert_choice(label, other, "_x");
}

static u64 next_random(u64 *seed, u64 bound)
{
	return hash_u64(++*seed) % bound;
}

/* By trying them all: the range that starts last, and of those the first. */
static const struct address_range *innermost(const struct address_range *ranges, u64 address)
{
	const struct address_range *best = NULL;

	for (const struct address_range *range = ranges; range < ranges + RANDOM_COUNT; range++) {
		if (range->start <= address && address < range->end &&
		    (!best || range->start > best->start))
			best = range;
	}
	return best;
}

static void overlaps_resolve_as_a_full_search_does(UNUSED void **state)
{
	CLEANUP(symbol_table_deinit) struct symbol_table table = {};
	struct address_range ranges[RANDOM_COUNT];
	AUTO_FREE address_ranges map = {};
	u64 seed = 0;

	for (u32 i = 0; i < RANDOM_COUNT; i++) {
		u64 start = next_random(&seed, RANDOM_SPAN), size = 1 + next_random(&seed, 60);

		ranges[i] = (struct address_range){ start, start + size, i };
		assert_true(vector_push(&map, ranges[i]));
		assert_true(symbol_table_add(
			&table,
			(struct symbol){ .start = start, .size = size, .name = "", .tag = i }));
	}
	assert_true(symbol_table_finish(&table, DEMANGLE_NOTHING) && range_map_finish(&map));
	for (u64 address = 0; address < 2 * RANDOM_SPAN; address++) {
		const struct address_range *expected = innermost(ranges, address);
		const struct address_range *range = range_map_find(&map, address);
		const struct symbol *symbol = symbol_table_find(&table, address);

		assert_int_equal(range ? range->value : UINT64_MAX,
				 expected ? expected->value : UINT64_MAX);
		assert_int_equal(symbol ? symbol->tag : UINT64_MAX,
				 expected ? expected->value : UINT64_MAX);
	}
}

static void assert_readable(const char *name, enum demangling style, const char *expected)
{
	CLEANUP(buffer_deinit) struct buffer readable = {};

	assert_int_equal(demangle(name, style, &readable), *expected != '\0');
	assert_string_equal(buffer_terminate(&readable), expected);
}

static void unusual_names_demangle(UNUSED void **state)
{
	assert_readable("_Z3runi@@LIB_1", DEMANGLE_PARAMETERS, "run(int)@@LIB_1");
	assert_readable("_ZN1a17habcdefghijklmnopEv", DEMANGLE_NAMES, "a::habcdefghijklmnop");
	assert_readable("Ljava/lang/String;of([[BLa/B;J)Z", DEMANGLE_NAMES,
			"java.lang.String.of(byte[][], a.B, long)");
	assert_readable("La;b(Q)V", DEMANGLE_NAMES, "");
}

static void long_names_demangle(UNUSED void **state)
{
	CLEANUP(buffer_deinit) struct buffer name = {}, expected = {};

	buffer_repeat(&expected, 'x', 3000);
	buffer_printf(&name, "_Z3000%sv", buffer_terminate(&expected));
	assert_readable(buffer_terminate(&name), DEMANGLE_NAMES, buffer_terminate(&expected));
}

/* Each parameter holds the one before it twice. */
static void endless_names_stay_mangled(UNUSED void **state)
{
	CLEANUP(buffer_deinit) struct buffer name = {};

	buffer_string(&name, "_Z1f1AIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++) {
		buffer_printf(&name, "S_IS%c_S%c_E", *digit, *digit);
		if (*digit == '0')
			assert_readable(buffer_terminate(&name), DEMANGLE_PARAMETERS,
					"f(A<int, int>, A<A<int, int>, A<int, int> >)");
	}
	assert_readable(buffer_terminate(&name), DEMANGLE_PARAMETERS, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(aliases_are_chosen_as_in_perf),
		cmocka_unit_test(overlaps_resolve_as_a_full_search_does),
		cmocka_unit_test(unusual_names_demangle),
		cmocka_unit_test(long_names_demangle),
		cmocka_unit_test(endless_names_stay_mangled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
