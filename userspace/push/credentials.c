#include "push/credentials.h"

#include <ctype.h>
#include <string.h>

#include "base/io.h"
#include "base/memory.h"

#define BEARER "Bearer "
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	FILE_LIMIT = 64 << 10
};

static char *trim(char *text)
{
	text += strspn(text, " \t");
	for (char *end = text + strlen(text); end > text && isblank((unsigned char)end[-1]);)
		*--end = '\0';
	return text;
}

/* The one line of @text that is neither blank nor a comment, or NULL. */
static char *only_line(char *text)
{
	char *found = NULL;

	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	while (text) {
		char *line = trim(strsep(&text, "\r\n"));

		if (!line[0] || line[0] == '#')
			continue;
		if (found)
			return NULL;
		found = line;
	}
	return found;
}

static bool is_token(const char *text)
{
	while (isgraph((unsigned char)*text))
		text++;
	return !*text;
}

struct error *credentials_read(const char *path, struct credentials *out)
{
	AUTO(buffer_release) struct buffer file = { 0 };

	struct error *err = io_read_file(path, FILE_LIMIT, &file);
	if (err)
		return error_wrap(err, "reading credentials");

	char *line = memchr(file.bytes, 0, file.size) ? NULL : only_line((char *)file.bytes);
	bool is_marked = line && strncasecmp(line, BEARER, strlen(BEARER)) == 0;
	bool is_basic = line && !is_marked && strchr(line, ':');

	if (is_marked)
		line = trim(line + strlen(BEARER));
	if (!line || !(is_basic || is_token(line)))
		return error_new("%s must hold one line: USER:PASSWORD or Bearer TOKEN", path);
	free(out->secret);
	*out = (struct credentials){ string_copy(line), is_basic };
	return NULL;
}

bool credentials_appear_in(const struct credentials *credentials, const char *text)
{
	if (!credentials->secret)
		return false;
	if (!credentials->is_basic)
		return strstr(text, credentials->secret);

	const char *password = strchr(credentials->secret, ':') + 1;

	/* An echo of the header has the password in base64, after the scheme's name. */
	return strstr(text, password[0] ? password : credentials->secret) || strstr(text, "Basic ");
}
