#!/bin/sh
# Usage: assemble.sh PAGE_DIRECTORY LIBRARY_DIRECTORY
# Prints page.html with each @NAME@ line filled in, but for @DATA@.
set -eu
page=$1
library=$2

styles() {
	cat "$page"/*.css
}

# The files share one scope. Only main.js runs anything as it loads, so it comes last.
scripts() {
	cat "$library/d3-flamegraph.min.js"
	echo
	for file in "$page"/*.js; do
		[ "$file" = "$page/main.js" ] || cat "$file"
	done
	cat "$page/main.js"
}

# An element's text starts with the line break after its opening tag.
digest() {
	{ echo; "$1"; } | sha256sum | cut -c1-64 | tr a-f A-F | basenc -d --base16 | base64
}

# The browser runs only this script and this style sheet, and loads nothing.
policy() {
	printf '<meta http-equiv="Content-Security-Policy" content="%s %s %s">\n' \
		"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:;" \
		"script-src 'sha256-$(digest scripts)';" "style-src 'sha256-$(digest styles)'"
}

while IFS= read -r line; do
	case $line in
	@POLICY@) policy ;;
	@STYLES@) styles ;;
	@SCRIPTS@) scripts ;;
	@LICENCES@) cat "$library"/LICENSE* ;;
	*) printf '%s\n' "$line" ;;
	esac
done <"$page/page.html"
