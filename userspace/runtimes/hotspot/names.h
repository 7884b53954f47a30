/* Spells Java's names as the JVM's own perf map does. All input is in modified UTF-8. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct java_method {
	struct cursor class;      /* Such as "com/example/App". */
	struct cursor name;       /* Such as "hotLoop". */
	struct cursor descriptor; /* Such as "(I)J". */
	struct cursor source;     /* Such as "App.java". It may be empty. */
};

/* Adds a string such as "long com.example.App.hotLoop(int)". False if the descriptor is bad. */
bool java_method_name(const struct java_method *method, struct buffer *out);
/* Adds a string such as "com/example/App.java", or an empty one. */
void java_method_path(const struct java_method *method, struct buffer *out);
