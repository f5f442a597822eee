# Turns what help.awk makes of every --help into the table that both shells complete from. Each help
# comes after a line "of COMMAND", where the command is "tare" for the first.
#
# A row is quoted for the shell, and is "COMMAND WORD VALUE MEANING". WORD is a flag, a command of
# tare, or "..." for the operands. VALUE is "-" for none, or else choices with "|" between them, after
# a "=" if the value is optional. A choice is a word, or one of these:
#
#	FILE FOLDER VARIABLE TEXT
#	EVENTS	names from `tare list`, with commas between them
#	PROFILE	a name from `tare doctor --cpu list`
#	KIND	a kind of event
#	COMMAND	a program and its arguments; PROGRAM is the same, but only after "--"

BEGIN {
	FS = "\t"
	choices["FILE"] = choices["FILE[@BASE]"] = choices["PATH"] = choices["OLD"] = "FILE"
	choices["FOLDER"] = "FOLDER"
	choices["EVENT"] = choices["EVENTS"] = "EVENTS"
	choices["CPU"] = "PROFILE|host|FILE"
	choices["LEVEL"] = "x86-64-v1|x86-64-v2|x86-64-v3|x86-64-v4|host"
	choices["NAME[=VALUE]"] = "VARIABLE"
}

# Values are named by the placeholder, as in "on|off|CPU", or by the meaning, as in "a, b or c".
function value_of(placeholder, meaning,    words, count, i, list) {
	if (placeholder in choices)
		return choices[placeholder]
	if (placeholder ~ /[|]/) {
		list = placeholder
	} else {
		sub(/^[a-z ]+: /, "", meaning)
		sub(/[;.:(].*/, "", meaning)
		if (meaning ~ /^([a-z0-9-]+, )*[a-z0-9-]+ or [a-z0-9-]+ ?$/)
			list = meaning
	}
	count = split(list, words, /[|]|, | or | $/)
	list = ""
	for (i = 1; i <= count; i++)
		if (words[i] ~ /^[a-z0-9]/)
			list = list (list == "" ? "" : "|") words[i]
	return list == "" ? "TEXT" : list
}

function add(word, value, meaning,    key) {
	key = command " " word
	if (!(key in values))
		keys[++key_count] = key
	values[key] = value
	meanings[key] = meaning
}

# In "-e, --event EVENTS" the placeholder is of both flags.
function add_flags(term, meaning,    words, count, i, value) {
	count = split(term, words, /,? (and )?/)
	value = "-"
	for (i = count; i >= 1; i--) {
		if (words[i] !~ /^-/) {
			value = value_of(words[i], meaning)
		} else if (match(words[i], /\[=.*\]$/)) {
			value = substr(words[i], RSTART + 2, RLENGTH - 3)
			words[i] = substr(words[i], 1, RSTART - 1)
			add(words[i], "=" value_of(value, meaning), meaning)
			value = "-"
		} else {
			add(words[i], value, meaning)
		}
		source[command " " words[i]] = meaning == "" ? heading : meaning
	}
	if (match(meaning, /\(also --[a-z-]+\)/))
		add(substr(meaning, RSTART + 6, RLENGTH - 7), value, meaning)
}

function add_usage(line,    term, operands) {
	if (line ~ / COMMAND \[ARGUMENTS\]/)
		operands = "COMMAND"
	else if (line ~ /-- PROGRAM/)
		operands = "PROGRAM|FILE"
	else if (line ~ /\[WORD\]/)
		operands = "KIND|EVENTS"
	while (match(line, /\[-[-a-z]+ [^]]*\]/)) {
		term = substr(line, RSTART + 1, RLENGTH - 2)
		line = substr(line, 1, RSTART - 1) substr(line, RSTART + RLENGTH)
		add_flags(term ~ /^-o / ? "-o, --output FILE" : term, "")
	}
	if (operands == "" && line ~ /FILE|OLD/)
		operands = "FILE"
	if (operands != "")
		add("...", operands, "")
}

$1 == "of" {
	command = $2
	heading = ""
	add_flags("-h, --help", "show the flags, and examples")
	if (command == "tare")
		add("help", "-", "show a command's flags")
}

$1 == "usage" { add_usage($2) }
$1 == "heading" { heading = $2 }
$1 == "command" { add($2, "-", $3) }
$1 == "flags" { add_flags($2, $3) }

# A flag that is "as in" another command has the value and the meaning that it has there.
END {
	for (i = 1; i <= key_count; i++) {
		key = origin = keys[i]
		if (match(source[key], /as in 'tare [a-z]+'$/))
			origin = substr(source[key], RSTART + 12, RLENGTH - 13) substr(key, index(key, " "))
		if (!(origin in values))
			origin = key
		row = key " " values[origin] " " meanings[origin]
		gsub(/'/, "'\"'\"'", row)
		print "\t\t'" row "'"
	}
}
