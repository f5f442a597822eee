# Reads a public header's declarations, from the line that matches `from` up to the one that matches
# `until`. With `list` it writes the names of the functions, one a line. Otherwise it writes the first
# sections of a man page, in Markdown: the header's opening comment, each function with its
# comment, and the types and constants as the header has them.

BEGIN { in_range = from == "" }

function plain(line) {
	gsub(/TARE_API |TARE_CALL /, "", line)
	sub(/void\(\*/, "void (*", line)
	return line
}

# A comment's indented lines are code.
function prose(comment,    lines, count, i, line, in_code, done) {
	count = split(comment, lines, "\n")
	for (i = 1; i <= count; i++) {
		line = lines[i]
		sub(/ ?\*\/$/, "", line)
		sub(/^(\/\*| \*) ?/, "", line)
		if ((line ~ /^\t/) != in_code + 0 && line != "") {
			in_code = !in_code
			done = done "```\n"
		}
		if (line != "" || !in_code)
			done = done (in_code ? substr(line, 2) : line) "\n"
	}
	return done (in_code ? "```\n" : "")
}

# Writes the functions that share a comment as rows of a table, with the comment in the last.
function finish_functions() {
	if (rows != "") {
		gsub(/\n+/, " ", remark)
		gsub(/\|/, "\\|", remark)
		functions = functions "| | |\n" rows " " remark "|\n\n"
	}
	rows = remark = ""
}

# A comment is of the next function alone, unless it speaks of several.
function add_function(text) {
	match(text, /[a-z0-9_]+\(/)
	names = names substr(text, RSTART, RLENGTH - 1) "\n"
	if (comment != "" || remark !~ /^\n?(These|Each) /) {
		finish_functions()
		remark = prose(comment)
	}
	gsub(/\n[\t ]*/, " ", text)
	rows = rows (rows == "" ? "" : " |\n") "| `" text "` |"
}

function add_declaration(text) {
	if (text ~ /^(typedef|#)/ || text ~ /[{]/)
		types = types (has_gap && types != "" ? "\n" : "") comment text "\n"
	else
		add_function(text)
	comment = ""
	has_gap = 0
}

from != "" && $0 ~ from { in_range = 1 }
until != "" && $0 ~ until { exit }

in_comment || (declaration == "" && /^\/\*/) {
	comment = (in_comment ? comment : "") $0 "\n"
	in_comment = $0 !~ /\*\/$/
	if (!in_comment && in_range && opening == "") {
		opening = comment
		comment = ""
	}
	next
}

!in_range { next }

declaration == "" && /^#define [A-Z0-9_]*[A-Z0-9] +([-(0-9]|U?INT64)/ { add_declaration($0); next }

declaration != "" || /^(TARE_API|typedef|(struct|enum) .*[{]|[a-z].*[ *]pmu_[a-z_]+\()/ {
	declaration = declaration (declaration == "" ? "" : "\n") plain($0)
	if ($0 ~ /^[}].*;/ || (declaration !~ /[{]/ && $0 ~ /;$/)) {
		add_declaration(declaration)
		declaration = ""
	}
	next
}

{
	finish_functions()
	# A comment that stands alone is of the functions after it.
	if ($0 == "" && comment != "" && comment !~ /^\/\* ----/)
		functions = functions prose(comment) "\n"
	comment = ""
	has_gap = 1
}

END {
	finish_functions()
	if (list)
		printf "%s", names
	else
		printf "## Description\n\n%s\n## Declarations\n\n%s\n## Types and constants\n\n```\n%s```\n",
			prose(opening), functions, types
}
