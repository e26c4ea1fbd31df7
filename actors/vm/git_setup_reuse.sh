# shellcheck shell=bash
# Clears the git repositories of an earlier base, so that git_setup.sh can make the next base's from
# what is left. git_setup.c appends the calls to these functions. The output is the path of each
# history file that need not be uploaded again.
set -e
shopt -s nullglob dotglob
declare -A wanted=()
doomed=()

# Arguments: the path of a pack file that the new base needs, and its SHA-256.
want() {
    wanted[$1]=$2
}

# Arguments: a folder, and the names in it to keep, separated by spaces.
keep_only() {
    local path
    for path in "$1"/*; do
        [[ " $2 " = *" ${path##*/} "* && ${path##*/} != *' '* ]] || doomed+=("$path")
    done
}

# Arguments: the repository's own folder, and where the new base's history is uploaded to.
keep_wanted_packs() {
    local path name
    keep_only "$1/objects" pack
    for path in "$1"/objects/pack/*; do
        name=$2/objects/pack/${path##*/}
        if [ "${wanted[$name]}" ]; then printf '%s\n' "$name"; else doomed+=("$path"); fi
    done
}

# These are the empty folders of submodules that are not checked out.
remove_made_folders() {
    local path
    while IFS= read -r -d '' path; do
        (cd "./$1" && rmdir -p -- "$path" 2>/dev/null) || true
    done <"$2"
}

# Turns the file `$1`, which points to a submodule's repository, into a folder for the upload, with
# a note for git_setup.sh. Sets git_dir.
make_room_for_upload() {
    local target line worktree=
    read -r _ target <"$1"
    git_dir=${1%.git}$target
    while read -r line; do
        if [[ $line = 'worktree = '* ]]; then worktree=$line; fi
    done <"$git_dir/config"
    rm -- "$1"
    mkdir -- "$1"
    printf '%s\n' "$target" "$worktree" >"$1/reins-moved"
}

# For a workspace in which no job has run. Arguments: the folder, and "history" if the new base has
# one there. Without a history, the packs have the project's files, most of which are still needed.
reuse_repository() {
    local upload=${1:+$1/}.git
    git_dir=$upload
    if [ -f "$upload" ]; then make_room_for_upload "$upload"; fi
    if [ -e "$git_dir/reins-folders" ]; then remove_made_folders "$1" "$git_dir/reins-folders"; fi
    if [ ! "$2" ] && [ ! -e "$git_dir/packed-refs" ]; then
        keep_only "$git_dir" 'modules objects reins-settings index reins-start reins-packs'
    elif [ "$2" ] && [ -e "$git_dir/packed-refs" ]; then
        keep_only "$git_dir" 'modules objects reins-settings index'
        keep_wanted_packs "$git_dir" "$upload"
    else
        keep_only "$git_dir" 'modules reins-settings'
    fi
}

# Succeeds if the path is a folder, and none of its parts is a symlink.
is_real_folder() {
    local path=$1
    [ -d "$path" ] || return
    while [ ! -L "$path" ]; do
        [[ $path = */* ]] || return 0
        path=${path%/*}
    done
    return 1
}

remove_repository() {
    if is_real_folder "$1"; then doomed+=("$1/.git"); fi
}

# For a workspace in which a job may have done anything. A pack file of the top repository is kept
# only if its content is still right.
salvage_packs() {
    local path sum name found=()
    local -A sums=()
    if ! is_real_folder .git/objects/pack; then
        doomed+=(.git)
        return
    fi
    chmod u+rwx .git .git/objects .git/objects/pack
    for path in .git/objects/pack/*; do
        if [ "${wanted[$path]}" ] && [ -f "$path" ] && [ ! -L "$path" ]; then found+=("$path"); fi
    done
    if [ ${#found[@]} != 0 ]; then
        while read -r sum name; do sums[$name]=$sum; done <<<"$(sha256sum "${found[@]}" 2>/dev/null; echo - -)"
    fi
    for name in "${!wanted[@]}"; do
        [ "${sums[$name]}" = "${wanted[$name]}" ] || wanted[$name]=
    done
    keep_only .git objects
    keep_wanted_packs .git .git
}

# A job may have left folders that cannot be read or written.
finish() {
    local path
    rm -rf -- "${doomed[@]}" 2>/dev/null && return
    for path in "${doomed[@]}"; do
        if [ -d "$path" ] && [ ! -L "$path" ]; then chmod -R u+rwx -- "$path"; fi
    done
    rm -rf -- "${doomed[@]}"
}
