#compdef reins
# Completion for reins. The commands and flags come from the binary's own help.
setopt local_options extended_glob
local reins=${~words[1]} line name action
local -a match mbegin mend command choices specs help
local -A summaries

for line in ${(f)"$($reins --help 2>/dev/null)"}; do
    [[ $line == (#b)'  reins '([a-z -](#c16))' '(*) ]] && summaries[${match[1]%% #}]=$match[2]
done

if ((CURRENT == 2)); then
    for name in ${${(k)summaries}%% *}; do
        choices+=("$name:${summaries[$name]:-${(j:, :)${(@o)${(@Mk)summaries:#$name *}#* }}}")
    done
    choices=(${(u)choices} '--help:List the commands' '--version:Show the version and the libraries')
    _describe command choices
    return
fi
if ((CURRENT == 3)) && [[ $PREFIX != -* ]]; then
    for name in ${(Mk)summaries:#$words[2] *}; do
        choices+=("${name#* }:$summaries[$name]")
    done
    _describe command choices && return
fi

name="$words[2] $words[3]"
((${+summaries[$name]})) && command=($words[2,3]) || command=($words[2])
help=(${(f)"$($reins $command --help 2>/dev/null)"})

_reins_action() {
    case $1 in
    *FILE* | *ZIP* | *PATH...*) action=_files ;;
    *DIR*) action='_files -/' ;;
    *) action=' ' ;;
    esac
}

for line in $help; do
    [[ $line == (#b)'  '(-[a-zA-Z-]##)(\[[^\ ]##|)(' '[A-Z][^\ ]#|)' '##(*) ]] || continue
    local flag=$match[1] value=${${match[3]# }//:/\\:} text=${match[4]//\]/\\]}
    _reins_action $value
    [[ -n $value && $flag == --* ]] && flag+==
    specs+=("*${flag}[$text]${value:+:$value:$action}")
done
name=${help[1]#*\[flags\]}
_reins_action $name
# Offering a hint for the positional argument would prevent flags from being completed.
[[ $PREFIX == -* ]] && action=false
[[ -n $name ]] && specs+=("*:${name# }:$action")

shift $#command words
((CURRENT -= $#command))
_arguments -S : $specs
