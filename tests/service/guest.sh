#!/bin/bash
# Runs as root in the guest, once on each boot. The first check that fails ends it.
set -eEu -o pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; journalctl --no-pager -n 40 -u "stacklog*"' ERR
cd /root

wait_until() {
	for _ in {1..90}; do
		"$@" && return
		sleep 1
	done
	return 1
}

fails() {
	! "$@"
}

property() {
	systemctl show --value --property="$1" stacklog
}

has_logged() {
	journalctl --no-pager --unit stacklog | grep -c "$1"
}

fed_since() {
	(($(property WatchdogTimestampMonotonic) > $1))
}

member_sees() {
	runuser -u member -- stacklog export --format folded --unit "$1.service" 2>/dev/null |
		grep -c "${2-_start;.*;main;busy_outer;busy_inner}"
}

# The program is in a closed home directory, and its service has a /tmp of its own.
record_service() {
	systemd-run --quiet --unit="$1" --uid=outsider --property=PrivateTmp=yes /home/outsider/busy
	wait_until member_sees "$1"
	systemctl stop "$1"
	runuser -u member -- stacklog top --unit "$1.service" -n 5 | tee top.txt
	grep -q busy_inner top.txt
}

check_installation() {
	useradd --create-home outsider
	chmod 700 /home/outsider
	install -o outsider busy /home/outsider/
	dpkg --install old.deb
	systemctl is-active stacklog
	useradd --groups stacklog member
	record_service first
	[[ $(stat -c '%a %U:%G' /var/lib/stacklog) == '750 stacklog:stacklog' ]]
	fails runuser -u outsider -- stacklog top
	fails systemctl is-active stacklog-push
}

check_confinement() {
	local pid
	pid=$(property MainPID)

	systemd-analyze verify --man=no stacklog.service stacklog-push.service 2>&1 | fails grep .
	systemd-analyze security stacklog.service stacklog-push.service | grep Overall
	grep -P "^Uid:(\t$(id -u stacklog)){4}" "/proc/$pid/status"
	[[ $(readlink "/proc/$pid/ns/net") != $(readlink /proc/1/ns/net) ]]
	grep -x 'Seccomp:.2' "/proc/$pid/status"
}

# The perf map is private, in a private /tmp, and written as its process exits.
check_jit() {
	install late_map /usr/local/bin/
	systemd-run --quiet --unit=jit --uid=outsider --property={PrivateTmp=yes,UMask=077} \
		sh -c 'late_map 10 && sleep infinity'
	wait_until member_sees jit 'generated_loop_.j.'
	systemctl stop jit
}

check_reload() {
	local pid
	pid=$(property MainPID)

	echo 'label = rack=r7' >>/etc/stacklog/stacklog.conf
	systemctl reload stacklog
	cp /etc/stacklog/stacklog.conf good.conf
	printf 'label = rack=r8\nkep = 7d\n' >>/etc/stacklog/stacklog.conf
	fails systemctl reload stacklog
	wait_until has_logged 'stacklog.conf, line [0-9]*: kep: '
	cp good.conf /etc/stacklog/stacklog.conf
	record_service reloaded
	stacklog export --format folded --label rack=r7 | grep -c busy_inner
	[[ $(property MainPID) == "$pid" ]]
}

# The unit cannot make its own directory, so the agent has systemd restart it.
check_lost_store() {
	rm -r /var/lib/stacklog
	wait_until has_logged 'creating the store'
	wait_until test -e /var/lib/stacklog/stacklog.lock
	wait_until systemctl is-active stacklog
	record_service recovered
}

check_upgrade() {
	local pid
	pid=$(property MainPID)

	dpkg --install new.deb
	systemctl is-active stacklog
	[[ $(property MainPID) != "$pid" ]]
	grep rack /etc/stacklog/stacklog.conf
	member_sees first
	record_service upgraded
}

check_reboot() {
	wait_until systemctl is-active stacklog
	member_sees first
	member_sees upgraded
	record_service rebooted
}

check_watchdog() {
	local pid
	pid=$(property MainPID)

	wait_until fed_since "$(property WatchdogTimestampMonotonic)"
	[[ $(property MainPID) == "$pid" && $(property NRestarts) == 0 ]]
}

check_without_sys_admin() {
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	mkdir /etc/systemd/system/stacklog.service.d
	cat >/etc/systemd/system/stacklog.service.d/override.conf <<-END
		[Service]
		AmbientCapabilities=~CAP_SYS_ADMIN
		CapabilityBoundingSet=~CAP_SYS_ADMIN
	END
	systemctl daemon-reload
	systemctl restart stacklog
	record_service modest
}

# The server, on the guest's loopback, prints the header of the first request.
check_push() {
	# shellcheck disable=SC2016
	perl -MIO::Socket::INET -e '
		alarm 90;
		$client = IO::Socket::INET->new(LocalAddr => "127.0.0.1:4040", Listen => 1)->accept;
		print while ($_ = <$client>) =~ /\S/' >request.txt &
	(umask 077 && echo user:secret >/etc/stacklog/push.credentials)
	echo 'STACKLOG_PUSH_OPTIONS=--url http://127.0.0.1:4040' \
		'--credentials-file /run/credentials/stacklog-push.service/pyroscope' >/etc/stacklog/push.env
	systemctl enable --now stacklog-push
	wait $!
	grep "Authorization: Basic $(printf user:secret | base64)" request.txt

	rm /etc/stacklog/push.credentials
	echo 'STACKLOG_PUSH_OPTIONS=--url http://127.0.0.1:4040' >/etc/stacklog/push.env
	systemctl restart stacklog-push
	systemctl is-active stacklog-push
}

check_removal() {
	dpkg --remove stacklog
	fails systemctl is-active stacklog
	[[ -n $(ls /var/lib/stacklog) && -e /etc/stacklog/stacklog.conf ]]
	dpkg --purge stacklog
	[[ ! -e /var/lib/stacklog && ! -e /etc/stacklog/stacklog.conf ]]
}

if [[ -e booted ]]; then
	checks=(reboot watchdog push without_sys_admin lost_store removal)
else
	checks=(installation confinement jit reload upgrade)
fi
touch booted
for check in "${checks[@]}"; do
	"check_$check"
	echo "passed: $check"
done
