# shellcheck shell=bash
# Completion for bash. It asks --help, so it knows what the installed version has.
_perfsym() {
	local program=$1 current=$2 previous=$3 words=''

	if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
		words=$("$program" --help | sed -n 's/^  \([a-z-]*\) .*/\1/p')
	elif [[ $current == -* ]]; then
		words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\).*/\2/p')
	elif [[ $previous == --format ]]; then
		words='folded pprof firefox speedscope jsonl'
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _perfsym perfsym
