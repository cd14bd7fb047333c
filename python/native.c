/*
 * perfsym._native: libperfsym's functions one for one, with capsules for handles and tuples for
 * structs. perfsym/_native.pyi has their types, and the package gives the tuples their names.
 * Python's lock is released around whatever can take long or wait for another thread.
 */
#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <perfsym.h>

#define RECORDING "perfsym_recording"
#define PROFILE "perfsym_profile"
#define SYMBOLIZER "perfsym_symbolizer"
#define PROCESS "perfsym_process"
#define STREAM "arrow_array_stream"

/* Fixed by Arrow's specification. */
struct ArrowArrayStream {
	void (*get_schema)(void), (*get_next)(void), (*get_last_error)(void);
	void (*release)(struct ArrowArrayStream *stream);
	void *private_data;
};

#define UNLOCKED(statement)                                 \
	do {                                                \
		PyThreadState *saved = PyEval_SaveThread(); \
		statement;                                  \
		PyEval_RestoreThread(saved);                \
	} while (0)

static PyObject *sized_text(const char *bytes, size_t size)
{
	return PyUnicode_DecodeUTF8(bytes, (Py_ssize_t)size, "backslashreplace");
}

static PyObject *text(const char *string)
{
	return string ? sized_text(string, strlen(string)) : Py_NewRef(Py_None);
}

/* Calls a function of perfsym._messages, and takes over the arguments. */
static PyObject *call_messages(const char *function, PyObject *arguments)
{
	PyObject *module = arguments ? PyImport_ImportModule("perfsym._messages") : NULL;
	PyObject *result = module ? PyObject_CallMethod(module, function, "O", arguments) : NULL;

	Py_XDECREF(module);
	Py_XDECREF(arguments);
	return result;
}

static void forward_warning(void *Py_UNUSED(context), const char *message)
{
	PyGILState_STATE state = PyGILState_Ensure();
	PyObject *result = call_messages("warn", Py_BuildValue("(N)", text(message)));

	if (!result)
		PyErr_WriteUnraisable(NULL);
	Py_XDECREF(result);
	PyGILState_Release(state);
}

/* Frees the error. */
static PyObject *as_exception(struct perfsym_error *error)
{
	PyObject *details =
		Py_BuildValue("iiN", perfsym_error_code(error), perfsym_error_errno(error),
			      text(perfsym_error_message(error)));

	perfsym_error_free(error);
	return call_messages("exception", details);
}

static PyObject *raise_error(struct perfsym_error *error)
{
	PyObject *exception = as_exception(error);

	if (exception)
		PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
	Py_XDECREF(exception);
	return NULL;
}

/* The strings are borrowed from the tuple. */
static int parse_options(PyObject *tuple, void *result)
{
	struct perfsym_options *options = result;
	unsigned long long flags = 0;
	unsigned int jobs = 0;

	*options = (struct perfsym_options){ .size = sizeof(*options), .warn = forward_warning };

	int parsed = PyArg_ParseTuple(
		tuple, "(yyyyyyyyyyyyy)KI", &options->build_id_directory, &options->symfs,
		&options->kallsyms, &options->vmlinux, &options->debuginfod_urls, &options->itrace,
		&options->pids, &options->tids, &options->comms, &options->dsos, &options->symbols,
		&options->cpus, &options->time, &flags, &jobs);

	options->flags = flags;
	options->jobs = jobs;
	return parsed;
}

static void release_stream(struct ArrowArrayStream *stream)
{
	if (stream->release)
		stream->release(stream);
	free(stream);
}

static void close_handle(const char *kind, void *handle)
{
	if (strcmp(kind, RECORDING) == 0)
		UNLOCKED(perfsym_recording_close(handle));
	else if (strcmp(kind, SYMBOLIZER) == 0)
		UNLOCKED(perfsym_symbolizer_close(handle));
	else if (strcmp(kind, PROCESS) == 0)
		UNLOCKED(perfsym_process_close(handle));
	else if (strcmp(kind, PROFILE) == 0)
		perfsym_profile_close(handle);
	else
		release_stream(handle);
}

static void close_capsule(PyObject *capsule)
{
	const char *kind = PyCapsule_GetName(capsule);

	close_handle(kind, PyCapsule_GetPointer(capsule, kind));
}

static PyObject *wrap(const char *kind, void *handle)
{
	PyObject *capsule = PyCapsule_New(handle, kind, close_capsule);

	if (!capsule)
		close_handle(kind, handle);
	return capsule;
}

static PyObject *tuple_of(const void *items, size_t count, PyObject *(*convert)(const void *item))
{
	PyObject *tuple = PyTuple_New((Py_ssize_t)count);

	for (size_t i = 0; tuple && i < count; i++) {
		PyObject *item = convert(((const void *const *)items)[i]);

		if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item))
			Py_CLEAR(tuple);
	}
	return tuple;
}

static PyObject *number(uint64_t value)
{
	return PyLong_FromUnsignedLongLong(value);
}

static PyObject *convert_frame(const void *item)
{
	const struct perfsym_frame *frame = item;

	return Py_BuildValue("NNNNNNNNNINI", number(frame->address), text(frame->function),
			     number(frame->function_offset), text(frame->reason),
			     text(frame->reason_text), text(frame->object),
			     number(frame->object_offset), text(frame->build_id), text(frame->file),
			     frame->line, PyBool_FromLong(frame->inlined), frame->mode);
}

static PyObject *convert_stack(const struct perfsym_stack *stack)
{
	return tuple_of(stack->frames, stack->count, convert_frame);
}

static PyObject *convert_branch(const void *item)
{
	const struct perfsym_branch *branch = item;

	return Py_BuildValue("NNII", convert_frame(branch->from), convert_frame(branch->to),
			     branch->cycles, branch->flags);
}

static PyObject *field_value(const struct perfsym_field *field)
{
	switch (field->type) {
	case PERFSYM_FIELD_UNSIGNED:
		return number(field->number);
	case PERFSYM_FIELD_SIGNED:
		return PyLong_FromLongLong((int64_t)field->number);
	case PERFSYM_FIELD_STRING:
		return sized_text(field->data, field->size);
	default:
		return PyBytes_FromStringAndSize(field->data, (Py_ssize_t)field->size);
	}
}

static PyObject *convert_field(const void *item)
{
	const struct perfsym_field *field = item;

	return Py_BuildValue("NN", text(field->name), field_value(field));
}

static PyObject *convert_sample(const struct perfsym_sample *sample)
{
	return Py_BuildValue("NNN(NNNNiiiNNNNNNNN)", convert_stack(sample->stack),
			     tuple_of(sample->fields, sample->field_count, convert_field),
			     tuple_of(sample->branches, sample->branch_count, convert_branch),
			     number(sample->time), number(sample->period), text(sample->event),
			     text(sample->comm), sample->pid, sample->tid, sample->cpu,
			     text(sample->stack->end), PyBool_FromLong(sample->stack->joined),
			     number(sample->data_address), number(sample->physical_address),
			     number(sample->data_source), number(sample->weight),
			     number(sample->weight2), number(sample->weight3));
}

static PyObject *recording_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct perfsym_options options;
	struct perfsym_recording *recording;
	struct perfsym_error *error;
	const char *path;

	if (!PyArg_ParseTuple(arguments, "yO&", &path, parse_options, &options))
		return NULL;
	UNLOCKED(error = perfsym_recording_open(path, &options, &recording));
	return error ? raise_error(error) : wrap(RECORDING, recording);
}

static PyObject *recording_next(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	struct perfsym_recording *recording = PyCapsule_GetPointer(capsule, RECORDING);
	const struct perfsym_sample *sample;
	struct perfsym_error *error;

	if (!recording)
		return NULL;
	UNLOCKED(error = perfsym_recording_next(recording, &sample));
	if (error)
		return raise_error(error);
	return sample ? convert_sample(sample) : Py_NewRef(Py_None);
}

static PyObject *profile_read(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct perfsym_options options;
	struct perfsym_profile *profile;
	struct perfsym_error *error;
	const char *path;

	if (!PyArg_ParseTuple(arguments, "yO&", &path, parse_options, &options))
		return NULL;
	UNLOCKED(error = perfsym_profile_read(path, &options, &profile));
	if (!profile)
		return raise_error(error);

	PyObject *damage = error ? as_exception(error) : Py_NewRef(Py_None);

	return Py_BuildValue("NN", wrap(PROFILE, profile), damage);
}

static PyObject *profile_merge(PyObject *Py_UNUSED(module), PyObject *capsules)
{
	Py_ssize_t count = PyTuple_Size(capsules), found = 0;
	struct perfsym_profile **parts = calloc(count + 2, sizeof(struct perfsym_profile *));
	struct perfsym_profile *profile = NULL;
	struct perfsym_error *error = NULL;

	if (!parts)
		return PyErr_NoMemory();
	while (found < count &&
	       (parts[found] = PyCapsule_GetPointer(PyTuple_GetItem(capsules, found), PROFILE)))
		found++;
	if (found == count)
		UNLOCKED(error = perfsym_profile_merge(parts, count, &profile));
	free(parts);
	if (error)
		return raise_error(error);
	return profile ? wrap(PROFILE, profile) : NULL;
}

static PyObject *profile_table(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct perfsym_profile *profile;
	struct perfsym_error *error;
	PyObject *capsule;
	const char *name;

	if (!PyArg_ParseTuple(arguments, "Os", &capsule, &name) ||
	    !(profile = PyCapsule_GetPointer(capsule, PROFILE)))
		return NULL;

	struct ArrowArrayStream *stream = malloc(sizeof(*stream));

	if (!stream)
		return PyErr_NoMemory();
	UNLOCKED(error = perfsym_profile_table(profile, name, stream));
	if (!error)
		return wrap(STREAM, stream);
	free(stream);
	return raise_error(error);
}

static PyObject *symbolizer_open(PyObject *Py_UNUSED(module), PyObject *tuple)
{
	struct perfsym_options options;
	struct perfsym_symbolizer *symbolizer;

	if (!parse_options(tuple, &options))
		return NULL;

	struct perfsym_error *error = perfsym_symbolizer_open(&options, &symbolizer);

	return error ? raise_error(error) : wrap(SYMBOLIZER, symbolizer);
}

static PyObject *symbolize(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct perfsym_symbolizer *symbolizer;
	const struct perfsym_stack *stack = NULL;
	struct perfsym_object *object;
	struct perfsym_error *error;
	const char *path, *build_id;
	unsigned long long address;
	PyObject *capsule;
	int kind;

	if (!PyArg_ParseTuple(arguments, "OyziK", &capsule, &path, &build_id, &kind, &address) ||
	    !(symbolizer = PyCapsule_GetPointer(capsule, SYMBOLIZER)))
		return NULL;
	error = perfsym_symbolizer_object(symbolizer, *path ? path : NULL, build_id, &object);
	if (!error)
		UNLOCKED(error = perfsym_symbolize(symbolizer, object, kind, address, &stack));
	return error ? raise_error(error) : convert_stack(stack);
}

static PyObject *process_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct perfsym_options options;
	struct perfsym_process *process;
	struct perfsym_error *error;
	int pid;

	if (!PyArg_ParseTuple(arguments, "iO&", &pid, parse_options, &options))
		return NULL;
	UNLOCKED(error = perfsym_process_open(pid, &options, &process));
	return error ? raise_error(error) : wrap(PROCESS, process);
}

static PyObject *process_symbolize(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct perfsym_process *process;
	const struct perfsym_stack *stack;
	struct perfsym_error *error;
	unsigned long long address;
	PyObject *capsule;

	if (!PyArg_ParseTuple(arguments, "OK", &capsule, &address) ||
	    !(process = PyCapsule_GetPointer(capsule, PROCESS)))
		return NULL;
	UNLOCKED(error = perfsym_process_symbolize(process, address, &stack));
	return error ? raise_error(error) : convert_stack(stack);
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
	return text(perfsym_version());
}

static PyObject *map_files(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
	perfsym_map_files();
	return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
	{ "recording_open", recording_open, METH_VARARGS, NULL },
	{ "recording_next", recording_next, METH_O, NULL },
	{ "profile_read", profile_read, METH_VARARGS, NULL },
	{ "profile_merge", profile_merge, METH_O, NULL },
	{ "profile_table", profile_table, METH_VARARGS, NULL },
	{ "symbolizer_open", symbolizer_open, METH_O, NULL },
	{ "symbolize", symbolize, METH_VARARGS, NULL },
	{ "process_open", process_open, METH_VARARGS, NULL },
	{ "process_symbolize", process_symbolize, METH_VARARGS, NULL },
	{ "map_files", map_files, METH_NOARGS,
	  "Maps large files from now on; installs a SIGBUS handler." },
	{ "version", version, METH_NOARGS, NULL },
	{ NULL },
};

PyMODINIT_FUNC PyInit__native(void)
{
	static struct PyModuleDef module = { PyModuleDef_HEAD_INIT, .m_name = "perfsym._native",
					     .m_methods = functions };

	return PyModuleDef_Init(&module);
}
