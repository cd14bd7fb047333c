#include "pipeline/calls.h"

#include "pipeline/unwinding/binaries.h"

#define X86_CALL 0xe8
#define X86_CALL_SIZE 5
#define ARM64_CALL 0x25 /* the top six bits of BL */

static bool is_in_kernel(const struct object *object)
{
	return object->identity.kind == OBJECT_KERNEL || object->identity.kind == OBJECT_MODULE;
}

/* Where a direct call that returns to `offset` leads, relative to that. Zero if there is none. */
static s64 kernel_call_distance(struct object *object, u64 offset)
{
	enum arch arch = object->catalog->recording->environment.arch;
	u8 code[X86_CALL_SIZE];

	if (object_read_code(object, offset - sizeof(code), code, sizeof(code)) != sizeof(code))
		return 0;

	u32 last_word = load_u32(code + 1, HOST_BIG_ENDIAN);

	if ((arch == ARCH_X86_64 || arch == ARCH_I386) && code[0] == X86_CALL)
		return (s32)last_word;
	if (arch == ARCH_ARM64 && last_word >> 26 == ARM64_CALL)
		return ((s32)(last_word << 6) >> 4) - (s64)sizeof(last_word);
	return 0;
}

/* The function whose last byte comes right before `offset`, with the offset of its end. */
static bool match_function_before(struct object *object, u64 offset, struct symbol_match *match)
{
	struct symbol_match before;

	object_find_symbol(object, offset - 1, &before);
	if (!before.name || before.is_data || before.owner)
		return false;
	before.offset++;
	*match = before;
	return true;
}

static bool starts_or_lacks_a_symbol(const struct symbol_match *match)
{
	return match->name ?
		       !match->offset :
		       match->reason == UNKNOWN_NO_SYMBOL || match->reason == UNKNOWN_STRIPPED;
}

/* Only a file that already gives the names is asked for code: no vmlinux is fetched for this. */
static bool match_kernel_return(struct object *object, u64 offset, struct symbol_match *match)
{
	u64 place = offset;

	if (match->is_data) {
		*match = (struct symbol_match){ .reason = UNKNOWN_NOT_CODE, .owner = match->owner };
		return false;
	}
	return starts_or_lacks_a_symbol(match) && !match->owner &&
	       object_file_position(object, &place) && kernel_call_distance(object, offset);
}

bool calls_match_return(struct object *object, u64 offset, struct symbol_match *match)
{
	struct symbol_match before;

	if (is_in_kernel(object))
		return match_kernel_return(object, offset, match);
	/* A signal handler returns to the start of a trampoline, which follows no call. */
	if (starts_or_lacks_a_symbol(match) && match_function_before(object, offset, &before) &&
	    object_follows_call(object, offset))
		*match = before;
	return false;
}

bool calls_return_past_the_end(const struct frame *frame, const struct frame *callee,
			       struct symbol_match *match)
{
	const struct location *location = frame->location;
	const struct symbol_match *called = &callee->location->symbol;

	return called->name &&
	       frame->address + kernel_call_distance(location->object, location->offset) ==
		       callee->address - called->offset &&
	       match_function_before(location->object, location->offset, match);
}

bool calls_name_callee(const struct location *location, const struct location *caller,
		       struct symbol_match *match)
{
	/* The call sites that the DWARF has there may be another folded function's. */
	if (!caller->object || caller->symbol.is_ambiguous || caller->is_renamed)
		return false;

	/* The frames that we unwind stand one byte before their return addresses. */
	const char *callee = object_find_callee(caller->object, caller->offset) ?:
				     object_find_callee(caller->object, caller->offset + 1);

	*match = location->symbol;
	/* From the start of the symbol, since a return address can lie past its end. */
	return callee && object_match_callee(location->object, location->offset - match->offset,
					     callee, match);
}
