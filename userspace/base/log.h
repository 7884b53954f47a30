#pragma once

/* Writes "program: message" to stderr as one line, made safe for a terminal. */
void log_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
