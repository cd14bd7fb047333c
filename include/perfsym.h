/*
 * libperfsym: the samples of a perf.data with their frames named, its profile as Arrow tables, and
 * names for single addresses in files, running processes and the kernel.
 *
 * Errors. A function that can fail returns an error, or NULL on success; free it with
 * perfsym_error_free(). An address without a name is no error: its frame says why. The library
 * never prints, exits or reads configuration files, and installs no signal handler unless you call
 * perfsym_map_files().
 *
 * Threads. One thread at a time may use a recording, a process, or a symbolizer and its objects.
 * Any number may use a profile. The library may start threads of its own, which end when their
 * handle is closed. Demangling runs on the caller's thread too, and takes up to 2 MiB of its stack
 * for the longest C++ names.
 *
 * Files that shrink. If one is truncated while it is in use, the work goes on. Each handle that is
 * open when this is found gives PERFSYM_ERROR_CORRUPT once, with the file's name.
 *
 * Growth. Later versions add fields at the end of structs and values to enums, and nothing else
 * changes. So set perfsym_options.size, and never allocate or copy the other structs as arrays.
 */
#ifndef PERFSYM_H
#define PERFSYM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERFSYM_API __attribute__((visibility("default")))
#define PERFSYM_FALLIBLE PERFSYM_API __attribute__((warn_unused_result))

/* Such as "0.2.0". */
PERFSYM_API const char *perfsym_version(void);

/*
 * From now on, large files are mapped and not copied, which saves time and memory. A mapped file
 * that shrinks raises SIGBUS, so this installs a handler, for good. It passes all that is not about
 * the library's mappings to the handler that it replaced. One that you install later must do the
 * same, and threads that call the library must not block the signal. Since 0.2.
 */
PERFSYM_API void perfsym_map_files(void);

struct perfsym_error;

enum perfsym_error_code {
	PERFSYM_ERROR_NO_MEMORY = 1,
	PERFSYM_ERROR_OS = 2, /* see perfsym_error_errno() */
	PERFSYM_ERROR_CORRUPT = 3,
	PERFSYM_ERROR_UNSUPPORTED = 4,
	PERFSYM_ERROR_LIMIT = 5,
	PERFSYM_ERROR_INVALID_ARGUMENT = 6,
	PERFSYM_ERROR_NOT_FOUND = 7,
};

PERFSYM_API enum perfsym_error_code perfsym_error_code(const struct perfsym_error *error);
PERFSYM_API int perfsym_error_errno(const struct perfsym_error *error);
/* Names the file and the cause. Valid until the error is freed. */
PERFSYM_API const char *perfsym_error_message(const struct perfsym_error *error);
/* Like every function here that frees or closes, it accepts NULL. */
PERFSYM_API void perfsym_error_free(struct perfsym_error *error);

enum perfsym_flag {
	PERFSYM_INLINE_FRAMES = 1 << 0,
	PERFSYM_SOURCE_LINES = 1 << 1,
	PERFSYM_NO_DEMANGLE = 1 << 2,
	PERFSYM_PARAMETER_LISTS = 1 << 3,
	/* Use the files at the recorded paths unless their build IDs differ. */
	PERFSYM_TRUST_PATHS = 1 << 4,
	/* Open a recording that belongs to neither the caller nor root. */
	PERFSYM_ANY_OWNER = 1 << 5,
	/* Give each sample its branch stack. */
	PERFSYM_BRANCHES = 1 << 6,
	/* Fill a profile's table "samples", which grows with the length of the recording. */
	PERFSYM_TIME_INDEX = 1 << 7,
};

/* All but `size` may be zero, and a NULL pointer to it means that they are. Strings are copied. */
struct perfsym_options {
	size_t size;			/* sizeof(struct perfsym_options) */
	const char *build_id_directory; /* perf's cache, usually $HOME/.debug */
	const char *symfs;
	const char *kallsyms;
	const char *vmlinux;
	const char *debuginfod_urls; /* without these, nothing is downloaded */
	const char *itrace; /* what to make of a hardware trace, in the letters of --itrace */
	/* May be called from any thread, until the handle is closed. */
	void (*warn)(void *context, const char *message);
	void *warn_context;
	uint64_t flags; /* enum perfsym_flag */

	/* Since 0.2: which samples to keep, written as for `perfsym report --pid` and so on. */
	const char *pids, *tids, *comms, *dsos, *symbols, *cpus, *time;
	/*
	 * How many threads name the samples; no result depends on it. With 0, a profile has one for
	 * each CPU, and a recording uses the caller's alone. So does a recording from a pipe.
	 */
	size_t jobs;
};

enum perfsym_mode {
	PERFSYM_MODE_UNKNOWN = 0,
	PERFSYM_MODE_KERNEL = 1,
	PERFSYM_MODE_USER = 2,
	PERFSYM_MODE_HYPERVISOR = 3,
	PERFSYM_MODE_GUEST_KERNEL = 4,
	PERFSYM_MODE_GUEST_USER = 5,
};

/* Strings are as the files hold them, and need not be printable. What is not known is NULL or 0. */
struct perfsym_frame {
	uint64_t address;	  /* in the process, or as it was asked for */
	uint64_t object_offset;	  /* for a file, the position in it */
	uint64_t function_offset; /* from the start of the physical function */
	const char *function;
	/* Exactly when `function` is NULL: a stable word such as "stripped", and a phrase. */
	const char *reason, *reason_text;
	const char *object;   /* a path, or a name such as "[kernel.kallsyms]" */
	const char *build_id; /* in lower-case hex */
	const char *file;
	uint32_t line;
	uint32_t mode;	  /* enum perfsym_mode */
	uint32_t inlined; /* not 0 if it was inlined into the next frame */
};

struct perfsym_stack {
	const struct perfsym_frame *const *frames; /* leaf first, and at least one */
	size_t count;
	/* Why unwinding ended, such as "complete" or "copy-exhausted"; else "not-unwound". */
	const char *end;
	uint32_t joined; /* not 0 if the recorder put it together from two readings */
};

enum perfsym_field_type {
	PERFSYM_FIELD_UNSIGNED = 0,
	PERFSYM_FIELD_SIGNED = 1, /* convert `number` to int64_t */
	PERFSYM_FIELD_STRING = 2, /* `size` bytes at `data`, which no NUL need follow */
	PERFSYM_FIELD_BYTES = 3,  /* any other array, in the byte order of the recorded machine */
};

/* A part of a tracepoint's payload. */
struct perfsym_field {
	const char *name;
	uint64_t number;
	const void *data;
	size_t size;
	uint32_t type; /* enum perfsym_field_type */
};

enum perfsym_branch_flag {
	PERFSYM_BRANCH_PREDICTED = 1 << 0,
	PERFSYM_BRANCH_MISPREDICTED = 1 << 1,
	PERFSYM_BRANCH_IN_TRANSACTION = 1 << 2,
	PERFSYM_BRANCH_ABORTED = 1 << 3,
	PERFSYM_BRANCH_NOT_TAKEN = 1 << 4,
};

struct perfsym_branch {
	const struct perfsym_frame *from, *to; /* of the physical functions */
	uint32_t cycles;		       /* since the branch before it; 0 if not known */
	uint32_t flags;			       /* enum perfsym_branch_flag */
};

struct perfsym_sample {
	uint64_t time; /* in nanoseconds; 0 if not recorded */
	uint64_t period;
	const char *event;
	const char *comm;
	const struct perfsym_stack *stack; /* without a call chain, the sampled address alone */
	int32_t pid, tid, cpu;		   /* -1 if not recorded */

	/* Since 0.2. What was not recorded is 0 or empty. */
	uint64_t data_address, physical_address;
	uint64_t data_source;		   /* the kernel's union perf_mem_data_src */
	uint64_t weight, weight2, weight3; /* the parts of its union perf_sample_weight */
	/* In the order of the tracepoint's format, without the common ones. */
	const struct perfsym_field *const *fields;
	size_t field_count;
	const struct perfsym_branch *const *branches; /* latest first; see PERFSYM_BRANCHES */
	size_t branch_count;
};

struct perfsym_recording;

/* `path` is a file, a directory, a FIFO, or "-" for standard input. */
PERFSYM_FALLIBLE struct perfsym_error *perfsym_recording_open(const char *path,
							      const struct perfsym_options *options,
							      struct perfsym_recording **recording);

/*
 * Gives the next sample in time order, or NULL at the end. It and all that it points to are valid
 * until the next call. PERFSYM_ERROR_CORRUPT comes last, after every intact sample. After any
 * error, the recording is at its end.
 */
PERFSYM_FALLIBLE struct perfsym_error *perfsym_recording_next(struct perfsym_recording *recording,
							      const struct perfsym_sample **sample);

PERFSYM_API void perfsym_recording_close(struct perfsym_recording *recording);

/* The distinct stacks of one or more recordings, added up. It never changes. Since 0.2. */
struct perfsym_profile;

/* With PERFSYM_ERROR_CORRUPT there may still be a profile, which holds every intact sample. */
PERFSYM_FALLIBLE struct perfsym_error *perfsym_profile_read(const char *path,
							    const struct perfsym_options *options,
							    struct perfsym_profile **profile);

/*
 * Makes a new profile of them all. A location becomes one row wherever its file was loaded, and
 * stacks stay apart by their recordings.
 */
PERFSYM_FALLIBLE struct perfsym_error *perfsym_profile_merge(struct perfsym_profile *const *parts,
							     size_t count,
							     struct perfsym_profile **profile);

/* Of the Arrow C stream interface; the Arrow library that you use defines it. */
struct ArrowArrayStream;

/*
 * Exports the table "stacks", "labels", "locations", "frames" or "samples"; docs/library.md lists
 * their columns. The caller releases the stream and its arrays, before or after it closes the
 * profile.
 */
PERFSYM_FALLIBLE struct perfsym_error *perfsym_profile_table(struct perfsym_profile *profile,
							     const char *name,
							     struct ArrowArrayStream *stream);

PERFSYM_API void perfsym_profile_close(struct perfsym_profile *profile);

struct perfsym_symbolizer;
struct perfsym_object;

PERFSYM_FALLIBLE struct perfsym_error *
perfsym_symbolizer_open(const struct perfsym_options *options,
			struct perfsym_symbolizer **symbolizer);
PERFSYM_API void perfsym_symbolizer_close(struct perfsym_symbolizer *symbolizer);

/*
 * An ELF executable or library, by its path, its build ID in hex, or both; the other is NULL. With
 * an ID, only files that have it are used. Files are sought and read on the first look-up, so a
 * missing one shows as that frame's reason. The object lives as long as the symbolizer.
 */
PERFSYM_FALLIBLE struct perfsym_error *
perfsym_symbolizer_object(struct perfsym_symbolizer *symbolizer, const char *path,
			  const char *build_id, struct perfsym_object **object);

enum perfsym_address_kind {
	PERFSYM_ELF_ADDRESS = 0, /* as nm and addr2line have it */
	PERFSYM_FILE_OFFSET = 1, /* a run-time address, less its mapping's start, plus its offset */
};

/*
 * The frames at an address; for a return address, subtract one first. The stack is valid until the
 * symbolizer's next look-up.
 */
PERFSYM_FALLIBLE struct perfsym_error *perfsym_symbolize(struct perfsym_symbolizer *symbolizer,
							 struct perfsym_object *object,
							 enum perfsym_address_kind kind,
							 uint64_t address,
							 const struct perfsym_stack **stack);

/* The run-time addresses of a running process and of the kernel. Since 0.2. */
struct perfsym_process;

/*
 * Notes what the process has mapped now, and the kernel's modules; open it anew to see later ones.
 * A `pid` of 0 stands for the kernel alone. With the option `kallsyms`, kernel addresses are those
 * of that file, and the running kernel plays no part.
 */
PERFSYM_FALLIBLE struct perfsym_error *perfsym_process_open(int32_t pid,
							    const struct perfsym_options *options,
							    struct perfsym_process **process);

/* As perfsym_symbolize(). The stack is valid until the process's next look-up. */
PERFSYM_FALLIBLE struct perfsym_error *
perfsym_process_symbolize(struct perfsym_process *process, uint64_t address,
			  const struct perfsym_stack **stack);

PERFSYM_API void perfsym_process_close(struct perfsym_process *process);

#ifdef __cplusplus
}
#endif

#endif
