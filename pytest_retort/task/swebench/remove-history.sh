#!/bin/sh
# Run while a row's image is built: leaves the repository here with no history but that of the
# commit $1, and the tags in it, from which projects take their version.
set -eu
scratch=$(mktemp -d)
export HOME="$scratch" XDG_CONFIG_HOME="$scratch"
git config --global safe.directory '*'
base=$(git rev-parse --verify --quiet "$1^{commit}") || {
    echo "The repository in $PWD does not have the row's base_commit, $1." >&2
    exit 1
}

# Published images keep their own set-up in one commit on top.
if [ "$(git rev-parse HEAD)" != "$base" ] && [ "$(git log -1 --format='%P %s')" != "$base SWE-bench" ]; then
    git reset --quiet --hard "$base"
fi

git update-ref refs/heads/retort-start HEAD
git clone --quiet --bare --single-branch --branch retort-start "file://$PWD" "$scratch/history"
owner=$(stat -c %u:%g .git)
find .git -mindepth 1 -maxdepth 1 ! -name modules -exec rm -rf {} +
cp -R "$scratch/history/." .git
git config core.bare false
git remote remove origin
git branch -m main
git reset --quiet
chown -R "$owner" .git
rm -rf "$scratch"
