# Turns what help.awk makes of a command's --help into the first sections of its page, in Markdown.

BEGIN { FS = "\t" }

function row(term, meaning) {
	gsub(/\|/, "\\|", term)
	gsub(/\|/, "\\|", meaning)
	return "| `" term "` | " meaning " |\n"
}

function section(title, body) {
	if (body != "")
		printf "## %s\n\n%s\n", title, body
}

function code(lines) {
	return lines == "" ? "" : "```\n" lines "```\n"
}

$1 != "literal" && literals != "" {
	description = description code(literals) "\n"
	literals = ""
}

$1 == "usage" { usage = usage $2 "\n" }
$1 == "text" { description = description $2 "\n\n" }
$1 == "literal" { literals = literals $2 "\n" }
$1 == "example" { examples = examples $2 "\n" }
$1 == "command" { commands = commands "| `tare-" $2 "`(1) | " $3 " |\n" }
$1 == "heading" && $2 != "Flags" { flags = flags "\n### " $2 "\n\n" }
$1 == "heading" && $2 == "Flags" && flags != "" { flags = flags "\n### Others\n\n" }
$1 == "flags" { flags = flags (previous == "flags" ? "" : "\n| Flag | |\n") row($2, $3) }

{ previous = $1 }

END {
	section("Synopsis", code(usage))
	section("Description", description code(literals))
	section("Commands", commands == "" ? "" : "| Command | |\n" commands)
	section("Options", flags)
	section("Examples", code(examples))
}
