# Reads what `tare [COMMAND] --help` prints, for the man pages and the completion. It writes a line
# for each part, with tabs between the fields:
#
#	usage LINE	text PARAGRAPH		heading TEXT		literal LINE
#	example LINE	command NAME MEANING	flags TERM MEANING

BEGIN { OFS = "\t" }

function trim(text) {
	sub(/^ +/, "", text)
	sub(/ +$/, "", text)
	return text
}

function finish_entry() {
	if (term != "")
		print (heading == "Commands" ? "command" : "flags"), term, trim(meaning)
	term = meaning = ""
}

function finish_paragraph() {
	if (paragraph != "")
		print "text", trim(paragraph)
	paragraph = ""
}

# Two spaces end the term. So does, in a crowded line, a word that is neither a flag nor its value.
function start_entry(line,    gap, words, count, i, may_be_value) {
	gap = index(line "  ", "  ")
	count = split(substr(line, 1, gap - 1), words, " ")
	for (i = 1; i <= count; i++) {
		if (i > 1 && words[i] !~ /^(-|[A-Z]+$)/ && !may_be_value)
			break
		may_be_value = words[i] ~ /^-.*[^,]$/
		term = trim(term " " words[i])
	}
	for (; i <= count; i++)
		meaning = meaning " " words[i]
	meaning = meaning " " trim(substr(line, gap))
}

/^Usage: / || (in_usage && /^ +tare /) {
	in_usage = 1
	sub(/^Usage:/, "")
	print "usage", trim($0)
	next
}

/^$/ || /^[^ ]/ {
	in_usage = 0
	finish_entry()
	if ($0 == "") {
		finish_paragraph()
		heading = ""
	}
	paragraph = trim(paragraph " " $0)
	next
}

paragraph ~ /:$/ {
	heading = substr(paragraph, 1, length(paragraph) - 1)
	paragraph = ""
	if (heading != "Examples" && heading != "Commands")
		print (/^  -/ ? "heading" : "text"), heading (/^  -/ ? "" : ":")
}

{ finish_paragraph() }

heading == "Examples" { print "example", trim($0); next }

/^   / && term != "" { meaning = meaning " " trim($0); next }

/^  -/ || heading == "Commands" {
	if (term !~ /(,| and)$/)
		finish_entry()
	start_entry(trim($0))
	next
}

{ print "literal", trim($0) }

END {
	finish_entry()
	finish_paragraph()
}
