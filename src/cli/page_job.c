#include "cli/page_job.h"

#include "cli/advice/advice.h"

static struct error *note_code(struct page_job *job, struct session *session,
			       const struct profile *profile)
{
	CLEANUP(source_files_deinit) struct source_files sources = { job->sources };

	TRY(page_note_code(&job->notes, profile, job->merging.merger.profile.stacks.count, &sources,
			   &job->cli->log));
	source_files_warn(&sources, session->catalog);
	TRY_ALLOC(!session->catalog->out_of_memory);
	return NULL;
}

static struct error *note_findings(struct page_job *job, struct session *session)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = {};
	CLEANUP(findings_deinit) struct findings findings = {};
	bool was_quiet = job->cli->quiet;

	/* This second pass meets only the warnings and the damage that the first has reported. */
	job->cli->quiet = true;

	struct error *error = diagnose(session, &diagnosis);

	job->cli->quiet = was_quiet;
	if (error && error->code != ERROR_CORRUPT)
		return error;

	struct error *failure = error ? findings_add_damage(&findings, error) : NULL;

	error_destroy(error);
	TRY(failure);
	TRY(findings_gather(&diagnosis, &findings));
	TRY(advice_for_findings(&findings));
	return page_note_findings(&job->notes, &findings);
}

static struct error *inspect(struct merging *merging, struct session *session,
			     const struct profile *profile)
{
	struct page_job *job = container_of(merging, struct page_job, merging);

	if (job->source)
		TRY(note_code(job, session, profile));
	return note_findings(job, session);
}

struct error *page_job_collect(struct cli *cli, struct page_job *job)
{
	struct merging *merging = &job->merging;

	job->cli = cli;
	merging->inspect = inspect;
	merging->merger.inlined_apart = true;
	merging->drawing.notes = &job->notes;
	merging->input.session.symbols.source_lines |= job->source;
	return merging_collect(
		cli, merging,
		(struct profile_options){ .by_function = !job->source, .time_index = true });
}

struct error *page_job_run(struct cli *cli, struct page_job *job)
{
	TRY(page_job_collect(cli, job));
	return merging_write(&job->merging, page_write);
}

void page_job_deinit(struct page_job *job)
{
	merging_deinit(&job->merging);
	page_notes_deinit(&job->notes);
}
