# shellcheck shell=bash
# Creates the sandbox's git repositories around files that are already there. git_setup.c appends
# the calls to these functions, for each submodule before the repository that contains it. Simple
# files are written directly, because each run of git costs milliseconds.
# A line of output that starts with "reins-warning: " goes to the user and the model.
set -e
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
top=$PWD filter_data=$PWD/.git/reins-filter own_files=0

no_git='reins-warning: the VM has no git, so the workspace is no repository there'

# An image may have no programs except bash.
if ! command -v mkdir >/dev/null; then
    echo "$no_git"
    exit
fi

# A project's tests may commit in repositories of their own, so git needs a global identity.
# Only the sandbox's own home is changed, because any other home belongs to a real user.
if [ "$HOME" = /home/agent ] && [ ! -e ~/.gitconfig ] && [ -w ~ ]; then
    printf '%s\n' '[user]' 'name = reins' 'email = reins@example.invalid' >~/.gitconfig
fi

# Arguments: the folder, the object format, and the branch or nothing.
begin_repository() {
    mkdir -p "$top/$1"/.git/{objects,refs/heads,refs/tags,info}
    cd "$top/$1"
    branch=$3
    printf '%s\n' '[core]' 'filemode = true' 'bare = false' 'fsync = none' \
        'logallrefupdates = true' 'safecrlf = false' '[user]' 'name = reins' \
        'email = reins@example.invalid' '[gc]' 'auto = 0' '[maintenance]' 'auto = false' >.git/config
    configure core excludesfile "$top/.git/info/global-exclude"
    configure core attributesfile "$top/.git/info/global-attributes"
    local version=0
    if [ "$2" != sha1 ]; then
        version=1
        configure extensions objectformat "$2"
    fi
    if [ -e .git/objects/pack/pack-base.promisor ]; then
        # Git also reads this extension in format version 0. With version 1, libgit2 would reject
        # it.
        configure extensions partialclone origin
    fi
    configure core repositoryformatversion $version
    echo "ref: refs/heads/${branch:-main}" >.git/HEAD
}

# Arguments: the section, the key and the value.
configure() {
    local value=${3//\\/\\\\}
    printf '[%s]\n%s = "%s"\n' "$1" "$2" "${value//\"/\\\"}" >>.git/config
}

write_info() {
    printf %s "$2" >".git/info/$1"
}

# Arguments: "exclude" or "attributes", and the rules.
use_own_global_file() {
    local file=$top/.git/info/global-$1-$((own_files += 1))
    mkdir -p "${file%/*}"
    printf %s "$2" >"$file"
    configure core "${1%s}sfile" "$file"
}

has_history() {
    [ -e .git/objects/pack/pack-base.pack ]
}

write_ref() {
    [ -d ".git/${1%/*}" ] || mkdir -p ".git/${1%/*}"
    echo "$2" >".git/$1"
}

add_ref() {
    ! has_history || write_ref "$@"
}

set_head() {
    if [ "$branch" ]; then write_ref "refs/heads/$branch" "$1"; else echo "$1" >.git/HEAD; fi
    echo "$1" >.git/reins-start
}

# The user's filter may need their keys, so a lookup table replaces it: each file's content is
# paired with the blob that HEAD has for it. Any other content passes through unchanged.
write_stand_in_filter() {
    mkdir -p "$filter_data"/{clean,smudge,content}
    cat >"$filter_data/run" <<'END'
data=${0%/*} input=$(mktemp) other=
trap 'rm -f "$input"' EXIT
cat >"$input"
table=$data/$1/$(git hash-object --no-filters "$input")
[ "$1" = clean ] || [ -e "$table" ] || table=$data/$1/$(tr -d '\r' <"$input" | git hash-object --stdin)
[ ! -e "$table" ] || while IFS= read -r -d '' pair; do
    [ "$other" ] && [ "${pair#* }" != "$2" ] || other=${pair%% *}
done <"$table"
if [ -z "$other" ]; then cat "$input"
elif [ "$1" = clean ]; then git cat-file blob "$other"
else cat "$data/content/$other"; fi
END
}

pair_filtered_files() {
    local entry blob path content
    git ls-files -z --stage -- ":(attr:filter=$1)" | while IFS= read -r -d '' entry; do
        path=${entry#*$'\t'} blob=${entry#* } blob=${blob%% *}
        if [ -L "$path" ] || [ ! -f "$path" ]; then continue; fi
        content=$(git hash-object --no-filters -- "$path")
        cp -- "$path" "$filter_data/content/$content"
        printf '%s %s\0' "$blob" "$path" >>"$filter_data/clean/$content"
        printf '%s %s\0' "$content" "$path" >>"$filter_data/smudge/$blob"
    done
}

add_filter() {
    local section="filter \"$1\"" run
    echo "$1" >>.git/reins-filters
    if [ "$1" = lfs ] && command -v git-lfs >/dev/null; then
        configure "$section" process 'git-lfs filter-process'
        configure "$section" clean 'git-lfs clean -- %f'
        configure "$section" smudge 'git-lfs smudge -- %f'
        configure lfs skipdownloaderrors true
    else
        write_stand_in_filter
        pair_filtered_files "$1"
        printf -v run 'bash %q' "$filter_data/run"
        configure "$section" clean "$run clean %f"
        configure "$section" smudge "$run smudge %f"
    fi
    configure "$section" required true
}

# Git treats a submodule with a missing folder as deleted, and a base has no empty folders.
make_submodule_folders() {
    local entry
    git ls-files -z --stage -t | { grep -z '^H 160000' || true; } | while IFS= read -r -d '' entry; do
        mkdir -p -- "${entry#*$'\t'}" 2>/dev/null || true
    done
}

# Arguments: the list of files, then options for git.
add_listed() {
    git "${@:2}" update-index --add --replace -z --stdin <"$top/$1"
}

# Git refuses to add a file that is not in the encoding which its attributes name.
with_any_encoding() {
    "$@" && return
    echo '* -working-tree-encoding' >>.git/info/attributes
    "$@"
    echo 'reins-warning: a file is not in its working-tree-encoding, so git in the sandbox converts no encoding'
}

# Arguments: the message, the date, and options for commit-tree.
commit_index() {
    local tree commit
    tree=$(git write-tree --missing-ok)
    commit=$(GIT_AUTHOR_DATE="$2 +0000" GIT_COMMITTER_DATE="$2 +0000" \
        git commit-tree -m "$1" "${@:3}" "$tree")
    set_head "$commit"
}

# Arguments: the list of the repository's files, HEAD's commit, and the names of its filters.
# Differences from HEAD are committed, so that undoing a change returns to the job's base.
fill_from_history() {
    local name
    set_head "$2"
    git read-tree HEAD
    if [ -e .git/info/sparse-checkout ]; then
        git sparse-checkout reapply 2>/dev/null
        git ls-files -z -t | sed -zn 's/^S //p' >.git/reins-skipped
    fi
    if [ -e .gitmodules ]; then make_submodule_folders; fi
    for name in "${@:3}"; do add_filter "$name"; done
    with_any_encoding git add --update
    with_any_encoding add_listed "$1"
    git diff-index --cached --quiet --ignore-submodules=none HEAD -- ||
        commit_index "The user's uncommitted work" "$(git log -1 --format=%ct)" -p HEAD
}

# A bigFileThreshold of 0 puts all files into one pack, which is much faster than loose objects.
fill_from_files() {
    branch=${branch:-main}
    rm -f .git/info/sparse-checkout
    with_any_encoding add_listed "$1" -c core.bigFileThreshold=0 -c core.compression=0
    commit_index 'The project as the job found it' 946684800
}

fill_repository() {
    if ! command -v git >/dev/null; then
        echo "$no_git"
        rm -rf .git/objects
    elif has_history; then
        fill_from_history "$@"
    else
        fill_from_files "$@"
    fi
    rm "$top/$1"
}

# Moves each submodule's repository into .git/modules, as in a clone, so that it survives when its
# folder is removed. If git cannot parse .gitmodules, the submodules still work where they are.
register_submodules() {
    if [ ! -e .gitmodules ] || ! command -v git >/dev/null; then return; fi
    git submodule --quiet init -- "$@" &>/dev/null || true
    git submodule --quiet absorbgitdirs -- "$@" &>/dev/null || true
}
