#include "unit.h"

#include <stdio.h>
#include <unistd.h>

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

static void assert_next_line(struct kallsyms_reader *reader, u64 address, const char *name,
			     const char *owner)
{
	struct kallsyms_line line;

	assert_ok(kallsyms_reader_next(reader, &line));
	assert_int_equal(line.address, address);
	assert_int_equal(text_length(line.name), strlen(name));
	assert_int_equal(text_length(line.owner), strlen(owner));
	assert_memory_equal(line.name.at, name, strlen(name));
	assert_memory_equal(line.owner.at, owner, strlen(owner));
}

static void lines_of_a_64_bit_kernel(UNUSED void **state)
{
	struct kallsyms_reader reader =
		kallsyms_reader_over(bytes_of("0123456789abcdef T plain\n"
					      "ffffffff81000010 t crlf\r\n"
					      "ffffffffc0000020 t loaded\t[one]\n"
					      "FFFFFFFF8100003A t upper_case\n"
					      "ffffffff8100004g t not_hex\n"
					      "ffffffff81000050 t \n"
					      "ffffffff81000060 t caf\xc3\xa9\n"
					      "ffffffff81000070 t no_final_newline"));

	assert_next_line(&reader, 0x0123456789abcdef, "plain", "");
	assert_next_line(&reader, 0xffffffff81000010, "crlf", "");
	assert_next_line(&reader, 0xffffffffc0000020, "loaded", "one");
	assert_next_line(&reader, 0xffffffff8100003a, "upper_case", "");
	assert_next_line(&reader, 0xffffffff81000060, "caf\xc3\xa9", "");
	assert_next_line(&reader, 0xffffffff81000070, "no_final_newline", "");
	assert_next_line(&reader, 0, "", "");
	assert_int_equal(reader.first_bad_line, 5);
}

/* A pipe gives what it has, so each of these bytes is once the last of a read. */
static void a_read_may_end_anywhere_in_a_line(UNUSED void **state)
{
	static const char text[] = "ffffffff81000000 T first\n"
				   "ffffffff81000010 t a_name_of_several_words\n"
				   "ffffffffc0000020 t loaded\t[one]\n";

	for (size_t cut = strchr(text, '\n') + 1 - text; cut < strlen(text); cut++) {
		CLEANUP(kallsyms_reader_deinit) struct kallsyms_reader reader = {};
		char path[32];
		int ends[2];

		assert_int_equal(pipe(ends), 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
		assert_ok(kallsyms_reader_open(&reader, path, true));
		assert_int_equal(write(ends[1], text, cut), cut);
		assert_next_line(&reader, 0xffffffff81000000, "first", "");
		assert_int_equal(write(ends[1], text + cut, strlen(text + cut)),
				 strlen(text + cut));
		close(ends[0]);
		close(ends[1]);
		assert_next_line(&reader, 0xffffffff81000010, "a_name_of_several_words", "");
		assert_next_line(&reader, 0xffffffffc0000020, "loaded", "one");
		assert_next_line(&reader, 0, "", "");
		assert_int_equal(reader.first_bad_line, 0);
	}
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
		cmocka_unit_test(lines_of_a_64_bit_kernel),
		cmocka_unit_test(a_read_may_end_anywhere_in_a_line),
		cmocka_unit_test(the_list_of_modules_is_by_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
