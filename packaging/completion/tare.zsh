#compdef tare

# @SHARED@

# _tare_values CHOICES
_tare_values() {
	local choice expl result=1
	local -a names

	for choice in ${(s:|:)1}; do
		case $choice in
		FILE) _files ;;
		FOLDER) _path_files -/ ;;
		VARIABLE) _parameters -g '*export*' ;;
		EVENTS)
			compset -P '*,'
			names=(${(f)"$(_tare_ask $tare EVENTS)"})
			_wanted events expl event compadd -q -S , -a names
			;;
		KIND | PROFILE)
			names=(${(f)"$(_tare_ask $tare $choice)"})
			_wanted values expl ${(L)choice} compadd -a names
			;;
		[a-z0-9]*) _wanted values expl value compadd -- $choice ;;
		*) false ;;
		esac && result=0
	done
	return result
}

# Adds to `specs` what _arguments needs for WORD VALUE MEANING. Any flag may be repeated.
_tare_add_spec() {
	local meaning=${3//(#m)[\[\]:\\]/\\$MATCH} action=": _tare_values ${(q)2#=}" joint=+

	[[ $1 != --* ]] || joint='='
	meaning=${meaning:+"[$meaning]"}
	case "$1 $2" in
	'... COMMAND') options+=(-A '-*') specs+=('*:: : _normal') ;;
	'... '*) specs+=("*:operand$action") ;;
	*' -') specs+=("*$1$meaning") ;;
	*' ='*) specs+=("*$1=-$meaning::value$action") ;;
	*) specs+=("*$1$joint$meaning:value$action") ;;
	esac
}

_tare() {
	local tare=${(Q)words[1]/#\~\//$HOME/} command=$words[2] row MATCH MBEGIN MEND
	local -a tare_rows specs options fields
	local -i dashes=$words[(i)--]

	_tare_table
	if ((CURRENT == 2)) || [[ $CURRENT == 3 && $command == help ]]; then
		for row in ${(M)tare_rows:#tare *}; do
			fields=(${=row})
			[[ $fields[2] == -* && $PREFIX != -* ]] || specs+=("$fields[2]:$fields[4,-1]")
		done
		_describe command specs
	elif ((dashes < CURRENT)) && [[ -n ${(M)tare_rows:#$command ... (COMMAND|PROGRAM)*} ]]; then
		shift dashes words
		((CURRENT -= dashes))
		_normal
	else
		for row in ${(M)tare_rows:#$command *}; do
			fields=(${=row})
			_tare_add_spec $fields[2] $fields[3] "$fields[4,-1]"
		done
		shift words
		((CURRENT--))
		(($#specs)) && _arguments -S $options : $specs
	fi
}

_tare "$@"
