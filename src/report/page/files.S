/* The page's files, as strings. */
.macro string name, file
	.globl \name
	.hidden \name
\name:
	.incbin "\file"
	.byte 0
.endm

	.section .rodata
	string page_html, page.html
	string page_css, page.css
	string page_js, page.js

	.section .note.GNU-stack, "", @progbits
