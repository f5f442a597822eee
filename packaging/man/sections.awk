# Picks sections out of the pages in docs/, as Markdown.
#
# With `command`, it is the section headed "tare COMMAND". If a page's title names the command, it is
# all of that page but the sections of other commands.
# With `wanted` or `unwanted`, it is the sections whose headings match the one and not the other.
# The text before a page's first section counts as headed "Overview".

function names_command(heading) {
	return heading " " ~ ("tare " command "[^a-z]")
}

function is_wanted(heading) {
	if (command == "")
		return heading ~ wanted && (unwanted == "" || heading !~ unwanted)
	return heading ~ /^`?tare [a-z]+/ ? names_command(heading) : names_command(title)
}

/^```/ { in_code = !in_code }

!in_code && /^##? / {
	heading = substr($0, length($1) + 2)
	if ($1 == "#") {
		title = heading
		heading = "Overview"
	}
	is_shown = is_wanted(heading)
	if (is_shown && !(FILENAME in is_cited)) {
		is_cited[FILENAME] = 1
		page = FILENAME
		sub(/.*\//, "", page)
		source = "[](" page ")"
	}
	if (is_shown && command != "" && (heading == "Overview" || names_command(heading)))
		$0 = has_details++ ? "" : "\n## Details" source
	else
		$0 = "\n## " heading source
	source = ""
}

is_shown { print }
