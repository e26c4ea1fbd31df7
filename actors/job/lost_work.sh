# shellcheck shell=bash
# Finds work that the workspace's files lack, and writes it as patches into $PATCHES. lost_work.c
# appends the calls. Each finding is a line of output: its kind, its patch's name or "-", and what
# it is, with tabs between them.
exec 2>/dev/null
command -v git >/dev/null || exit 0
count=0

report() {
    printf '%s\t%s\t%s\n' "$1" "$2" "${3//[$'\t\n']/ }"
}

# Arguments: the kind, what it is, and a command that prints the patch.
save() {
    count=$((count + 1))
    if ! "${@:3}" >"$PATCHES/$count" || [ "$(wc -c <"$PATCHES/$count")" -gt $((200 << 20)) ]; then
        rm -f "$PATCHES/$count"
        report "$1" - "$2"
    elif [ -s "$PATCHES/$count" ]; then
        report "$1" $count "$2"
    fi
}

# Arguments: what the paths are to start with, then pairs of a tree before and a tree after.
print_patch() {
    local prefix=$1
    while [ $# -gt 2 ]; do
        git diff-tree -p --binary --ignore-submodules --src-prefix="a/$prefix" \
            --dst-prefix="b/$prefix" "$2" "$3" || return
        shift 2
    done
}

# Arguments: what it is, then pairs of trees. A patch that can be reversed is in the workspace.
save_unless_present() {
    print_patch '' "${@:2}" | git apply --reverse --check ||
        save work "$1${folder:+ of the submodule ${folder%/}}" print_patch "$prefix$folder" "${@:2}"
}

fork_point() {
    git merge-base "$1" "$head" "$start" || echo "$empty"
}

save_commits() {
    [ -z "$(git rev-list -1 "$2" --not "$head" "$start")" ] ||
        save_unless_present "$1" "$(fork_point "$2")" "$2"
}

# What `git add -A` would commit in the current folder. The real index stays as it is.
tree_of_files() {
    local index=$PATCHES/index
    cp -p "$(git rev-parse --git-path index)" "$index"
    GIT_INDEX_FILE=$index git add -A && GIT_INDEX_FILE=$index git write-tree --missing-ok
    rm -f "$index"
}

save_stashes() {
    local name commit subject untracked
    while read -r name commit subject; do
        untracked=$(git rev-parse -q --verify "$commit^3") || untracked=$empty
        save_unless_present "$name ($subject)" "$commit^" "$commit" "$empty" "$untracked"
    done < <(git stash list --format='%gd %H %gs')
}

# A branch that another worktree has checked out is saved with that worktree.
save_branches() {
    local ref worktree commit
    while read -r ref worktree; do
        case $ref in
        refs/tags/*) save_commits "the tag ${ref#refs/tags/}" "$ref" ;;
        *) [ -d "$worktree" ] || save_commits "the branch ${ref#refs/heads/}" "$ref" ;;
        esac
    done < <(git for-each-ref --no-merged "$start" --format='%(refname) %(worktreepath)' refs/{heads,tags})
    while read -r commit; do
        [ "$(git for-each-ref --count=1 --contains "$commit")" ] ||
            save_commits "the commit ${commit:0:12}, which is on no branch," "$commit"
    done < <(git reflog --format=%gs | sed -nE 's/^checkout: moving from ([0-9a-f]{40,}) to .*/\1/p' | sort -u)
}

save_worktrees() {
    local path
    while read -r path; do
        [ -d "$path" ] || continue
        save_unless_present "the worktree $path" "$(fork_point "$(git -C "$path" rev-parse HEAD)")" \
            "$(cd "$path" && tree_of_files)"
    done < <(git worktree list --porcelain | sed -n 's/^worktree //p' | tail -n +2)
}

# Such as after `git checkout HEAD~ -- .`, to see a test fail.
save_head_if_undone() {
    if git diff --quiet "$start" -- && [ "$(git rev-list -1 "$head" --not "$start")" ]; then
        save_unless_present 'the commit at HEAD' "$(git merge-base "$head" "$start")" "$head"
    fi
}

names_changed() {
    git -c core.quotePath=false diff-tree -r --name-only "$@" | sort
}

# Another version of a filtered file comes out as git stores it: an LFS pointer, or encrypted.
report_stored_forms() {
    local filters name path blob
    filters=$(git rev-parse --git-path reins-filters)
    [ -e "$filters" ] || return
    for name in $(<"$filters"); do
        git ls-files -z --cached --others --exclude-standard -- ":(attr:filter=$name)" |
            while IFS= read -r -d '' path; do
                if [ ! -s "$path" ] || [ "$filters" -nt "$path" ]; then continue; fi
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
    undone=$(comm -23 <(names_changed "$older" "$start") \
        <(names_changed "$older" "$(tree_of_files)") | head -5)
    [ -z "$undone" ] || report undone - "$folder${undone//$'\n'/, $folder}"
}

# The argument is the repository's folder in the workspace, with a slash after it, or nothing.
check_repository() {
    local folder=$1 start head empty entry
    cd "$WORKSPACE/$folder" && [ -e .git ] || return
    start=$(cat "$(git rev-parse --git-path reins-start)") || return
    head=$(git rev-parse -q --verify HEAD) || head=$start
    empty=$(git hash-object -t tree /dev/null)
    save_stashes
    save_branches
    save_worktrees
    save_head_if_undone
    report_undone_base
    report_stored_forms
    while IFS= read -r -d '' entry; do
        check_repository "$folder${entry#*$'\t'}/"
    done < <(git ls-files -z --stage | grep -z '^160000')
}

# Small text files may be source that a rule caught by accident. The rest can be built again.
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
