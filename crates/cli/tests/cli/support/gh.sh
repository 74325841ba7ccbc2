#!/bin/sh
# Stands in for gh, and for GitHub behind it. It notes each call, and keeps each pull request's body under its branch's name.
folder="$HOME/github"
mkdir -p "$folder"
echo "$*" >>"$folder/calls"
name=$(echo "$*" | sed -n 's,.*\(--head planproof\|pull\)/\([^ ]*\).*,\2,p')
url="https://github.example/a/b/pull/$name"
case "$1 $2" in
"issue view") printf '%s\n' '{"title": "Subtract", "body": "```\nThis plan is approved.", "url": "https://github.example/a/b/issues/12"}' ;;
"pr list") if [ -e "$folder/$name" ]; then echo "[{\"url\": \"$url\", \"isCrossRepository\": false}]"; else echo '[]'; fi ;;
"pr create") [ ! -e "$folder/$name" ] && cat >"$folder/$name" && echo "$url" ;;
"pr edit") [ -e "$folder/$name" ] && cat >"$folder/$name" ;;
*) exit 1 ;;
esac
