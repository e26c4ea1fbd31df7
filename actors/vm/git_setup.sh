# shellcheck shell=bash
# Creates the sandbox's git repositories around files that are already there. git_setup.c appends
# the calls to these functions, for each submodule before the repository that contains it. Simple
# files are written directly, because each run of git costs milliseconds.
# The result is the same whether or not git_setup_reuse.sh has left parts of an earlier base.
# A line of output that starts with "reins-warning: " goes to the user and the model.
set -e
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
# Otherwise glibc shrinks and grows the heap for each file that git stores.
export MALLOC_TOP_PAD_=4194304
shopt -s nullglob
top=$PWD filter_data=$PWD/.git/reins-filter own_files=0

no_git='reins-warning: the VM has no git, so the workspace is no repository there'

# An image may have no programs except bash.
if ! command -v mkdir >/dev/null; then
    echo "$no_git"
    exit
fi

# A reused submodule's repository is still in its parent's .git/modules, and .git has only what was
# uploaded. It stays there unless a .gitmodules file has changed, because a move would copy it.
rejoin_repository() {
    { read -r git_dir && read -r worktree_setting; } <.git/reins-moved
    rm .git/reins-moved
    cp -R .git/. "$git_dir"
    rm -r .git
    read -r _ old_layout <"$git_dir/reins-settings"
    if [ "$old_layout" = "$layout" ]; then
        echo "gitdir: $git_dir" >.git
    else
        mv "$git_dir" .git
        git_dir=.git worktree_setting=
    fi
}

forget_files() {
    rm -rf "$git_dir"/{index,reins-packs,objects/??}
    has_history || rm -rf "$git_dir"/{objects/*,reins-start}
}

# An earlier base's index is right for the files that have not changed, as long as git would store
# them in the same way.
check_earlier_base() {
    local old_settings
    read -r old_settings old_layout <"$git_dir/reins-settings"
    [ "$old_settings" = "$settings" ] || forget_files
    [ "$old_layout" = "$layout" ] || rm -rf "$git_dir/modules"
}

# Arguments: the folder, its list of files, the object format, the branch or nothing, and the
# folders of the refs.
begin_repository() {
    local ref_folders=("${@:5}")
    [ -d "$top/$1" ] || mkdir -p "$top/$1"
    cd "$top/$1"
    list=$top/$2 object_format=$3 branch=$4 git_dir=.git worktree_setting=
    read -r -d '' settings layout pack_limit file_count <"$list"
    if [ -e .git/reins-moved ]; then rejoin_repository; fi
    if [ -e "$git_dir/reins-settings" ]; then check_earlier_base; fi
    has_history || ref_folders=("$5")
    mkdir -p "$git_dir"/{objects,refs/heads,refs/tags,info} "${ref_folders[@]/#/$git_dir/}"
    echo "$settings $layout" >"$git_dir/reins-settings"
    printf '%s\n' '[core]' 'filemode = true' 'bare = false' 'fsync = none' \
        'logallrefupdates = true' 'safecrlf = false' '[user]' 'name = reins' \
        'email = reins@example.invalid' '[gc]' 'auto = 0' '[maintenance]' 'auto = false' \
        >"$git_dir/config"
    configure core excludesfile "$top/.git/info/global-exclude"
    configure core attributesfile "$top/.git/info/global-attributes"
    local version=0 promisors=("$git_dir"/objects/pack/*.promisor)
    if [ "$object_format" != sha1 ]; then
        version=1
        configure extensions objectformat "$object_format"
    fi
    if [ ${#promisors[@]} != 0 ]; then
        # Git also reads this extension in format version 0. With version 1, libgit2 would reject
        # it.
        configure extensions partialclone origin
    fi
    configure core repositoryformatversion $version
    echo "ref: refs/heads/${branch:-main}" >"$git_dir/HEAD"
}

# Keeps the next base from using this one's index.
forbid_reuse() {
    echo "none $layout" >"$git_dir/reins-settings"
}

# Arguments: the section, the key and the value.
configure() {
    local value=${3//\\/\\\\}
    printf '[%s]\n%s = "%s"\n' "$1" "$2" "${value//\"/\\\"}" >>"$git_dir/config"
}

write_info() {
    printf %s "$2" >"$git_dir/info/$1"
}

# Arguments: "exclude" or "attributes", and the rules.
use_own_global_file() {
    local file=$top/.git/info/global-$1-$((own_files += 1))
    mkdir -p "${file%/*}"
    printf %s "$2" >"$file"
    configure core "${1%s}sfile" "$file"
}

has_history() {
    [ -e "$git_dir/packed-refs" ]
}

add_ref() {
    ! has_history || echo "$2" >"$git_dir/$1"
}

# Arguments: the URL, the default branch or nothing, and a variable with the password or nothing.
add_origin() {
    local tracking=refs/remotes/origin section="branch \"${branch//\"/\\\"}\""
    configure 'remote "origin"' url "$1"
    configure 'remote "origin"' fetch "+refs/heads/*:$tracking/*"
    if [ "$3" ]; then
        configure "credential \"$1\"" helper "!f() { printf 'username=x-access-token\\npassword=%s\\n' \"\$$3\"; }; f"
    fi
    if [ -f "$git_dir/$tracking/$2" ]; then echo "ref: $tracking/$2" >"$git_dir/$tracking/HEAD"; fi
    if [ -f "$git_dir/$tracking/$branch" ]; then
        configure "$section" remote origin
        configure "$section" merge "refs/heads/$branch"
    fi
}

set_head() {
    local ref=${branch:+refs/heads/$branch}
    echo "$1" >"$git_dir/${ref:-HEAD}"
    echo "$1" >"$git_dir/reins-start"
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
    echo "$1" >>"$git_dir/reins-filters"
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
        if [ ! -d "${entry#*$'\t'}" ] && mkdir -p -- "${entry#*$'\t'}" 2>/dev/null; then
            printf '%s\0' "${entry#*$'\t'}" >>"$git_dir/reins-folders"
        fi
    done
}

# Runs a command with the list's paths as its input.
with_list() {
    { read -r -d '' _ && "$@"; } <"$list"
}

# The arguments are options for git.
add_listed() {
    with_list git "$@" update-index --add --replace -z --stdin
}

# Git refuses to add a file that is not in the encoding which its attributes name. The caller has to
# start again after this.
ignore_encodings() {
    echo '* -working-tree-encoding' >>"$git_dir/info/attributes"
    echo 'reins-warning: a file is not in its working-tree-encoding, so git in the sandbox converts no encoding'
    forbid_reuse
    forget_files
}

# Arguments: the message, the date, and options for commit-tree.
commit_index() {
    local tree commit
    tree=$(git write-tree --missing-ok)
    commit=$(GIT_AUTHOR_DATE="$2 +0000" GIT_COMMITTER_DATE="$2 +0000" \
        git commit-tree -m "$1" "${@:3}" "$tree")
    set_head "$commit"
}

# Fills the index from HEAD. An entry that is already right keeps its stat data, so its file is not
# read again. The arguments are the names of filters, which have to see each of their files.
read_head() {
    local name
    for name; do
        [ -e "$git_dir/index" ] || break
        git ls-files -z -- ":(attr:filter=$name)" | git update-index --force-remove -z --stdin
    done
    git read-tree --reset -i HEAD
    if [ -e "$git_dir/info/sparse-checkout" ]; then
        # With stat data, this would delete the files that the user keeps outside the patterns.
        forbid_reuse
        git sparse-checkout reapply 2>/dev/null
        git ls-files -z -t | sed -zn 's/^S //p' >"$git_dir/reins-skipped"
    fi
}

# Succeeds if no file differs from the index and none is new. This takes one process, but git forgets
# the files that it has read when it meets a new one, so it is tried only on a small project.
is_small_and_clean() {
    [ "$file_count" -lt 1000 ] && with_list git update-index --refresh -z --stdin &>/dev/null
}

# A refresh only reads, whereas `git add` stores each file that it has no stat data for.
add_changes() {
    if [ "$file_count" -lt 1000 ] || ! git update-index --refresh &>/dev/null; then
        git add --update || return
    fi
    add_listed
}

# Arguments: HEAD's commit, and the names of the repository's filters.
# Differences from HEAD are committed, so that undoing a change returns to the job's base.
fill_from_history() {
    local name
    set_head "$1"
    read_head "${@:2}"
    if [ -e .gitmodules ]; then make_submodule_folders; fi
    for name in "${@:2}"; do add_filter "$name"; done
    if is_small_and_clean; then return; fi
    if ! add_changes; then
        ignore_encodings
        read_head
        add_changes
    fi
    git diff-index --cached --quiet --ignore-submodules=none HEAD -- ||
        commit_index "The user's uncommitted work" "$(git log -1 --format=%ct)" -p HEAD
}

# A bigFileThreshold of 0 puts the files into packs, which is much faster than loose objects.
pack_listed() {
    add_listed -c core.bigFileThreshold=0 -c core.compression=0 -c core.multiPackIndex=false \
        -c pack.packSizeLimit="${pack_limit}k"
}

# Each file in reins-packs lists the objects of the pack with the same name.
list_packs() {
    local index name
    [ -d "$git_dir/reins-packs" ] || mkdir "$git_dir/reins-packs"
    for index in "$git_dir"/objects/pack/*.idx; do
        name=${index##*/} name=$git_dir/reins-packs/${name%.idx}
        [ -e "$name" ] || git show-index "--object-format=$object_format" <"$index" >"$name"
    done
}

# Rewrites the packs that have an object in the file `$1`, without those objects. The small packs
# join them, so that packs do not add up.
rewrite_packs() {
    local path paths name written lists=() old=()
    local -A seen=()
    list_packs
    paths=$(grep -rlFf "$1" "$git_dir/reins-packs") || [ $? = 1 ]
    paths+=$'\n'$(find "$git_dir/objects" -name '*.pack' -size "-$((pack_limit / 4))k")
    while read -r path; do
        name=${path##*/} name=${name%.pack}
        if [[ $name != pack-* || ${seen[$name]} ]]; then continue; fi
        seen[$name]=1 lists+=("$git_dir/reins-packs/$name")
    done <<<"$paths"
    [ ${#lists[@]} != 0 ] || return 0
    written=$(
        set -o pipefail
        cut -d ' ' -f 2 "${lists[@]}" | { grep -vFf "$1" || [ $? = 1 ]; } |
            git pack-objects -q --non-empty --window=0 --compression=0 \
                "--max-pack-size=${pack_limit}k" "$git_dir/objects/pack/pack"
    )
    for name in "${!seen[@]}"; do
        if [[ $written = *"${name#pack-}"* ]]; then continue; fi
        old+=("$git_dir/objects/pack/$name".* "$git_dir/reins-packs/$name")
    done
    rm -f "${old[@]}"
}

# Removes the objects of the commit `$1` that HEAD does not have, since one of them may be a secret.
remove_obsolete() {
    local id obsolete=$git_dir/reins-obsolete
    git rev-list --objects --no-object-names "$1^{tree}" '^HEAD^{tree}' >"$obsolete"
    echo "$1" >>"$obsolete"
    rewrite_packs "$obsolete"
    {
        while read -r id; do printf '%s\0' "$git_dir/objects/${id:0:2}/${id:2}"; done <"$obsolete"
        printf '%s\0' "$obsolete"
    } | xargs -0 rm -f
}

fill_from_files() {
    local earlier=
    branch=${branch:-main}
    if [ -e "$git_dir/info/sparse-checkout" ]; then rm "$git_dir/info/sparse-checkout"; fi
    if [ -e "$git_dir/reins-start" ]; then
        read -r earlier <"$git_dir/reins-start"
        git diff-files -z --name-only --ignore-submodules=dirty |
            git update-index --force-remove -z --stdin
    fi
    if ! pack_listed; then
        earlier=
        ignore_encodings
        pack_listed
    fi
    commit_index 'The project as the job found it' 946684800
    if [ "$earlier" ] && [ "$earlier" != "$(<"$git_dir/reins-start")" ]; then
        remove_obsolete "$earlier"
    fi
}

fill_repository() {
    if [ "$worktree_setting" ]; then printf '[core]\n%s\n' "$worktree_setting" >>"$git_dir/config"; fi
    if ! command -v git >/dev/null; then
        echo "$no_git"
        rm -rf .git/objects
    elif has_history; then
        fill_from_history "$@"
    else
        fill_from_files
    fi
    rm "$list"
}

# Moves each submodule's repository into .git/modules, as in a clone, so that it survives when its
# folder is removed. If git cannot parse .gitmodules, the submodules still work where they are.
register_submodules() {
    if [ ! -e .gitmodules ] || ! command -v git >/dev/null; then return; fi
    git submodule --quiet init -- "$@" &>/dev/null || true
    git submodule --quiet absorbgitdirs -- "$@" &>/dev/null || true
}
