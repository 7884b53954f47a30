/* systemd's readiness and watchdog protocol. Outside a service it does nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool notify_has_manager(void);
/* Such as "READY=1". */
void notify_send(const char *message);
/* How often to send "WATCHDOG=1", or INT32_MAX if no one is watching. */
int64_t notify_watchdog_ms(void);
