#include "tools/runtimes/runtimes.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/text.h"

#define MINOR_VERSIONS 100

const struct runtime runtimes[RUNTIME_COUNT] = {
	[RUNTIME_JAVA] = {
		.key = "java",
		.name = "Java",
		.files = { "libjvm.so" },
		/* The first flag lets a JVM before 17 start, which lacks the third. */
		.settings = { { "JAVA_TOOL_OPTIONS",
				"-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions "
				"-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer", true } },
		.attach = { "jcmd PID Compiler.perfmap", .names_the_past = true },
	},
	[RUNTIME_NODE] = {
		.key = "node",
		.name = "Node",
		.files = { "node", "nodejs", "libnode.so*" },
		.functions = { "node::SpinEventLoop", "node::Start" },
		.settings = { { "NODE_OPTIONS",
				"--perf-basic-prof --interpreted-frames-native-stack", true } },
		.litter = "isolate-*-v8.log",
	},
	[RUNTIME_DOTNET] = {
		.key = "dotnet",
		.name = ".NET",
		.files = { "libcoreclr.so", "libclrjit.so" },
		/* 3 is a map without a jitdump. Precompiled code would stay out of it. */
		.settings = { { "DOTNET_PerfMapEnabled", "3" }, { "DOTNET_ReadyToRun", "0" } },
	},
	[RUNTIME_ERLANG] = {
		.key = "erlang",
		.name = "Erlang",
		.files = { "beam.smp", "beam.*.smp" },
		.code_path = "/memfd:vmem",
		.settings = { { "ERL_FLAGS", "+JPperf true", true } },
		.has_launcher = true,
	},
	[RUNTIME_PYTHON] = {
		.key = "python",
		.name = "Python",
		.files = { "python[23]*", "libpython[23]*" },
		.functions = { "_PyEval_EvalFrame" },
		.interpreter = "_PyEval_EvalFrameDefault",
		.settings = { { "PYTHONPERFSUPPORT", "1" } },
		/* From 3.13 on, this gives a jitdump with unwind tables in place of the map. */
		.unwinding_settings = { { "PYTHON_PERF_JIT_SUPPORT", "1" } },
		.first_version = 312,
		.attach = { "/proc/PID/exe -c 'import os, sys, tempfile; fd, path = tempfile.mkstemp(); "
			    "os.write(fd, b\"import os, sys; os.remove(%a); "
			    "sys.activate_stack_trampoline(%a)\" % (path, \"perf\")); "
			    "sys.remote_exec(PID, path)'",
			    .first_version = 314 },
	},
	/* Its programs have frame pointers, and a table of names even when they are stripped. */
	[RUNTIME_GO] = {
		.key = "go",
		.name = "Go",
		.functions = { "runtime." },
		.section = ".go.buildinfo",
	},
};

enum runtime_id runtime_of_file(const char *path)
{
	char name[NAME_MAX + 1] = "";
	const char *base = base_name(path);

	/* The kernel adds " (deleted)" once an upgrade has replaced the file. */
	memcpy(name, base, MIN(strcspn(base, " "), NAME_MAX));
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		for (const char *const *pattern = runtimes[id].files; *pattern; pattern++) {
			if (fnmatch(*pattern, name, 0) == 0)
				return id;
		}
	}
	return RUNTIME_COUNT;
}

enum runtime_id runtime_of_function(const char *name)
{
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		for (const char *const *prefix = runtimes[id].functions; *prefix; prefix++) {
			if (starts_with(name, *prefix))
				return id;
		}
	}
	return RUNTIME_COUNT;
}

bool runtime_is_code_path(const char *path)
{
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		if (runtimes[id].code_path && starts_with(path, runtimes[id].code_path))
			return true;
	}
	return false;
}

unsigned int runtime_version(const char *path)
{
	const char *name = base_name(path);
	struct text rest = text_from_string(name + strcspn(name, "0123456789"));
	u64 major, minor;

	if (!text_decimal(&rest, &major) || *rest.at++ != '.' || !text_decimal(&rest, &minor) ||
	    major >= MINOR_VERSIONS || minor >= MINOR_VERSIONS)
		return 0;
	return major * MINOR_VERSIONS + minor;
}
