#include "cli/doctor/doctor_findings.h"

#include <string.h>

#include "profile/names.h"

struct examination {
	const struct profile *profile;
	struct intern programs;             /* Of struct program. */
	struct intern findings;             /* Of struct placed_finding. */
	const struct jit_writer **runtimes; /* For each image. */
};

struct placed_finding {
	uint64_t program;
	struct finding finding;
};

static const struct profile_function *function_of(const struct profile *profile, uint32_t stack)
{
	return profile_function(profile, profile_leaf_function(profile, stack));
}

/* Whether it holds the script frames of a runtime that stacklog reads. */
static bool is_runtime_image(const struct profile *profile, const struct profile_image *image)
{
	return runtime_id_of_image(profile_string(profile, image->path));
}

static struct finding blame(const struct profile *profile, enum flaw flaw, uint32_t stack)
{
	const struct profile_image *image =
		profile_image(profile, function_of(profile, stack)->image);

	return (struct finding){
		flaw,
		.path = image->kind == IMAGE_JIT && !is_runtime_image(profile, image) ? 0
										      : image->path,
		.kind = image->kind, .problem = image->problem, .build_id = image->build_id
	};
}

static struct finding blame_runtime(const struct profile *profile, uint32_t stack)
{
	const struct profile_image *image =
		profile_image(profile, function_of(profile, stack)->image);
	struct finding finding = blame(profile, FLAW_NO_SCRIPT, stack);

	/* Format version 1 has no labels, and knew only the first runtime. */
	finding.runtime = runtime_id_of_label(profile_string(profile, image->runtime)) ?: 1;
	return finding;
}

static void count(struct examination *exam, uint32_t program, struct finding finding,
		  uint64_t samples)
{
	struct placed_finding *placed =
		intern_get(&exam->findings, &(struct placed_finding){ program, finding });

	placed->finding.samples += samples;
}

static uint32_t program_of(struct examination *exam, const struct sample *sample)
{
	const struct profile_thread *thread = profile_thread(exam->profile, sample->thread);

	return intern_add(&exam->programs, &(struct program){ thread->comm, thread->exe });
}

static void examine_sample(struct examination *exam, const struct sample *sample)
{
	const struct profile *profile = exam->profile;
	uint32_t id = program_of(exam, sample), stack = sample->stack, outermost = 0, unread = 0;
	struct program *program = intern_at(&exam->programs, id);

	for (; !stack_is_root(stack); stack = profile_stack(profile, stack)->parent) {
		const struct profile_function *function = function_of(profile, stack);
		const struct profile_image *image = profile_image(profile, function->image);

		outermost = stack;
		program->runtime = program->runtime ?: exam->runtimes[function->image];
		program->has_jit_names |= image->kind == IMAGE_JIT && function->name &&
					  !is_runtime_image(profile, image);
		program->is_jit_read |=
			image->kind == IMAGE_JIT && is_runtime_image(profile, image);
		if (image->problem == PROBLEM_RUNTIME_VERSION ||
		    image->problem == PROBLEM_RUNTIME_BUILD)
			unread = stack;
	}

	bool is_unnamed = !function_of(profile, sample->stack)->name;

	if (stack != ROOT_WHOLE) {
		struct finding finding = blame(profile, FLAW_TRUNCATED, outermost);

		finding.root = stack;
		count(exam, id, finding, sample->count);
	}
	if (is_unnamed)
		count(exam, id, blame(profile, FLAW_UNNAMED, sample->stack), sample->count);
	if (unread)
		count(exam, id, blame_runtime(profile, unread), sample->count);
	program->samples += sample->count;
	program->flawed += stack != ROOT_WHOLE || is_unnamed || unread ? sample->count : 0;
}

static int findings_by_size(const void *left_item, const void *right_item)
{
	const struct finding *left = left_item, *right = right_item;

	return COMPARE(right->samples, left->samples) ?: COMPARE(left->flaw, right->flaw);
}

static int programs_by_flaws(const void *left_item, const void *right_item)
{
	const struct program *left = left_item, *right = right_item;

	return COMPARE(right->flawed, left->flawed) ?: COMPARE(left->comm, right->comm);
}

program_list programs_examine(const struct query_result *result)
{
	const struct profile *profile = result->profile;
	struct examination exam = { profile, INTERN_MAP(struct program, samples),
				    INTERN_MAP(struct placed_finding, finding.samples),
				    memory_allocate(profile->images.count, sizeof(void *)) };
	program_list programs = { 0 };

	for (uint32_t image = 0; image < profile->images.count; image++)
		exam.runtimes[image] = jit_writer_of_file(profile_image_name(profile, image));
	array_for_each(sample, &result->samples)
		examine_sample(&exam, sample);
	for (uint32_t id = 0; id < exam.findings.count; id++) {
		const struct placed_finding *placed = intern_at(&exam.findings, id);
		struct program *program = intern_at(&exam.programs, placed->program);

		array_push(&program->findings, placed->finding);
	}
	for (uint32_t id = 0; id < exam.programs.count; id++)
		array_push(&programs, *(struct program *)intern_at(&exam.programs, id));
	array_for_each(program, &programs) {
		/* Every sample may have been in JIT code, with nothing beneath it. */
		if (!program->runtime)
			program->runtime =
				jit_writer_of_file(basename(profile_string(profile, program->exe)));
		array_sort(&program->findings, findings_by_size);
	}
	array_sort(&programs, programs_by_flaws);
	intern_release(&exam.programs);
	intern_release(&exam.findings);
	free(exam.runtimes);
	return programs;
}

void programs_release(program_list *programs)
{
	array_for_each(program, programs)
		array_release(&program->findings);
	array_release(programs);
}
