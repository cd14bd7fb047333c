#include "tools/runtimes/frames.h"

#include "tools/runtimes/runtimes.h"

bool runtime_frame_is_interpreter(const char *path, const char *name)
{
	static const char *const v8_interpreter[] = {
		"Builtins_Interpreter", "Builtin:Interpreter", "BytecodeHandler:",
		"Builtins_JSEntry",	"Builtin:JSEntry",
	};
	enum runtime_id id = runtime_of_file(path);

	if (id != RUNTIME_COUNT && runtimes[id].interpreter)
		return true;
	for (size_t i = 0; name && i < ARRAY_SIZE(v8_interpreter); i++) {
		if (starts_with(name, v8_interpreter[i]))
			return true;
	}
	return name && starts_with(name, "Builtins_") && ends_with(name, "Handler");
}

/* V8 puts the kind of code first, and then a mark for the tier. NULL for any other name. */
static const char *v8_function(const char *name)
{
	static const char *const kinds[] = {
		"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const char *rest = starts_with(name, kinds[i]) ? name + strlen(kinds[i]) : ":";

		if (*rest != ':')
			return rest + strspn(rest, "~^+*'");
	}
	return NULL;
}

/* .NET ends a name with its tier, such as "...::Main()[OptimizedTier1]". */
static size_t length_before_tier(const char *name)
{
	const char *tier = strrchr(name, '[');
	bool has_tier = tier && tier > name && tier[-1] == ')' && ends_with(tier, "]");

	return has_tier ? (size_t)(tier - name) : strlen(name);
}

void runtime_name_without_tier(const char *name, struct buffer *out)
{
	const char *function = v8_function(name);

	if (function)
		buffer_printf(out, "JS:%s", function);
	else
		buffer_append(out, name, length_before_tier(name));
}
