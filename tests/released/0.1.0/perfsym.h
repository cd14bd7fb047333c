/*
 * libperfsym: the samples of a perf.data with their frames named, and names for single addresses.
 *
 * Errors. A function that can fail returns an error, or NULL on success; free it with
 * perfsym_error_free(). An address without a name is no error: its frame says why. The library
 * never prints, exits, installs signal handlers or reads configuration files.
 *
 * Threads. One thread at a time may use a recording, or a symbolizer and its objects. Different
 * recordings and symbolizers share nothing. The library may start threads of its own, which end
 * when their handle is closed.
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

/* Such as "0.1.0". */
PERFSYM_API const char *perfsym_version(void);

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
};

struct perfsym_sample {
	uint64_t time; /* in nanoseconds; 0 if not recorded */
	uint64_t period;
	const char *event;
	const char *comm;
	const struct perfsym_stack *stack; /* without a call chain, the sampled address alone */
	int32_t pid, tid, cpu;		   /* -1 if not recorded */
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

#ifdef __cplusplus
}
#endif

#endif
