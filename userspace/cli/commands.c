#include "cli/command.h"

#include "base/memory.h"

extern const struct command record_command __attribute__((weak));
extern const struct command top_command __attribute__((weak));
extern const struct command report_command __attribute__((weak));
extern const struct command callers_command __attribute__((weak));
extern const struct command callees_command __attribute__((weak));
extern const struct command timeline_command __attribute__((weak));
extern const struct command diff_command __attribute__((weak));
extern const struct command flame_command __attribute__((weak));
extern const struct command export_command __attribute__((weak));
extern const struct command import_command __attribute__((weak));
extern const struct command jitmap_command __attribute__((weak));
extern const struct command status_command __attribute__((weak));
extern const struct command doctor_command __attribute__((weak));
extern const struct command push_command __attribute__((weak));

const struct command *const commands[] = {
	&record_command,   &top_command,    &report_command, &callers_command, &callees_command,
	&timeline_command, &diff_command,   &flame_command,  &export_command,  &import_command,
	&jitmap_command,   &status_command, &doctor_command, &push_command,
};

const size_t command_count = COUNT_OF(commands);
