# shellcheck shell=bash
# Finds work that is not in the workspace's files, and saves it as patches in $PATCHES. lost_work.c
# appends the calls to these functions. Each finding is one line of output with three tab-separated
# fields: its kind, its patch's name or "-", and a description.
exec 2>/dev/null
command -v git >/dev/null || exit 0
export LC_ALL=C
count=0 only=()
: "${max_commits=}" "${max_commit_bytes=}" # set if the model's commits are wanted
declare -A repos=() checked=()

report() {
    printf '%s\t%s\t%s\n' "$1" "$2" "${3//[$'\t\n']/ }"
}

# Saves and reports one patch. Arguments: the kind, the description, and a command that prints it.
save() {
    count=$((count + 1))
    if ! "${@:3}" >"$PATCHES/$count" || [ "$(wc -c <"$PATCHES/$count")" -gt $((200 << 20)) ]; then
        rm -f "$PATCHES/$count"
        report "$1" - "$2"
    elif [ -s "$PATCHES/$count" ]; then
        report "$1" $count "$2"
    fi
}

# Arguments: a prefix for the paths, then pairs of an old tree and a new tree. If the array `only`
# is not empty, the patch is limited to those paths.
print_patch() {
    local prefix=$1
    while [ $# -gt 2 ]; do
        git --literal-pathspecs diff-tree -p --binary --ignore-submodules --src-prefix="a/$prefix" \
            --dst-prefix="b/$prefix" "$2" "$3" -- "${only[@]}" || return
        shift 2
    done
}

# Arguments: an old tree and a new tree. Prints a copy of the new tree in which new LFS pointers are
# replaced by their content, because the LFS objects are lost with the VM.
with_lfs_content() {
    local index=$PATCHES/index entry path mode blob
    if [ -z "$(git config filter.lfs.process)" ]; then echo "$2" && return; fi
    GIT_INDEX_FILE=$index git read-tree "$2"
    while IFS= read -r -d '' entry && IFS= read -r -d '' path; do
        read -r _ mode _ blob _ <<<"$entry"
        blob=$(git cat-file --filters --path="$path" "$blob" | git hash-object -w --stdin)
        GIT_INDEX_FILE=$index git update-index --cacheinfo "$mode" "$blob" "$path"
    done < <(git diff-tree -r -z --diff-filter=AM "$1" "$2" -- ':(attr:filter=lfs)')
    GIT_INDEX_FILE=$index git write-tree --missing-ok
    rm -f "$index"
}

# Arguments: the description, then pairs of trees.
save_work() {
    local what=$1${folder:+ of the $kind ${folder%/}} pairs=()
    while [ $# -gt 2 ]; do
        pairs+=("$2" "$(with_lfs_content "$2" "$3")")
        shift 2
    done
    save work "$what" print_patch "$prefix$folder" "${pairs[@]}"
}

names_changed() {
    git diff-tree -r -z --name-only --ignore-submodules "$@" | sort -z
}

# Arguments: an old tree, a new tree, and options for diff-tree. Prints the paths that differ
# between the two and that still have their old content in the workspace.
names_undone() {
    comm -z -23 <(names_changed "$@") <(names_changed "$1" "$files")
}

# Arguments: pairs of trees. Succeeds if the new content of every changed file appears in a commit
# that was added to HEAD during the job.
was_committed() {
    while [ $# -gt 1 ]; do
        [ -z "$(comm -23 <(git diff-tree -r --ignore-submodules "$1" "$2" | cut -d' ' -f4 | sort -u) \
            <(git rev-list --objects --missing=allow-any "$start..$head" | cut -d' ' -f1 | sort))" ] || return
        shift 2
    done
}

# Arguments: the description, then pairs of trees. If the patch can be reversed, the workspace
# normally has the work already. A patch can also reverse by accident (among repeated lines, or for
# a mode change, which git does not check), so names_undone is checked first.
save_unless_present() {
    if [ "$(names_undone "$2" "$3" | wc -c)" -gt 0 ] ||
        ! { print_patch '' "${@:2}" | git apply --reverse --check || was_committed "${@:2}"; }; then
        save_work "$@"
    fi
}

# Arguments: the description and two trees. The paths to save are read from stdin.
save_paths() {
    local only
    mapfile -d '' -t only
    [ ${#only[@]} = 0 ] || save_work "$@"
}

fork_point() {
    git merge-base "$1" "$head" "$start" || echo "$empty"
}

# A subagent starts with the commits and stashes of its parent, who still has them.
is_inherited() {
    [ -e "$inherited" ] && grep -qx "$(git rev-parse "$1")" "$inherited"
}

# Commits that were fetched or pushed are on the remote, and not lost.
save_commits() {
    is_inherited "$2" || [ -z "$(git rev-list -1 "$2" --not "$head" "$start" "${remotes[@]}")" ] ||
        save_unless_present "$1" "$(fork_point "$2")" "$2"
}

# Prints the tree that `git add -A` would stage in the current folder, without changing the index.
tree_of_files() {
    local index=$PATCHES/index
    cp -p "$(git rev-parse --git-path index)" "$index"
    GIT_INDEX_FILE=$index git add -A && GIT_INDEX_FILE=$index git write-tree --missing-ok
    rm -f "$index"
}

save_stashes() {
    local name commit subject untracked
    while read -r name commit subject; do
        if is_inherited "$commit"; then continue; fi
        untracked=$(git rev-parse -q --verify "$commit^3") || untracked=$empty
        save_unless_present "$name ($subject)" "$commit^" "$commit" "$empty" "$untracked"
    done < <(git stash list --format='%gd %H %gs')
}

# A branch that another worktree has checked out is saved with that worktree.
save_branches() {
    local ref worktree
    while read -r ref worktree; do
        case $ref in
        refs/tags/*) save_commits "the tag ${ref#refs/tags/}" "$ref" ;;
        *) [ -d "$worktree" ] || save_commits "the branch ${ref#refs/heads/}" "$ref" ;;
        esac
    done < <(git for-each-ref --no-merged "$start" --format='%(refname) %(worktreepath)' refs/{heads,tags})
}

# Saves each detached commit that HEAD left and never returned to. The reflog lists the newest entry
# first.
save_detached_commits() {
    local commit subject seen=
    while read -r commit subject; do
        seen+=" $commit"
        [[ $subject =~ ^checkout:\ moving\ from\ ([0-9a-f]{40,})\  ]] || continue
        commit=${BASH_REMATCH[1]}
        [[ $seen = *$commit* ]] || [ "$(git for-each-ref --count=1 --contains "$commit")" ] ||
            save_commits "the detached commit ${commit:0:12}" "$commit"
    done < <(git reflog --format='%H %gs')
}

save_worktrees() {
    local path
    while read -r path; do
        [ -d "$path" ] || continue
        save_unless_present "the worktree $path" "$(fork_point "$(git -C "$path" rev-parse HEAD)")" \
            "$(cd "$path" && tree_of_files)"
    done < <(git worktree list --porcelain | sed -n 's/^worktree //p' | tail -n +2)
}

# Saves committed or staged changes that were undone in the files, for example by `git checkout
# HEAD~ -- FILE`. A file that was added and then removed counts as a scratch file, unless the job
# changed nothing else.
save_undone_changes() {
    local older index options=(--diff-filter=a)
    older=$(git merge-base "$head" "$start") || return
    [ "$(names_changed "$start" "$files" | wc -c)" -gt 0 ] || options=()
    save_paths 'the commit at HEAD' "$older" "$head" < <(names_undone "$older" "$head" "${options[@]}")
    index=$(git write-tree --missing-ok) || return
    save_paths "git's index" "$head" "$index" < <(names_undone "$head" "$index" --diff-filter=ad)
}

# The base lacks the files that a sparse checkout skips, so an overlay cannot delete them.
save_sparse_deletions() {
    local skipped
    skipped=$(git rev-parse --git-path reins-skipped)
    [ -e "$skipped" ] || return
    save_paths 'deletions outside the sparse checkout' "$start" "$files" \
        < <(comm -z -12 <(sort -z "$skipped") <(names_changed --diff-filter=D "$start" "$files"))
}

# Succeeds if the filter left the base's version of the file unchanged, which is usual for filters
# that only strip something. Git's stored form of such a file is ordinary content.
is_stored_as_it_is() {
    [ -f "$WORKSPACE/.git/reins-filter/content/$(git rev-parse -q --verify "$start:$1")" ]
}

# Reports filtered files that were checked out from another commit, and so hold git's stored form
# (an LFS pointer or encrypted data) instead of their content.
report_stored_forms() {
    local filters name path blob
    filters=$(git rev-parse --git-path reins-filters)
    [ -e "$filters" ] || return
    for name in $(<"$filters"); do
        git ls-files -z --cached --others --exclude-standard -- ":(attr:filter=$name)" |
            while IFS= read -r -d '' path; do
                if [ ! -s "$path" ] || [ "$filters" -nt "$path" ]; then continue; fi
                if [ "$name" != lfs ] && is_stored_as_it_is "$path"; then continue; fi
                blob=$(git hash-object --no-filters -- "$path")
                if git cat-file -e "$blob" && [ "$(git log -1 --format=%h --find-object="$blob" "$start")" ]; then
                    report stored_form - "$folder$path"
                fi
            done
    done
}

# After a switch to an older branch, the workspace lacks the user's own newer work.
report_undone_base() {
    local older undone
    git merge-base --is-ancestor "$start" "$head" && return
    older=$(git merge-base "$start" "$head") || return
    undone=$(names_undone "$older" "$start" | tr '\0' '\n' | head -5)
    [ -z "$undone" ] || report undone - "$folder${undone//$'\n'/, $folder}"
}

# The arguments are commits. Prints them in the form that commit_stream.h describes.
print_commits() {
    local commit
    for commit; do
        git cat-file --batch <<<"$commit" &&
            git diff-tree -r -z --no-renames --ignore-submodules=none "$commit^" "$commit" &&
            git diff-tree -r --no-renames --ignore-submodules=all --diff-filter=d "$commit^" "$commit" |
            cut -d' ' -f4 | git cat-file --batch || return
    done
}

# The arguments are the commits on top of the base. Prints why they cannot be kept, if so.
find_commit_problem() {
    if ! git merge-base --is-ancestor "$start" "$head"; then
        echo rewritten
    elif [ $# -gt "$max_commits" ]; then
        echo many
    elif [ "$(git rev-list -1 --merges "$start..$head")" ]; then
        echo merge
    elif [ "$(git rev-list --count "$head" --not "$start" --remotes)" != $# ]; then
        echo fetched
    fi
}

# Reports the commits that the model has made. The description is the repository's id, its HEAD, a
# problem or "-", and its folder. Once there is an id, it is also news that there are none.
report_commits() {
    local id_file=.git/reins-id id commits problem
    # A subagent's commits are not kept, so it only says that it has some.
    if [ "$max_commits" = 0 ]; then
        [ "$head" = "$start" ] || is_inherited "$head" || report commits - "0 $head - ${folder%/}"
        return
    fi
    [ "$head" != "$start" ] || [ -e $id_file ] || return
    [ -s $id_file ] || echo "$RANDOM-$RANDOM-$RANDOM-$$" >$id_file
    read -r id <$id_file || return
    mapfile -t commits < <(git rev-list --reverse -$((max_commits + 1)) "$start..$head")
    [ ${#commits[@]} = 0 ] || problem=$(find_commit_problem "${commits[@]}")
    count=$((count + 1))
    # A stream that is cut short here is refused for its size.
    [ "$problem" ] || print_commits "${commits[@]}" | head -c $((max_commit_bytes + 1)) >"$PATCHES/$count"
    report commits $count "$id $head ${problem:--} ${folder%/}"
}

# The argument is the repository's folder in the workspace, with a slash after it, or nothing.
check_repository() {
    local folder=$1 start head empty files entry inherited kind=submodule remotes=()
    [ -z "${checked[/$folder]}" ] || return
    checked[/$folder]=1
    if [ "${repos[/$folder]}" ]; then kind=repository remotes=(--remotes=origin); fi
    cd "$WORKSPACE/$folder" && [ -e .git ] || return
    start=$(cat "$(git rev-parse --git-path reins-start)") || return
    head=$(git rev-parse -q --verify HEAD) || head=$start
    inherited=$(git rev-parse --git-path reins-inherited)
    empty=$(git hash-object -t tree /dev/null)
    files=$(tree_of_files) || files=$(git stash create)
    files=${files:-$head}
    if [ "$max_commits" ] && [[ -z $folder || $kind = repository ]]; then report_commits; fi
    save_stashes
    save_branches
    save_detached_commits
    save_worktrees
    save_undone_changes
    save_sparse_deletions
    report_undone_base
    report_stored_forms
    while IFS= read -r -d '' entry; do
        check_repository "$folder${entry#*$'\t'}/"
    done < <(git ls-files -z --stage | grep -z '^160000')
}

# The arguments are the folders of a project's "repos", each with a slash after it. They are checked
# even if a command has removed the repository around them.
check_workspace() {
    local repo
    for repo; do repos[/$repo]=1; done
    for repo in '' "$@"; do check_repository "$repo"; done
}

# Prints small text files as a patch, since they may be source code that an ignore rule matched by
# accident. Other ignored files are assumed to be build output.
print_new_files() {
    local path
    for path; do
        if [ -f "$path" ] && [ "$(wc -c <"$path")" -le $((256 << 10)) ] && grep -Iq . -- "$path"; then
            git diff --no-index --no-color --no-ext-diff --no-textconv --src-prefix="a/$prefix" \
                --dst-prefix="b/$prefix" -- /dev/null "$path" || [ $? = 1 ] || return
        fi
    done
}

save_ignored_files() {
    cd "$WORKSPACE" && save ignored 'new files that git ignores' print_new_files "$@"
}
