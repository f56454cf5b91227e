#!/bin/sh
# Stands in for the programs that the fleet runs on an appliance, by the name under which it is linked. The machine's
# state is in files beside the link, and so are the faults that a test has asked for.
cd "$(dirname "$0")" || exit
running=$(cat running)

restart() {
	echo "$1" | tee -a boots >running
	echo rt >next
	echo "$PWD $(wc -l <boots)" >id
	touch starting probation
}

case "${0##*/} $*" in
"sqlbus boot --format jsonl")
	if [ -e plain ]; then
		echo "sqlbus: this command is for a machine that was booted from the SQLbusRT image" >&2
		exit 1
	fi
	[ -e dead ] && exit 255
	printf '{"running":"%s","next":"%s","default":"rt","slot":"a","next_slot":"%s"}\n' "$running" "$(cat next)" "$(cat next_slot)"
	;;
"sqlbus boot "*" --once --reboot")
	if rm drops-request 2>/dev/null; then
		exit 255
	elif [ -e "$2-panics" ]; then
		restart rt
	else
		restart "$2"
	fi
	[ -e "$2-hangs" ] && touch dead
	[ ! -e drops-answer ] || exit 255
	;;
"sysctl -n kernel.random.boot_id") cat id ;;
"systemctl is-system-running") if rm starting 2>/dev/null; then echo starting && exit 1; else echo running; fi ;;
"systemctl is-active machine-probation.service")
	# The probation outlasts the start by one look.
	if [ -e probation ]; then echo active; else echo inactive; fi
	if [ -e seen ]; then rm -f seen probation; elif [ -e probation ]; then touch seen; fi
	;;
"rt-bench "*--dry-run) [ ! -e old ] || { echo 'rt-bench: unknown command "run"' >&2 && exit 1; } ;;
"rt-bench run "*)
	[ -e starting ] || [ -e probation ] && echo "started too early" >&2 && exit 1
	result() { echo "{\"format\":\"rt-bench\",\"version\":1,\"label\":\"$running\",\"notes\":[\"$1\"],\"measurements\":[]}"; }
	if [ -e "$running-crashes" ]; then
		restart rt
		exit 255
	elif [ -e "$running-endless" ]; then
		trap 'kill $!; result ended; exit 1' TERM
		sleep 60 &
		echo measuring >&2
		wait
	elif [ -e "$running-fails" ]; then
		result failed
		echo "rt-bench: a suite failed" >&2
		exit 1
	fi
	echo "a login script's greeting"
	result whole
	;;
*) echo "unexpected: $0 $*" >&2 && exit 1 ;;
esac
