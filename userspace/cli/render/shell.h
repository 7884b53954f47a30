/* Builds a command line that can be pasted into a shell. Each replaces the allocated *@command. */
#pragma once

/* @option has no dashes. @value may be NULL. */
void shell_add_option(char **command, const char *option, const char *value);
/* For a filter that takes a list, to which @name is one item. */
void shell_add_name(char **command, const char *option, const char *name);
