/* What depends on whether a person is watching: colour, size and progress. */
#pragma once

#include <stdbool.h>
#include <sys/ioctl.h>

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_FAINT,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_BLUE,
	STYLE_MAGENTA,
	STYLE_CYAN,
};

/* What to print to switch to @style: nothing off a terminal, under NO_COLOR, or on a dumb one. */
const char *terminal_style(enum style style);
/* Whether stdout is a terminal whose cursor can be moved. */
bool terminal_is_screen(void);
/* Of the terminal on stdout. Zeroed if there is none. */
struct winsize terminal_size(void);
/* Shows on stderr how far slow work is, if that is a terminal. A @share of 1 wipes it. */
void terminal_progress(double share);
