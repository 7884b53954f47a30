#include "cli/command.h"

#include "base/memory.h"

extern const struct command record_command;
extern const struct command top_command;
extern const struct command report_command;
extern const struct command callers_command;
extern const struct command callees_command;
extern const struct command timeline_command;
extern const struct command threads_command;
extern const struct command diff_command;
extern const struct command explain_command;
extern const struct command flame_command;
extern const struct command export_command;
extern const struct command import_command;
extern const struct command jitmap_command;
extern const struct command status_command;
extern const struct command doctor_command;
extern const struct command push_command;

const struct command *const commands[] = {
	&record_command,  &top_command,      &report_command,  &callers_command,
	&callees_command, &timeline_command, &threads_command, &diff_command,
	&explain_command, &flame_command,    &export_command,  &import_command,
	&jitmap_command,  &status_command,   &doctor_command,  &push_command,
};

const size_t command_count = COUNT_OF(commands);
