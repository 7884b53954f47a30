#include "cli/render/terminal.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	PROGRESS_DELAY_MS = 300
};

static bool is_screen(int fd)
{
	const char *kind = getenv("TERM");

	return isatty(fd) && !(kind && !strcmp(kind, "dumb"));
}

bool terminal_is_screen(void)
{
	return is_screen(STDOUT_FILENO);
}

const char *terminal_style(enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m",  [STYLE_BOLD] = "\033[1m",
		[STYLE_FAINT] = "\033[2m",  [STYLE_RED] = "\033[31m",
		[STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
		[STYLE_BLUE] = "\033[34m",  [STYLE_MAGENTA] = "\033[35m",
		[STYLE_CYAN] = "\033[36m",
	};
	static bool is_known, has_colour;

	if (!is_known) {
		const char *no_colour = getenv("NO_COLOR");

		has_colour = terminal_is_screen() && !(no_colour && *no_colour);
		is_known = true;
	}
	return has_colour ? codes[style] : "";
}

struct winsize terminal_size(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? (struct winsize){ 0 } : size;
}

void terminal_progress(double share)
{
	static int64_t started_ms;
	static bool is_shown;

	if (share >= 1) {
		if (is_shown)
			fputs("\r\033[K", stderr);
		started_ms = 0;
		is_shown = false;
	} else if (!started_ms) {
		started_ms = clock_monotonic_ms();
	} else if (clock_monotonic_ms() - started_ms >= PROGRESS_DELAY_MS &&
		   is_screen(STDERR_FILENO)) {
		/* The cursor goes back, so that a note printed meanwhile covers this. */
		fprintf(stderr, "reading: %2.0f%%\r", 100 * share);
		is_shown = true;
	}
}
