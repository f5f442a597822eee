# Completion of tare for bash. It works with or without the bash-completion package.

# @SHARED@

# Sets `words` to those up to the cursor, and `starts` to their places in COMP_WORDS. Bash has also
# split them at "=", ":" and "@".
_tare_join_words() {
	local rest=${COMP_LINE-} i word

	rest=${rest:0:${COMP_POINT:-${#rest}}}
	for ((i = 0; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]-}
		if ((i > 0)) && [[ $rest == [![:space:]]* ]]; then
			((i < COMP_CWORD)) || word=$rest
			words[${#words[@]} - 1]+=$word
		else
			rest=${rest#"${rest%%[![:space:]]*}"}
			((i < COMP_CWORD)) || [[ -z ${COMP_LINE-} ]] || word=$rest
			words+=("$word")
			starts+=("$i")
		fi
		rest=${rest:${#word}}
	done
}

# Sets `value` to what the table has for COMMAND WORD, or to "-".
_tare_look_up() {
	local row

	value=-
	for row in "${tare_rows[@]}"; do
		if [[ $row == "$1 $2 "* ]]; then
			row=${row#"$1 $2 "}
			value=${row%% *}
		fi
	done
}

# _tare_offer BEGUN takes, from standard input, the lines that go on from that end of the word.
# Readline replaces only `piece`, which may start before or after it.
_tare_offer() {
	local line

	while IFS= read -r line; do
		[[ $line == "$1"* ]] && COMPREPLY+=("$piece${line#"$1"}")
	done
}

_tare_offer_words_of() {
	local row word

	_tare_offer "$2" < <(for row in "${tare_rows[@]}"; do
		word=${row#"$1 "}
		[[ $word == "$row" || $word == ...* ]] || printf '%s\n' "${word%% *}"
	done)
}

# _tare_offer_names -f|-d|-c has bash list files, folders or commands.
_tare_offer_names() {
	compopt -o filenames 2>/dev/null
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$piece")
}

# _tare_offer_values CHOICES BEGUN
_tare_offer_values() {
	local IFS='|' choice

	for choice in $1; do
		case $choice in
		FILE) _tare_offer_names -f ;;
		FOLDER) _tare_offer_names -d ;;
		VARIABLE) _tare_offer "$2" < <(compgen -e) ;;
		EVENTS) _tare_offer "${2##*,}" < <(_tare_ask "$tare" EVENTS) ;;
		KIND | PROFILE) _tare_offer "$2" < <(_tare_ask "$tare" "$choice") ;;
		[a-z0-9]*) _tare_offer "$2" <<<"$choice" ;;
		esac
	done
}

# Completes the program that starts at that one of `words`.
_tare_offer_program() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "${starts[$1]}"
	elif (($1 == ${#words[@]} - 1)); then
		_tare_offer_names -c
	else
		_tare_offer_names -f
	fi
}

_tare_offer_for_command() {
	local command=${words[1]} last=$((${#words[@]} - 1)) operands value i flags_ended=
	local current=${words[last]}

	_tare_look_up "$command" ...
	operands=$value
	for ((i = 2; i <= last; i++)); do
		if [[ $flags_ended && $operands == PROGRAM* ]] ||
			[[ $operands == COMMAND && ($flags_ended || ${words[i]} != -*) ]]; then
			_tare_offer_program "$i"
			return
		fi
		[[ $i -lt $last && -z $flags_ended ]] || continue
		[[ ${words[i]} != -- ]] || flags_ended=yes
		_tare_look_up "$command" "${words[i]}"
		if [[ $value != [-=]* ]] && ((++i == last)); then
			_tare_offer_values "$value" "$current"
			return
		fi
	done
	if [[ $flags_ended || $current != -* ]]; then
		_tare_offer_values "$operands" "$current"
		[[ $operands != - ]] || _tare_offer_words_of "$command" "$current"
	elif [[ $current == --*=* ]]; then
		_tare_look_up "$command" "${current%%=*}"
		_tare_offer_values "${value#=}" "${current#*=}"
	else
		_tare_offer_words_of "$command" "$current"
	fi
}

_tare() {
	local tare_rows words=() starts=() piece=${2-${COMP_WORDS[COMP_CWORD]#[=:]}}
	local tare=${COMP_WORDS[0]/#\~\//$HOME/}

	COMPREPLY=()
	_tare_table
	_tare_join_words
	if ((${#words[@]} == 2)) || [[ ${#words[@]} == 3 && ${words[1]} == help ]]; then
		_tare_offer_words_of tare "${words[${#words[@]} - 1]}"
	else
		_tare_offer_for_command
	fi
	return 0
}

complete -F _tare tare
