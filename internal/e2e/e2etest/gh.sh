#!/bin/sh
# A stand-in for the GitHub CLI, with at most one pull request, whose state and body are files in $STAGE.
# Like the real one, it refuses a second pull request, a branch that is not pushed, and flags that it does not have.
refuse() { echo "$*" >&2; exit 1; }
echo "$*" >>"$STAGE/gh.calls"
[ -e "$STAGE/gh.down" ] && refuse "HTTP 502 with the token $GH_TOKEN"
[ "$1" = pr ] || refuse "unknown command $1"
verb=$2 state=ready url=https://forge.invalid/pull/7
shift 2
while [ $# -gt 0 ]; do
	case "$verb $1" in
	"list --head" | "create --head") head=$2 && shift ;;
	"list --state" | "list --json" | "create --title" | "create --base") shift ;;
	"create --body-file" | "edit --body-file") cat "$2" >"$STAGE/pr.body" && shift ;;
	"create --draft" | "ready --undo") state=draft ;;
	"edit 7" | "ready 7") ;;
	*) refuse "unknown argument $1" ;;
	esac
	shift
done
case $verb in
list)
	fork='{"number": 3, "url": "https://forge.invalid/pull/3", "isDraft": false, "isCrossRepository": true}'
	[ -e "$STAGE/pr.state" ] || { echo "[$fork]" && exit; }
	draft=false
	grep -q draft "$STAGE/pr.state" && draft=true
	echo "[$fork, {\"number\": 7, \"url\": \"$url\", \"isDraft\": $draft, \"isCrossRepository\": false}]"
	;;
create)
	[ -e "$STAGE/pr.state" ] && refuse "a pull request for branch $head already exists"
	git ls-remote --exit-code origin "refs/heads/$head" >/dev/null || refuse "the branch $head is not pushed"
	echo "$state" >"$STAGE/pr.state"
	echo "$url"
	;;
ready) echo "$state" >"$STAGE/pr.state" ;;
esac
