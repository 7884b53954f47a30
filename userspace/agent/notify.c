#include "agent/notify.h"

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/scope.h"

/* Several sends fit into the time allowed, so that one slow sync is survived. */
enum {
	SENDS_PER_DEADLINE = 4,
	US_PER_MS = 1000
};

bool notify_has_manager(void)
{
	return getenv("NOTIFY_SOCKET");
}

void notify_send(const char *message)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { AF_UNIX };
	size_t length = path ? strlen(path) : 0;

	if (!length || length >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, length);
	if (path[0] == '@')
		address.sun_path[0] = '\0';

	AUTO(fd_release) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	sendto(fd, message, strlen(message), MSG_NOSIGNAL | MSG_DONTWAIT,
	       (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + length);
}

int64_t notify_watchdog_ms(void)
{
	const char *text = getenv("WATCHDOG_USEC");
	int64_t interval_ms = text ? strtoll(text, NULL, 10) / US_PER_MS / SENDS_PER_DEADLINE : 0;

	return interval_ms > 0 && interval_ms < INT32_MAX ? interval_ms : INT32_MAX;
}
