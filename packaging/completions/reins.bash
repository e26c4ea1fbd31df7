# shellcheck shell=bash
# Completion for reins. The commands and flags come from the binary's own help.

_reins_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_reins() {
    local current=$2 previous=$3 reins=${1/#\~\//$HOME/} first=${COMP_WORDS[1]} names help value
    local -a command=("$first")
    COMPREPLY=()
    names=$("$reins" --help 2>/dev/null | sed -nE 's/^  reins ([a-z -]{16}) .*/\1 /p')
    if ((COMP_CWORD == 1)); then
        _reins_offer -W "$(cut -d ' ' -f 1 <<<"$names" | uniq) --help --version"
        return
    fi
    if ((COMP_CWORD == 2)) && [[ $current != -* ]]; then
        _reins_offer -W "$(awk -v group="$first" '$1 == group { print $2 }' <<<"$names")"
        ((${#COMPREPLY[@]} == 0)) || return 0
    fi
    [[ $'\n'$names != *$'\n'"$first ${COMP_WORDS[2]} "* ]] || command+=("${COMP_WORDS[2]}")
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
    help=$("$reins" "${command[@]}" --help 2>/dev/null)

    # Bash splits --flag=value into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    value=$(awk -v flag="$previous" '/^  -[^ ]+ [A-Z]/ && $1 == flag { print $2 }' <<<"$help")
    if [[ -z $value && $current == -* ]]; then
        _reins_offer -W "$(sed -nE 's/^  (-[^ []+).*/\1/p' <<<"$help")"
        return
    fi
    compopt -o filenames
    case ${value:-$(sed -n 's/^Usage: .*\[flags\]//p' <<<"$help")} in
    *FILE* | *ZIP* | *PATH...*) _reins_offer -f ;;
    *DIR*) _reins_offer -d ;;
    esac
}

complete -F _reins reins
