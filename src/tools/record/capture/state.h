/* What the parts of the capture share; see capture.h. */
#pragma once

#include <stdatomic.h>

#include "events/describe/kernel_maps.h"
#include "formats/elf/elf_file.h"
#include "tools/record/capture/capture.h"
#include "tools/record/job_queue.h"

#define VDSO_PATH "[vdso]"
#define HIT_PAGE_SIZE (4 * KIB)
#define RECENT_HITS 1024

enum change_kind {
	CHANGE_MAP,
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_EXIT,
};

struct change {
	enum change_kind kind;
	size_t order; /* of arrival */
	u32 file_number;
	struct record_origin origin;
	enum cpu_mode mode;
	struct mmap_record mapping; /* other kinds have only its pid */
	s32 parent_pid;
	s64 noted; /* when we learned of a mapping, by the wall clock, in nanoseconds */
};

struct page_hit {
	s32 pid;	    /* KERNEL_PID for the kernel outside its own text */
	bool whole_process; /* its stack will be unwound, through whatever it maps */
	u64 page;
};

/* What one pass over the rings brought. */
struct batch {
	u32 file_number;
	VECTOR(struct change) changes;
	VECTOR(struct page_hit) hits;
	struct record_origin first_kernel_hit;
	struct arena arena;
};

/* An executable object. The watcher creates it; the saver has it from its first job on. */
struct captured_file {
	char *path;
	enum cpu_mode mode;
	struct build_id build_id;

	struct {
		size_t users; /* mappings that are being followed */
		u32 number;
		bool opened, hit;
	} watched;

	/* The watcher fills these before any job, and only while `fd` is -1. */
	int fd, root_fd;
	s64 modified;		/* when it was opened */
	struct elf_file *image; /* in place of `fd`, for a vdso */

	struct build_id content_id;
};

/* A perf map or a jitdump: it grows, so it is copied late, and under a label. */
struct jit_file {
	char *path; /* as its process sees it */
	struct build_id label;
	int fd, root_fd;
	u32 owner;
	s64 born; /* by the wall clock, in nanoseconds */
	bool hit;
	bool is_hidden;	   /* its path leads elsewhere for us, so no reader would find it */
	u32 amended_files; /* one more than the number of the last file that got its label */
	u64 next_copy, copied_size;
};

struct capture {
	struct capture_options options;
	struct elf_file *vdso;
	struct mmap_record kernel; /* its length is 0 if it is not recorded */

	/* The main thread's. */
	struct batch *batch;
	u64 recent_hits[RECENT_HITS];
	bool had_work;

	struct watcher *watcher;
	struct job_queue watcher_thread, saver_thread, kallsyms_thread;

	atomic_uint outstanding; /* batches and hashes that may still yield an amendment */
	atomic_bool cache_failed;
	pthread_mutex_t lock;
	struct composer amendments;
	u32 file_number; /* the main thread writes it, under the lock */
};

void batch_destroy(struct batch *batch);

/* Repeats a mapping's record with an ID. Any thread may call. */
void capture_amend(struct capture *capture, const struct change *change, const struct build_id *id);

struct watcher *watcher_create(struct capture *capture);
/* A job_function: the context is the watcher, and the argument a batch, which it keeps. */
void watcher_take_batch(void *context, void *argument);
void watcher_compose_table(const struct watcher *watcher, struct composer *table);
/* Gives the saver its last jobs. */
void watcher_destroy(struct watcher *watcher);
