#include "tools/symbolize/symbolize.h"

#include <errno.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/sort.h"

#define READ_SIZE MIB
#define LONGEST_LINE MIB
#define LARGEST_BATCH (64 * KIB)
/* With shorter stretches of addresses, threads wait for each other to decode the same unit. */
#define STRETCHES_PER_THREAD 32
/* A thread prints a slice of a batch at a time. */
#define SLICE_SIZE 64
/* The texts of so many slices wait in memory to be written. */
#define SLICES_PER_WRITE 32
/* Of C++ with its parameters. */
#define USUAL_NAME_SIZE 384

/* An answer's place in the order of addresses. */
struct answer_place {
	u64 address;
	size_t index;
};

struct service {
	const struct symbolize_options *options;
	struct modules modules;
	struct module *only_module;
	size_t request_count;

	VECTOR(struct answer) batch;
	VECTOR(struct answer_place) order;
	VECTOR(struct answerer) answerers; /* by thread */
	size_t first_unwritten;		   /* slice */
	struct buffer texts[SLICES_PER_WRITE];
};

static size_t slices_in_batch(const struct service *service)
{
	return slice_count(service->batch.count, SLICE_SIZE);
}

static size_t slice_end(const struct service *service, size_t slice)
{
	return MIN((slice + 1) * SLICE_SIZE, service->batch.count);
}

static struct error *find_stretch(void *context, struct slice stretch)
{
	struct service *service = context;

	for (size_t i = stretch.first; i < stretch.end; i++) {
		struct answer *answers = service->batch.items;

		if (i + 1 < stretch.end)
			prefetch_bytes(&answers[service->order.items[i + 1].index],
				       sizeof(*answers));
		TRY(answer_find(&service->answerers.items[stretch.thread],
				&answers[service->order.items[i].index],
				&service->options->answers));
	}
	return NULL;
}

/* In the order of their addresses, neighbours find most of what they need in the CPU's cache. */
static struct error *find_answers(struct service *service)
{
	size_t threads = service->answerers.count;
	size_t length = MAX(service->batch.count / (threads * STRETCHES_PER_THREAD), SLICE_SIZE);

	service->order.count = 0;
	for (size_t i = 0; i < service->batch.count; i++)
		TRY_ALLOC(vector_push(
			&service->order,
			(struct answer_place){ service->batch.items[i].request.value, i }));
	TRY_ALLOC(vector_sort_by_key(&service->order));
	return parallel_slices(service->batch.count, length, threads, find_stretch, service);
}

/* The frames and names of neighbouring answers lie all over memory. */
static void prefetch_frames(const struct answer *answer)
{
	prefetch_bytes(answer->frames.items, answer->frames.count * sizeof(*answer->frames.items));
}

static void prefetch_names(const struct answer *answer)
{
	vector_for_each(frame, &answer->frames) {
		prefetch_bytes(frame->function, USUAL_NAME_SIZE);
		prefetch_line(frame->file);
	}
}

static struct error *print_slice(void *context, size_t index, UNUSED size_t thread)
{
	struct service *service = context;
	size_t slice = service->first_unwritten + index;
	/* Its neighbours in the array are other threads'. */
	struct buffer text = service->texts[index];

	for (size_t i = slice * SLICE_SIZE; i < slice_end(service, slice); i++) {
		if (i + 2 < service->batch.count)
			prefetch_frames(&service->batch.items[i + 2]);
		if (i + 1 < service->batch.count)
			prefetch_names(&service->batch.items[i + 1]);
		service->options->print(service->options->context, &service->batch.items[i], &text);
	}
	service->texts[index] = text;
	return NULL;
}

static struct error *finish_batch(struct service *service)
{
	const struct symbolize_options *options = service->options;

	TRY(find_answers(service));
	for (service->first_unwritten = 0; service->first_unwritten < slices_in_batch(service);
	     service->first_unwritten += SLICES_PER_WRITE) {
		size_t count =
			MIN(slices_in_batch(service) - service->first_unwritten, SLICES_PER_WRITE);

		TRY(parallel_for(count, options->jobs, print_slice, service));
		for (size_t i = 0; i < count; i++)
			TRY(options->write(options->context, &service->texts[i]));
	}
	service->batch.count = 0;
	vector_for_each(answerer, &service->answerers)
		answerer_deinit(answerer);
	return NULL;
}

static struct error *find_module(struct service *service, struct text name, bool is_build_id,
				 struct module **module)
{
	bool is_new;

	TRY(modules_get(&service->modules, name, is_build_id, module, &is_new));
	if (is_new && (*module)->fault && service->options->logs_faults && !service->options->path)
		log_loss(service->options->symbols.log, "%s", (*module)->fault->message);
	return NULL;
}

static struct error *add_line(struct service *service, struct text line)
{
	const struct symbolize_options *options = service->options;
	struct answer answer = {
		.number = service->request_count++,
		.request = request_from_line(line, options->answers.dialect, !service->only_module),
		.module = service->only_module,
	};
	const struct request *request = &answer.request;

	if (request->fault && options->logs_faults)
		log_warning(options->symbols.log, "'%.*s': %s", (int)text_length(line), line.at,
			    request->fault);
	if (!request->fault && text_length(request->module))
		TRY(find_module(service, request->module, request->is_build_id, &answer.module));
	TRY_ALLOC(vector_push(&service->batch, answer));
	return service->batch.count == LARGEST_BATCH ? finish_batch(service) : NULL;
}

/* Leaves only an unfinished line in `input`. */
static struct error *answer_whole_lines(struct service *service, struct buffer *input)
{
	struct text rest = { input->data, input->data + input->size };

	for (const char *end; (end = memchr(rest.at, '\n', text_length(rest))); rest.at = end + 1) {
		struct bytes line = { (const u8 *)rest.at, end - rest.at };

		TRY(add_line(service, text_from_file(line)));
	}
	TRY(finish_batch(service));
	input->size = text_length(rest);
	memmove(input->data, rest.at, input->size);
	if (input->size > LONGEST_LINE)
		return error_create(ERROR_LIMIT, "a request is longer than 1 MiB");
	return NULL;
}

static struct error *answer_stream(struct service *service, int fd)
{
	CLEANUP(buffer_deinit) struct buffer input = {};

	for (;;) {
		char *room = buffer_reserve(&input, READ_SIZE);

		TRY_ALLOC(room);

		ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, READ_SIZE));

		if (got < 0)
			return error_os(errno, "cannot read the requests");
		if (!got && !input.size)
			return NULL;
		input.size += got;
		if (!got)
			buffer_char(&input, '\n');
		TRY(answer_whole_lines(service, &input));
	}
}

static struct error *serve(struct service *service, char *const *lines, int fd)
{
	const struct symbolize_options *options = service->options;
	const char *name = options->path ?: options->build_id;

	TRY_ALLOC(
		vector_extend(&service->answerers, MIN(options->jobs, LARGEST_BATCH / SLICE_SIZE)));
	if (name)
		TRY(find_module(service, text_from_string(name), !options->path,
				&service->only_module));
	if (options->path && service->only_module->fault)
		return TAKE(service->only_module->fault);
	if (options->answers.section && service->only_module &&
	    !elf_file_section(service->only_module->file, options->answers.section))
		return error_create(ERROR_NOT_FOUND, "%s has no section %s", name,
				    options->answers.section);
	if (!*lines)
		return answer_stream(service, fd);
	for (; *lines; lines++)
		TRY(add_line(service, text_from_string(*lines)));
	return finish_batch(service);
}

struct error *symbolize_run(const struct symbolize_options *options, char *const *lines, int fd)
{
	struct service service = { .options = options, .modules.jobs = options->jobs };
	struct symbol_options symbols = options->symbols;

	symbols.inline_frames = symbols.source_lines = symbols.source_columns = true;
	symbols.parameter_lists = true;
	TRY(symbolizer_create(&symbols, &service.modules.catalog));

	struct error *error = serve(&service, lines, fd);

	for (size_t i = 0; i < SLICES_PER_WRITE; i++)
		buffer_deinit(&service.texts[i]);
	vector_for_each(answerer, &service.answerers)
		answerer_deinit(answerer);
	vector_deinit(&service.answerers);
	vector_deinit(&service.order);
	vector_deinit(&service.batch);
	modules_deinit(&service.modules);
	catalog_destroy(service.modules.catalog);
	return error;
}
