# Turns the Markdown that docs/ is written in into the body of a man page: headings, paragraphs,
# lists, tables, code, bold and links. A table becomes a list of definitions, which fits any width.
# Of a link only the text is left, so the pages that were linked to are named at the end.
#
# Variables: `also`, the man pages to see; `documents`, the folder that docs/ is installed as.

function replace_all(text, old, new,    at, done) {
	while ((at = index(text, old))) {
		done = done substr(text, 1, at - 1) new
		text = substr(text, at + length(old))
	}
	return done text
}

function escape(text) {
	text = replace_all(text, "\\", "\\e")
	text = replace_all(text, "'", "\\(aq")
	text = replace_all(text, "\"", "\\(dq")
	text = replace_all(text, "`", "\\(ga")
	text = replace_all(text, "^", "\\(ha")
	text = replace_all(text, "~", "\\(ti")
	return replace_all(text, "-", "\\-")
}

function drop_links(text,    link, middle, done) {
	while (match(text, /\[[^]]*\]\([^) ]*\)/)) {
		link = substr(text, RSTART, RLENGTH)
		done = done substr(text, 1, RSTART - 1)
		text = substr(text, RSTART + RLENGTH)
		middle = index(link, "](")
		done = done substr(link, 2, middle - 2)
		if (match(link, /\([a-z0-9-]+\.md/))
			mention(substr(link, RSTART + 1, RLENGTH - 1))
	}
	return done text
}

function mention(page) {
	if (!(page in is_mentioned))
		mentioned = mentioned (mentioned == "" ? "" : ", ") page
	is_mentioned[page] = 1
}

# What is between backquotes is bold, and a long list in it may break after any comma.
function inline(text,    parts, count, i, part, done, is_bold) {
	count = split(drop_links(text), parts, "`")
	for (i = 1; i <= count; i++) {
		part = escape(parts[i])
		if (i % 2 == 0)
			part = "\\fB" (length(part) > 40 ? replace_all(part, ",", ",\\:") : part) \
				(is_bold ? "" : "\\fR")
		while (i % 2 && match(part, /\*\*/)) {
			is_bold = !is_bold
			part = substr(part, 1, RSTART - 1) (is_bold ? "\\fB" : "\\fR") \
				substr(part, RSTART + 2)
		}
		done = done part
	}
	return done
}

# Stops are 8 columns apart, but an indent is drawn half as wide.
function expand_tabs(line,    indent, at) {
	indent = match(line, /^\t+/) ? RLENGTH : 0
	while ((at = index(line, "\t")))
		line = substr(line, 1, at - 1) substr("        ", (at - 1) % 8 + 1) substr(line, at + 1)
	return substr(line, 4 * indent + 1)
}

function say(line) {
	print (line ~ /^\./ ? "\\&" : "") line
	is_fresh = 0
}

function start_paragraph() {
	if (!is_fresh)
		print ".PP"
}

function finish_paragraph() {
	if (paragraph != "")
		say(inline(paragraph))
	paragraph = ""
}

function split_row(line, cells,    count, i) {
	line = replace_all(line, "\\|", "\001")
	count = split(line, cells, / *\| */)
	for (i = 2; i < count; i++)
		cells[i - 1] = replace_all(cells[i], "\001", "|")
	return count - 2
}

# With more than two columns, each cell is labelled with its column's title.
function say_row(line,    cells, count, i, has_text) {
	count = split_row(line, cells)
	print ".TP"
	say(cells[1] == "" ? "\\&" : inline(cells[1]))
	for (i = 2; i <= count; i++) {
		if (cells[i] == "")
			continue
		if (has_text++)
			print ".br"
		say((count > 2 && titles[i] != "" ? inline(titles[i]) ": " : "") inline(cells[i]))
	}
}

function say_titles(line,    count, text) {
	count = split_row(line, titles)
	text = titles[1] (count == 2 && titles[1] != "" && titles[2] != "" ? " / " : "") \
		(count == 2 ? titles[2] : "")
	if (text == "" || text == titles[1])
		return
	start_paragraph()
	say("\\fI" escape(replace_all(drop_links(text), "`", "")) "\\fR")
}

/^```/ {
	finish_paragraph()
	in_code = !in_code
	if (in_code)
		start_paragraph()
	print (in_code ? ".RS 4\n.EX" : ".EE\n.RE")
	next
}

in_code { say(escape(expand_tabs($0))); next }

/^<!--.*-->$/ || /^!\[/ || /^\|[-| :]*-[-| :]*$/ { next }

/^\|/ {
	finish_paragraph()
	if (in_table)
		say_row($0)
	else
		say_titles($0)
	in_table = 1
	next
}

{ in_table = 0 }

/^$/ { finish_paragraph(); next }

/^#+ / {
	finish_paragraph()
	title = replace_all(drop_links(substr($0, length($1) + 2)), "`", "")
	print (length($1) > 2 ? ".SS " escape(title) : ".SH " escape(toupper(title)))
	is_fresh = 1
	next
}

/^(-|[0-9]+\.) / {
	finish_paragraph()
	print ".IP " ($1 == "-" ? "\\(bu 2" : $1 " 4")
	paragraph = substr($0, length($1) + 2)
	next
}

{
	if (paragraph == "")
		start_paragraph()
	sub(/^ +/, "")
	paragraph = paragraph (paragraph == "" ? "" : " ") $0
}

END {
	finish_paragraph()
	print ".SH SEE ALSO"
	say(inline(also))
	if (mentioned != "") {
		print ".PP"
		say("In " inline("`" documents "`") ", under the folder that tare is installed in: " \
			escape(mentioned) ".")
	}
}
