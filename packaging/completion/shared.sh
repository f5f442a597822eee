# Sets the array `tare_rows`. Each row is "COMMAND WORD VALUE MEANING", made from tare's --help.
_tare_table() {
	tare_rows=(
		@ROWS@
	)
}

# _tare_ask TARE EVENTS|KIND|PROFILE prints names, one a line. They depend on the machine.
_tare_ask() {
	case $2 in
	EVENTS) "$1" list --format json | sed -n 's/^ *"name": "\(.*\)",$/\1/p' ;;
	KIND) "$1" list --format json | sed -n 's/^ *"kind": "\(.*\)",$/\1/p; $s/.*/preset/p' ;;
	PROFILE) "$1" doctor --cpu list | cut -d ' ' -f 1 ;;
	esac 2>/dev/null | sort -u
}
