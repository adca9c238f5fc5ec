# Usage: prepare.sh FEATURE COMMIT PACKAGE FILE...
# Checks out COMMIT with FILEs as they were before it, and writes the patch that leads back and a plan of one story.
feature=$1 commit=$2 package=$3
shift 3
git config user.name Replay
git config user.email replay@example.invalid
git checkout -qf --detach "$commit"

# Only this package's tests are run, so the others are taken out.
git ls-files | grep -E '_test\.go$|/testdata/' | grep -vE "^$package/([^/]*$|testdata/)" | git update-index --force-remove --stdin
after=$(git write-tree)
git reset -q "$commit^" -- "$@"
# go test needs a package to be there, so a new one starts as an empty file.
if ! git ls-files | grep -q "^$package/[^/]*\.go$"; then
	first=$(printf '%s\n' "$@" | grep '\.go$' | grep -v '_test\.go$' | head -1)
	git update-index --add --cacheinfo "100644,$(grep -m1 '^package ' "$first" | git hash-object -w --stdin),$first"
fi
git commit -qm "Before $feature"
git reset -q --hard
git clean -qfd
git diff --binary HEAD "$after" >"$STAGE/patch"
printf '%s\n' "$@" >"$STAGE/files"

mkdir -p ".nax/features/$feature"
echo '{"userStories": [{"id": "A", "title": "Replay the change", "routing": {"testStrategy": "tdd-simple"}}]}' >".nax/features/$feature/prd.json"
cat >.nax/config.json <<EOF
{
  "agent": {"default": "replay"},
  "agents": {"replay": {"type": "command", "command": ["sh", "$STAGE/agent.sh"]}},
  "autoMode": {"escalation": {"tierOrder": [{"tier": "fast", "attempts": 1}]}},
  "quality": {"commands": {"test": "go test -vet=off ./$package"}},
  "execution": {"maxParallelChecks": 1},
  "workspace": {"setup": ""}, "sandbox": {"enabled": false}, "acceptance": {"enabled": false}
}
EOF
