#include "unit.h"

#include "formats/kernel/kallsyms.h"
#include "formats/kernel/module_list.h"

static struct bytes bytes_of(const char *text)
{
	return (struct bytes){ (const u8 *)text, strlen(text) };
}

static const char *core_name(const struct kallsyms *table, u64 address)
{
	struct kallsyms_match match;

	return kallsyms_find_core(table, address, &match) ? match.name : "";
}

static void a_symbol_ends_at_the_next(UNUSED void **state)
{
	CLEANUP(kallsyms_deinit) struct kallsyms table = {};
	struct kallsyms_match match;

	assert_ok(kallsyms_parse(&table, bytes_of("\xef\xbb\xbf"
						  "1100 t second\r\n"
						  "0x1000 T _text\n"
						  "1000 T first\n\n"
						  "1110 t .Llabel\n"
						  "1120 A absolute\n"
						  "1200 T _etext\n"
						  "2000 D variable\n"
						  "2010 B _end\n")));
	assert_string_equal(core_name(&table, 0xfff), "");
	assert_string_equal(core_name(&table, 0x10ff), "first");
	assert_string_equal(core_name(&table, 0x1130), "second");
	assert_string_equal(core_name(&table, 0x1200), "");
	assert_int_equal(kallsyms_address_of(&table, "_text"), 0x1000);
	assert_true(kallsyms_find_core(&table, 0x1100, &match) && match.size == 0x100 &&
		    !match.is_data);
	assert_true(kallsyms_find_core(&table, 0x2008, &match) && match.is_data);
}

static void modules_are_kept_apart(UNUSED void **state)
{
	CLEANUP(kallsyms_deinit) struct kallsyms table = {};
	struct kallsyms_match match;

	assert_ok(kallsyms_parse(&table, bytes_of("5000 t start\t[one]\n"
						  "5100 t finish\t[one]\n"
						  "9000 d table\t[two]\n")));
	assert_string_equal(core_name(&table, 0x5000), "");
	assert_true(kallsyms_find_loaded(&table, 0x51ff, 0x5200, &match));
	assert_string_equal(match.name, "finish");
	assert_string_equal(match.owner, "one");
	assert_false(kallsyms_find_loaded(&table, 0x5200, 0x5200, &match));
	/* Without a limit, the last symbol ends with the page after its own. */
	assert_true(kallsyms_find_loaded(&table, 0x6fff, 0, &match));
	assert_false(kallsyms_find_loaded(&table, 0x7000, 0, &match));
	assert_int_equal(kallsyms_module(&table, "one")->last_code, 0x5100);
	assert_null(kallsyms_module(&table, "two"));
}

static void hidden_addresses_name_nothing(UNUSED void **state)
{
	CLEANUP(kallsyms_deinit) struct kallsyms table = {};

	assert_ok(kallsyms_parse(&table, bytes_of("0000 T _text\n0000 t start\t[one]\n")));
	assert_true(kallsyms_is_restricted(&table));
	assert_string_equal(core_name(&table, 0), "");
}

static void the_list_of_modules_is_by_address(UNUSED void **state)
{
	CLEANUP(module_list_deinit) struct module_list list = {};

	assert_ok(module_list_parse(&list,
				    bytes_of("high 4096 0 - Live 0x9000 (OE)\n"
					     "low 8192 1 high, Live 0x5000\n"),
				    "modules"));
	assert_int_equal(list.modules.count, 2);
	assert_string_equal(list.modules.items[0].name, "low");
	assert_true(list.modules.items[0].address == 0x5000 && list.modules.items[0].size == 8192);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_symbol_ends_at_the_next),
		cmocka_unit_test(modules_are_kept_apart),
		cmocka_unit_test(hidden_addresses_name_nothing),
		cmocka_unit_test(the_list_of_modules_is_by_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
